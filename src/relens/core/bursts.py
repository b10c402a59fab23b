"""Checking a stack of frames, and laying it out as (row, column, channel) pictures."""

from numbers import Integral
from typing import Any

import numpy as np

from . import checks
from .planes import to_planes

LONGEST_SIDE = 32_000  # OpenCV warps nothing larger


def checked_frames(frames: Any, channel_axis: int | None) -> list[np.ndarray]:
    """Two or more frames of one size, each (row, column, channel) in its own type."""
    if not hasattr(frames, "__len__") or getattr(frames, "ndim", 1) == 0:
        raise ValueError(f"frames is a {type(frames).__name__}; pass a stack or a list of frames")
    if getattr(frames, "ndim", None) == 2 + (channel_axis is not None) or len(frames) < 2:
        got = f"shape {frames.shape}" if hasattr(frames, "shape") else f"length {len(frames)}"
        raise ValueError(f"frames has {got}, which is one frame or none; pass two or more, along the first axis")
    pictures = [checked_frame(frames[0], channel_axis)]
    if not isinstance(frames, np.ndarray | list | tuple):
        checks.fits_in_memory(f"reading {len(frames)} frames", len(frames) * pictures[0].nbytes, "pass fewer")
    return pictures + [checked_frame(frames[index], channel_axis, pictures[0]) for index in range(1, len(frames))]


def checked_frame(frame: Any, channel_axis: int | None, first: np.ndarray | None = None) -> np.ndarray:
    """One frame as (row, column, channel). `channel_axis` counts the frame axis too."""
    if channel_axis is not None and channel_axis not in (1, 2, 3, -1, -2, -3):
        raise ValueError(
            f"channel_axis is {channel_axis!r}; name the colour axis of the stack, such as -1, or use None"
        )
    frame = np.asarray(frame)
    if frame.ndim != 2 + (channel_axis is not None):
        raise ValueError(
            f"frames holds a frame of shape {frame.shape}, and channel_axis is {channel_axis}; "
            "pass (frame, row, column), or name the colour axis of a stack with four axes"
        )
    picture = np.moveaxis(to_planes(frame, frame_axis(channel_axis), "frames"), 0, -1)
    if first is not None and picture.shape != first.shape:
        raise ValueError(f"frames differ in size: {first.shape} and {picture.shape}; crop them all to one size")
    if max(picture.shape) > LONGEST_SIDE:
        raise ValueError(f"frames have shape {frame.shape}; crop them to at most {LONGEST_SIDE} pixels a side")
    return picture


def frame_axis(channel_axis: int | None) -> int | None:
    """A stack's channel axis, within one frame."""
    return channel_axis if channel_axis is None or channel_axis < 0 else channel_axis - 1


def as_given(picture: np.ndarray, channel_axis: int | None) -> np.ndarray:
    """A (row, column, channel) picture laid out as the user's frames are."""
    axis = frame_axis(channel_axis)
    return picture[..., 0] if axis is None else np.moveaxis(picture, -1, axis)


def reference_index(reference: Any, count: int) -> int:
    if not (isinstance(reference, Integral) and -count <= int(reference) < count):
        raise ValueError(f"reference is {reference!r}, but there are {count} frames; use 0 to {count - 1}")
    return int(reference) % count
