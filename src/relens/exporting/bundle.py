"""The folder to copy to a device: runtime, model, requirements, and a self-test with its expected answer."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

import firmware_runtime
from firmware_runtime import Restorer, selftest
from firmware_runtime.inputs import unpack_mask
from firmware_runtime.layout import frame_shape, to_planes

from ..io.atomic import PathLike
from .draft import Draft, middle
from .plans import typical_shake

TEXTS = {
    "requirements.txt": "numpy>=1.24\nonnxruntime>=1.21\n",
    "README.txt": """\
A Relens restoration, with all that a device needs to run it. It takes Python 3.11 or newer. In this folder:

    python3 -m venv ~/relens && . ~/relens/bin/activate
    pip install -r requirements.txt      # and pillow, for picture files
    python -m firmware_runtime selftest
    python -m firmware_runtime bench model.onnx
    python -m firmware_runtime model.onnx INPUT OUTPUT

On 32-bit ARM, instead of the first two lines: sudo apt install python3-onnxruntime python3-numpy (Debian 13 or newer)
""",
}
CONTENTS = {"firmware_runtime", selftest.MODEL, selftest.ANSWER, *TEXTS}


def check_bundle_folder(path: PathLike) -> None:
    """A bundle takes the folder's place, so that may hold nothing but an earlier bundle."""
    folder = Path(path)
    if folder.exists() and not (folder.is_dir() and {entry.name for entry in folder.iterdir()} in (set(), CONTENTS)):
        raise ValueError(f"{path} exists, and holds more than a bundle; name a new folder")


def write_bundle(folder: Path, model: bytes, draft: Draft) -> None:
    runtime = Path(firmware_runtime.__file__).parent
    shutil.copytree(runtime, folder / runtime.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    (folder / selftest.MODEL).write_bytes(model)
    restorer = Restorer(folder / selftest.MODEL)
    selftest.record(folder, restorer, **_trial(restorer, draft))


def _trial(restorer: Restorer, draft: Draft) -> dict[str, Any]:
    """The middle of the sample, two tiles wide so that a seam is tested too, with the inputs that it needs."""
    manifest = restorer.manifest
    region: Any = (..., *middle(draft.size, [*manifest.tile[:-1], manifest.tile[-1] + 8]))
    planes = draft.planes[region]
    frames = np.empty(frame_shape(manifest, planes.shape[-len(draft.size) :]), planes.dtype)
    to_planes(frames, manifest)[...] = planes
    trial = {"frames": frames}
    if (port := manifest.input("mask")) and (mask := unpack_mask(port.default)) is not None:
        trial[port.name] = mask[region]
    if (port := manifest.input("psf")) and port.default is None and manifest.input("patch") is None:
        trial[port.name] = typical_shake(port.shape[-1])
    return trial
