"""How much memory a job takes, known before it starts. Megabytes are millions of bytes."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .manifest import Manifest

INTERPRETER = 66e6  # Python, NumPy and onnxruntime, loaded and warm
SURVEY, THUMBNAIL_BYTES = 20e6, 0.8e6  # looking over a whole input, and each frame's part in that


def needs_whole_frame(manifest: Manifest) -> bool:
    """Whether the model looks over all of its input before the first tile."""
    return manifest.stack is not None or manifest.input("patch") is not None


def memory_needed(manifest: Manifest, size: Sequence[int], *, threads: int = 1, streamed: bool = False) -> float:
    """The most megabytes that a process holds while it restores frames of this size, and does nothing else."""
    space, pixels = len(size), math.prod(size)
    band = pixels / size[0] * min(manifest.tile[0], size[0])
    taken, *made = (
        math.prod(port.shape[:-space]) * np.dtype(port.dtype).itemsize
        for port in (manifest.frame, *manifest.outputs)
        if port.role in ("picture", "map")
    )
    # A stream holds a band that is being filled beside the one that was handed on.
    frames = taken * (2 * band if streamed and not needs_whole_frame(manifest) else pixels + band * streamed)
    results = sum(made) * manifest.scale**space * (2 * band if streamed else pixels)
    masks = 1.25 * pixels * sum(port.role == "mask" for port in manifest.inputs)
    survey = (SURVEY + THUMBNAIL_BYTES * manifest.frame.shape[0]) * needs_whole_frame(manifest)
    return (
        INTERPRETER + survey + manifest.model_bytes + threads * manifest.tile_bytes + frames + results + masks
    ) / 1e6


def peak_memory() -> float | None:
    """The most megabytes that this process has held, where Linux tells it.

    `getrusage` will not do: it counts the memory of the program that started this one.
    """
    status = Path("/proc/self/status")
    words = status.read_text().split() if status.exists() else []
    return int(words[words.index("VmHWM:") + 1]) * 1024 / 1e6 if "VmHWM:" in words else None
