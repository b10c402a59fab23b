"""Masks: checking them, measuring their holes, and what the known pixels say of the whole picture."""

from typing import Any

import numpy as np

from firmware_runtime.tiling import Region

from ..core import checks
from ..core.packed import grown

SAMPLE = 16_384


def mask_planes(mask: Any, planes: Any, channel_axis: int | None, name: str = "mask") -> np.ndarray:
    """`mask` as boolean planes: one for all the channels, or one for each."""
    marked = np.asarray(checks.real_array(name, mask)) != 0
    if channel_axis is not None and marked.ndim == planes.ndim:
        marked = np.moveaxis(marked, channel_axis, 0)
    elif marked.ndim == planes.ndim - 1:
        marked = marked[None]
    if marked.shape[1:] != planes.shape[1:] or len(marked) not in (1, len(planes)):
        raise ValueError(f"{name} has shape {np.shape(mask)}; give one value for each of {planes.shape[1:]} pixels")
    return marked


def missing_planes(planes: Any, mask: Any, channel_axis: int | None) -> np.ndarray:
    """What is masked or not finite, as boolean planes: just one if the channels agree."""
    missing = np.zeros((1, *planes.shape[1:]), bool) if mask is None else mask_planes(mask, planes, channel_axis)
    if planes.dtype.kind == "f":
        missing = missing | np.asarray(~np.isfinite(planes))
    if any(plane.all() for plane in missing):
        raise ValueError("mask covers the whole picture, or it is all NaN; leave some pixels known, to fill from")
    return missing[:1] if all(np.array_equal(plane, missing[0]) for plane in missing[1:]) else missing


def depth_of(missing: np.ndarray, limit: int) -> int:
    """How many rings of pixels fill the deepest hole, or `limit` + 1 if that is more than `limit`."""
    known, depth = ~missing, 0
    while depth <= limit and not known.all():
        known, depth = grown(known), depth + 1
    return depth


def box_around(mask: np.ndarray, margin: int) -> Region:
    """The smallest region that holds a mask and this margin."""
    lines = (np.flatnonzero(mask.any(axis=tuple(set(range(mask.ndim)) - {axis}))) for axis in range(mask.ndim))
    return tuple(slice(max(int(line[0]) - margin, 0), int(line[-1]) + 1 + margin) for line in lines)


def known_sample(planes: Any, missing: np.ndarray) -> np.ndarray:
    """Runs of known pixels from all over the picture, strung together as planes that are one row high."""
    rows = missing.reshape(-1, missing.shape[-1])
    usable = np.flatnonzero(~rows.all(axis=1))
    chosen = usable[:: max(1, min(len(usable) * rows.shape[1] // SAMPLE, len(usable) // 16))]
    row, column = np.nonzero(~rows[chosen])
    places = (*np.unravel_index(chosen[row], missing.shape[:-1]), column) if missing.ndim > 1 else (column,)
    values = np.stack(
        [np.asarray(plane.vindex[places] if checks.is_lazy(plane) else plane[places]) for plane in planes]
    )
    return checks.real_array("image", values).reshape(len(planes), *[1] * (missing.ndim - 1), -1)


def halved(planes: np.ndarray) -> np.ndarray:
    """The means of cells of two pixels along each spatial axis."""
    for axis in range(1, planes.ndim):
        size = planes.shape[axis]
        first = np.arange(0, size, 2)
        planes = (planes.take(first, axis) + planes.take(np.minimum(first + 1, size - 1), axis)) * np.float32(0.5)
    return planes
