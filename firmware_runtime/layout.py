"""Between the caller's arrays and the graph's *planes*: ([frame,] channel, *space), with one channel for grey."""

from collections.abc import Sequence

import numpy as np

from .manifest import Manifest


def to_planes(frames: np.ndarray, manifest: Manifest) -> np.ndarray:
    """A checked view of one frame, of a stack, or of some of their rows."""
    port, axis, space = manifest.frame, manifest.channel_axis, len(manifest.tile)
    if frames.dtype.name != port.dtype and not frames.dtype.kind == np.dtype(port.dtype).kind == "f":
        raise ValueError(f"the frame is {frames.dtype}, and the model takes {port.dtype}; export one like this frame")
    if frames.ndim == len(port.shape) - (axis is None) and frames.size:
        planes = np.expand_dims(frames, -space - 1) if axis is None else np.moveaxis(frames, axis, -space - 1)
        if list(planes.shape[:-space]) == port.shape[:-space]:
            return planes
    sizes = ["depth", "height", "width"][-space:] if space <= 3 else ["any"] * space
    wanted = ", ".join(map(str, frame_shape(manifest, sizes)))
    raise ValueError(f"the frame has shape {frames.shape}, and the model takes ({wanted}); export one like this frame")


def from_planes(planes: np.ndarray, channel_axis: int | None) -> np.ndarray:
    return planes[0] if channel_axis is None else np.moveaxis(planes, 0, channel_axis)


def frame_shape(manifest: Manifest, size: Sequence) -> tuple:
    """The shape of the caller's array, for frames of this size."""
    *frames, channels = manifest.frame.shape[: -len(manifest.tile)]
    shape = [*frames, *size]
    if manifest.channel_axis is not None:
        shape.insert(len(shape) + 1 + manifest.channel_axis, channels)
    return tuple(shape)


def empty_planes(channels: int, size: Sequence[int], dtype: np.dtype | str, channel_axis: int | None) -> np.ndarray:
    """Planes that `from_planes` turns into a contiguous array."""
    axis = 0 if channel_axis is None else len(size) + 1 + channel_axis
    return np.moveaxis(np.empty((*size[:axis], channels, *size[axis:]), dtype), axis, 0)
