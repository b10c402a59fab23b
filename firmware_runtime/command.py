"""Restore frames with a model from `relens export`.

Further commands: `bench MODEL` measures this machine, `info MODEL` describes a model, and `selftest` checks a bundle.
"""

import argparse
import dataclasses
import io
import json
import math
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import arguments, bench, files, selftest
from .layout import frame_shape, to_planes
from .restorer import Restorer

InputsOf = Callable[[int, Sequence[int]], dict[str, Any]]


def main(words: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if words is None else words)
    others = {"bench": _bench, "info": _info, "selftest": _selftest}
    try:
        if words and words[0] in others:
            others[words[0]](words[1:])
        else:
            _restore(arguments.restore_parser(__doc__).parse_intermixed_args(words))
    except BrokenPipeError:
        sys.exit("Error: the program that reads the output has stopped")
    except MemoryError:
        sys.exit("Error: out of memory; stream raw frames, and set --memory")
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _restore(options: argparse.Namespace) -> None:
    files.check_output(options.output, [options.model, *options.input, options.psf, options.mask, options.gyro])
    restorer, inputs_of = Restorer(options.model, **arguments.limits(options)), arguments.frame_inputs(options)
    manifest, source = restorer.manifest, options.input[0]
    if files.is_raw(source) and (options.size is None or len(options.input) > 1):
        raise ValueError("raw frames come in one stream, and need their --size, such as 1920x1080")
    streamed = files.is_raw(source) and files.is_raw(options.output)
    if streamed:
        size, seconds = _pipe(restorer, options, inputs_of)
    else:
        # A trial in memory, so that a format that cannot hold the result is refused before the work.
        trial = np.zeros(frame_shape(manifest, [4] * len(manifest.tile)), manifest.frame.dtype)
        files.write_outputs(io.BytesIO(), options.output, {"picture": trial if manifest.stack is None else trial[0]})
        frames = _one_raw_frame(restorer, options) if files.is_raw(source) else files.read_stack(options.input)
        size = to_planes(frames, manifest).shape[-len(manifest.tile) :]
        if any(map(files.is_picture, (source, options.output))):
            restorer.reserved = 8 + math.prod(size) * manifest.scale**2 / 1e6  # Pillow, and its fourth byte a pixel
        began = time.perf_counter()
        outputs = restorer.outputs(frames, **inputs_of(0, size))
        seconds = time.perf_counter() - began
        del frames
        with files.created(options.output) as file:
            files.write_outputs(file, options.output, outputs)
    if options.report:
        print(json.dumps(bench.report(restorer, size, seconds, streamed=streamed)), file=sys.stderr)


def _pipe(restorer: Restorer, options: argparse.Namespace, inputs_of: InputsOf) -> tuple[Sequence[int], float]:
    """Frame after frame, until the stream ends. Returns their size, and the mean time."""
    manifest, size = restorer.manifest, _size(restorer, options)
    restorer.threads_for(size, streamed=True)
    shape, began, count = frame_shape(manifest, size), time.perf_counter(), 0
    by_rows = manifest.stack is None and manifest.channel_axis != -len(shape)
    with files.opened(options.input[0]) as source, files.created(options.output) as target:
        while source.peek(1) or not count:
            inputs = inputs_of(count, size)
            blocks = files.read_raw(source, shape, manifest.frame.dtype, files.STRIP if by_rows else shape[0])
            for band in restorer.stream(blocks, size[0], **inputs) if by_rows else [restorer.run(*blocks, **inputs)]:
                files.write_raw(target, band)
            count += 1
    return size, (time.perf_counter() - began) / count


def _one_raw_frame(restorer: Restorer, options: argparse.Namespace) -> np.ndarray:
    shape = frame_shape(restorer.manifest, _size(restorer, options))
    restorer.threads_for(options.size, streamed=False)
    with files.opened(options.input[0]) as source:
        (frame,) = files.read_raw(source, shape, restorer.manifest.frame.dtype, shape[0])
        if source.peek(1):
            raise ValueError(f"the stream goes on after one frame, and {options.output} holds one; check --size")
    return frame


def _size(restorer: Restorer, options: argparse.Namespace) -> Sequence[int]:
    manifest = restorer.manifest
    sample = to_planes(np.broadcast_to(np.zeros((), manifest.frame.dtype), manifest.sample_shape), manifest)
    size = options.size or sample.shape[-len(manifest.tile) :]
    if len(size) != len(manifest.tile):
        raise ValueError(f"--size has {len(size)} lengths, and the model takes {len(manifest.tile)}")
    return size


def _bench(words: Sequence[str]) -> None:
    parser = arguments.parser("bench", "Stream made-up frames, and print their time and memory as JSON.")
    parser.add_argument("--frames", type=int, choices=range(1, 10_001), default=3, metavar="N", help="how many (3)")
    options = parser.parse_args(words)
    restorer = Restorer(options.model, **arguments.limits(options))
    size = _size(restorer, options)
    print(
        json.dumps(bench.report(restorer, size, bench.bench(restorer, size, options.frames), streamed=True), indent=2)
    )


def _info(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("python -m firmware_runtime info", description="Print a model's metadata.")
    parser.add_argument("model", type=Path)
    for name, value in dataclasses.asdict(Restorer(parser.parse_args(words).model).manifest).items():
        for item in value if name in ("inputs", "outputs") else [value]:
            print(f"{name}: {json.dumps(item)}"[:160])


def _selftest(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("python -m firmware_runtime selftest", description=selftest.__doc__)
    parser.add_argument("bundles", type=Path, nargs="*", default=[Path(__file__).parent.parent], help="(this one)")
    arguments.add_limits(parser)
    options = parser.parse_args(words)
    for folder in options.bundles:
        print(selftest.check(folder, **arguments.limits(options)), flush=True)
