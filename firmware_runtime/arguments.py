"""The command's options, and the model inputs that they stand for."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import files
from .gyro import Shake
from .gyro_log import read_gyro


def parser(command: str, description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(f"python -m firmware_runtime {command}".strip(), description=description)
    made.add_argument("model", type=Path, help="an .onnx file from `relens export`")
    made.add_argument("--size", type=size, metavar="WIDTHxHEIGHT", help="of frames that are raw, or made up")
    add_limits(made)
    return made


def add_limits(made: argparse.ArgumentParser) -> None:
    made.add_argument("--threads", type=int, metavar="N", help="tiles to restore at once (up to one a core)")
    made.add_argument("--memory", type=float, metavar="MB", help="a budget for the whole process")
    made.add_argument("--provider", action="append", metavar="NAME", help="an execution provider; repeat it for more")


def limits(options: argparse.Namespace) -> dict[str, Any]:
    return {"threads": options.threads, "memory": options.memory, "providers": options.provider}


def restore_parser(description: str | None) -> argparse.ArgumentParser:
    made = parser("", description)
    add = made.add_argument
    add(
        "input",
        type=Path,
        nargs="+",
        help="a .npy array, a picture (several for a stack), a .raw file, or - for a pipe",
    )
    add("output", type=Path, help="likewise; a .npz file gets every output, such as depth or PSF")
    add("--sigma", type=float, help="the noise level, in the frame's units")
    add("--mask", type=Path, metavar="FILE", help="not 0 where pixels are missing")
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help="any other input; see `info`")
    add("--report", action="store_true", help="print time and memory as JSON, on standard error")
    blur = made.add_mutually_exclusive_group().add_argument
    blur("--psf", type=Path, metavar="FILE", help="the blur: a kernel, or a 4-D .npy grid of kernels")
    blur("--gyro", type=Path, metavar="LOG", help="a CSV of time and three rates, which gives each tile its blur")
    add = made.add_argument_group("with --gyro").add_argument
    add("--exposure", type=float, metavar="S", help="in seconds")
    add("--focal-length", type=float, metavar="PIXELS", help="millimetres over the pixel pitch")
    add("--start", type=float, metavar="S", help="when the first frame's exposure began, on the log's clock")
    add("--period", type=float, metavar="S", help="from one frame's start to the next, in a stream")
    add("--readout", type=float, default=0.0, metavar="S", help="the rolling shutter's time from top to bottom")
    add("--axes", default="x,y,z", help="the log's axes along the camera's, such as --axes=-y,x,z")
    add("--gyro-units", choices=("rad/s", "deg/s"), help="left out, as the log's header says")
    return made


def frame_inputs(options: argparse.Namespace) -> Callable[[int, Sequence[int]], dict[str, Any]]:
    """A function from a frame's number and size to the model's inputs."""
    given: dict[str, Any] = {"sigma": options.sigma} | dict(options.set)
    if options.psf is not None:
        given["psf"] = files.read_array(options.psf)
    if options.mask is not None:
        mask = files.read_array(options.mask)
        given["mask"] = mask[..., :3].any(-1) if files.is_picture(options.mask) and mask.ndim == 3 else mask != 0
    if options.gyro is None:
        return lambda number, size: given
    log = read_gyro(options.gyro, units=options.gyro_units)
    camera = {name: getattr(options, name) for name in ("exposure", "focal_length", "readout", "axes")}

    def with_shake(number: int, size: Sequence[int]) -> dict[str, Any]:
        if number and not (options.start is not None and options.period):
            raise ValueError("the stream has several frames; give --start and --period, to find each in the log")
        start = options.start + number * options.period if number else options.start
        return given | {"psf": Shake.from_log(log, size, start=start, **camera).psf}

    return with_shake


def size(text: str) -> tuple[int, ...]:
    """Width first, as cameras give it, to the order of an array's axes."""
    lengths = tuple(int(word) for word in reversed(text.lower().split("x")))
    if min(lengths) < 1:
        raise ValueError(text)
    return lengths


def setting(text: str) -> tuple[str, np.ndarray]:
    name, value = text.split("=")
    return name, np.squeeze([float(word) for word in value.split(",")])
