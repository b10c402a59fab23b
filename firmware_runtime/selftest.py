"""A bundle's self-test: this machine must give the answer that the exporting computer gave."""

import platform
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .restorer import Restorer

MODEL, ANSWER = "model.onnx", "selftest.npz"


def record(folder: Path, restorer: Restorer, **inputs: Any) -> None:
    outputs = restorer.outputs(**inputs)
    named = {f"in.{name}": value for name, value in inputs.items()}
    named |= {f"out.{name}": value for name, value in outputs.items()}
    np.savez_compressed(folder / ANSWER, **named)


def check(folder: Path, **options: Any) -> str:
    """A line that says how well the answers agree: to one level in 255, or else ValueError."""
    restorer = Restorer(folder / MODEL, **options)
    try:
        with np.load(folder / ANSWER) as file:
            inputs, expected = (
                {name.removeprefix(side): file[name] for name in file if name.startswith(side)}
                for side in ("in.", "out.")
            )
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise ValueError(f"{folder / ANSWER} is damaged; copy the bundle again") from error
    outputs = restorer.outputs(**inputs)
    levels = {}
    for name, wanted in expected.items():
        span = 255 if wanted.dtype.itemsize == 1 else float(np.ptp(wanted.astype(float))) or 1.0
        levels[name] = float(np.abs(outputs[name] - wanted.astype(float)).max() * 255 / span)
    found = ", ".join(f"{name} by {level:.2g}" for name, level in levels.items())
    report = f"{restorer.manifest.task} on {platform.machine()}: in levels of 255, the largest errors are {found}"
    if not all(level <= 1 for level in levels.values()):
        raise ValueError(f"the self-test failed. {report}; at most 1 would do")
    return f"Passed. {report}."
