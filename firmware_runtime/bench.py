"""Measuring a model on the machine at hand."""

import math
import platform
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .layout import frame_shape
from .memory import peak_memory
from .restorer import Restorer


def bench(restorer: Restorer, size: Sequence[int], frames: int) -> float:
    """The seconds that it takes to stream one made-up frame. Graphs do the same work whatever they are shown."""
    manifest = restorer.manifest
    low, high = manifest.value_range
    shape = frame_shape(manifest, (1, *size[1:]))
    ramp = np.arange(math.prod(shape), dtype=np.float32).reshape(shape) * 0.618
    patterns = [((ramp + 0.37 * row) % 1 * 0.5 * (high - low) + low).astype(manifest.frame.dtype) for row in range(7)]
    inputs: dict[str, Any] = {}
    if port := manifest.input("mask"):
        inputs[port.name] = np.zeros(size, bool)
    if (port := manifest.input("psf")) and port.default is None and manifest.input("patch") is None:
        inputs[port.name] = np.ones(port.shape[1:])

    def rows() -> Iterator[np.ndarray]:
        return (patterns[row % len(patterns)] for row in range(size[0]))

    times = []
    for _ in range(frames):
        began = time.perf_counter()
        for _ in restorer.stream(rows(), size[0], **inputs):
            pass
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def report(restorer: Restorer, size: Sequence[int], seconds: float, *, streamed: bool) -> dict[str, Any]:
    """What a frame of this size has cost."""
    return {
        "task": restorer.manifest.task,
        "machine": platform.machine(),
        "providers": restorer.providers,
        "size": list(size),
        "threads": restorer.threads_for(size, streamed=streamed),
        "load_seconds": round(restorer.load_seconds, 4),
        "frame_seconds": round(seconds, 5),
        "seconds_per_megapixel": round(seconds * 1e6 / math.prod(size), 4),
        "peak_megabytes": peak_memory(),
    }
