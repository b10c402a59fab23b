"""Running a model as the device would, beside the desktop's result."""

import json
import math
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import firmware_runtime
from firmware_runtime.inputs import unpack_mask
from firmware_runtime.layout import to_planes
from firmware_runtime.manifest import Manifest
from firmware_runtime.pixels import to_type

from ..catalog import TASKS
from ..core.progress import Progress, Report
from ..io.atomic import PathLike


@dataclass(frozen=True)
class DeviceRun:
    """
    Attributes
    ----------
    outputs
        The model's named outputs.
    difference
        Its picture minus the desktop's, both in the input's type.
    seconds_per_megapixel
        On this computer, not on the device.
    megabytes
        The most that the runtime's process held, on Linux.
    """

    manifest: Manifest
    outputs: dict[str, np.ndarray]
    difference: np.ndarray
    seconds_per_megapixel: float
    megabytes: float | None
    threads: int

    @property
    def rms_difference(self) -> float:
        return math.sqrt(np.mean(np.square(self.difference), dtype=np.float64))

    def __str__(self) -> str:
        memory = "not measured" if self.megabytes is None else f"{self.megabytes:.0f} MB for the whole process"
        return (
            f"Difference from the desktop: {self.rms_difference:.3g} RMS, {np.abs(self.difference).max():.3g} at most\n"
            f"Time here: {self.seconds_per_megapixel:.3g} s a megapixel, on {self.threads} thread"
            f"{'s' * (self.threads > 1)}\nMemory: {memory}"
        )


def run_as_device(
    model: PathLike,
    frames: Any,
    *,
    threads: int = 1,
    memory: float | None = None,
    sigma: float | None = None,
    psf: Any = None,
    mask: Any = None,
    progress: Report | None = None,
) -> DeviceRun:
    """Run an exported model in a process of its own, with the device's runtime, and compare it with the desktop.

    Parameters
    ----------
    model
        The `.onnx` file.
    frames
        One frame or a stack, as the model takes.
    threads
        How many tiles to restore at once.
    memory
        A budget in megabytes for the whole process. Left out, there is none.
    sigma
        The noise level, in the picture's units. Left out, it is the model's default.
    psf
        The blur. Left out, it is the model's default.
    mask
        True where pixels are missing. Left out, it is the model's default.
    progress
        Is called with the fraction done, and may raise `Cancelled`.
    """
    report, frames = Progress.of(progress), np.asarray(frames)
    manifest = firmware_runtime.Restorer(model, threads=threads, memory=memory).manifest
    to_planes(frames, manifest)
    given = {name: value for name, value in (("sigma", sigma), ("psf", psf), ("mask", mask)) if value is not None}
    numbers = {"threads": threads} | ({} if memory is None else {"memory": memory})
    outputs, costs = _run_apart(model, frames, numbers | given, report.part(0, 0.6))
    picture = outputs["picture"]
    desktop = to_type(desktop_picture(manifest, frames, report.part(0.6, 1), **given), picture.dtype)
    difference = np.subtract(picture, desktop, dtype=np.float32)
    figures = (costs[name] for name in ("seconds_per_megapixel", "peak_megabytes", "threads"))
    return DeviceRun(manifest, outputs, difference, *figures)


def desktop_picture(manifest: Manifest, frames: np.ndarray, progress: Report | None = None, **given: Any) -> np.ndarray:
    """What the task's own function makes of these frames, with the options that were exported."""
    options = dict(manifest.options)
    for port in manifest.inputs:
        if port.role in ("psf", "mask") and port.default is not None:
            options[port.name] = unpack_mask(port.default) if port.role == "mask" else port.default
    if manifest.task == "deconvolve" and "psf" not in options | given:
        raise ValueError("the model's PSF was too large to record, so the desktop cannot repeat this restoration")
    result = TASKS[manifest.task].function(frames, **options | given, progress=progress)
    return getattr(result, "image", result)


def _run_apart(
    model: PathLike, frames: np.ndarray, options: dict[str, Any], progress: Progress
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """In the viewer's process, the runtime's memory could not be told from the rest."""
    with tempfile.TemporaryDirectory() as folder:

        def word(name: str, value: Any) -> str:
            if np.ndim(value) == 0:
                return str(value)
            np.save(Path(folder, f"{name}.npy"), value)
            return str(Path(folder, f"{name}.npy"))

        output = Path(folder, "outputs.npz")
        command = [sys.executable, "-m", "firmware_runtime", str(Path(model).absolute()), word("frames", frames)]
        command += [str(output), "--report", *(f"--{name}={word(name, value)}" for name, value in options.items())]
        began = time.monotonic()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=folder) as process:
            try:
                while process.poll() is None:
                    waited = time.monotonic() - began
                    progress(waited / (waited + 1 + frames.size / 2e6))  # the process does not say how far it is
                    time.sleep(0.03)
            finally:
                process.kill()
            last_line = process.communicate()[1].strip().rpartition("\n")[2]
        if process.returncode:
            raise ValueError(last_line.removeprefix("Error: ") or f"the runtime ended with status {process.returncode}")
        with np.load(output) as outputs:
            return dict(outputs), json.loads(last_line)
