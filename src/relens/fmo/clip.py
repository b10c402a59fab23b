"""A video as the trackers read it: checked, cached, on a common scale, and with the camera's motion."""

import functools
import math
import os
from typing import Any

import cv2
import numpy as np

from ..core import checks
from ..core.planes import to_planes
from .camera import Camera, Stabiliser

CACHED_FRAMES = 36
SMALL_PIXELS = 80_000


def colour_axis(ndim: int, shape: tuple[int, ...], channel_axis: int | None) -> int | None:
    """Frames are flat, so a short axis beyond the `ndim` of grey data can only hold colours."""
    return -1 if channel_axis is None and len(shape) == ndim + 1 and shape[-1] <= 4 else channel_axis


class Clip:
    """Frames as (row, column, channel). `levels` puts them on a scale from 0 for black to about 1 for white."""

    def __init__(self, video: Any, channel_axis: int | None, least: int = 3, name: str = "video") -> None:
        if isinstance(video, str | os.PathLike):
            raise ValueError(f"{name} is the path {str(video)!r}; open it with relens.io.video.open_video first")
        self.video = video if hasattr(video, "shape") else checks.real_array(name, video)
        self.name, shape = name, tuple(self.video.shape)
        axis = colour_axis(3, shape, channel_axis)
        if len(shape) != 3 + (axis is not None) or axis not in (None, 1, 2, 3, -1, -2, -3):
            raise ValueError(
                f"{name} has shape {shape} and channel_axis is {channel_axis!r}; pass (frame, row, column) for grey, "
                "or name the colour axis, which cannot be the first"
            )
        if shape[0] < least:
            raise ValueError(f"{name} has {shape[0]} frames; at least {least} are needed to tell the background")
        self.axis = None if axis is None else axis % 4 - 1
        self.length = shape[0]
        self.frame = functools.lru_cache(CACHED_FRAMES)(self._read)
        self.small = functools.lru_cache(CACHED_FRAMES)(self._shrink)
        *sides, self.channels = self.frame(0).shape
        self.shape = (sides[0], sides[1])
        if self.channels > 4:
            raise ValueError(f"{name} has {self.channels} channels; pass grey or colour frames, with at most 4")
        self.shrink = int(np.clip(round(math.sqrt(math.prod(sides) / SMALL_PIXELS)), 1, min(3, *sides)))
        samples = [self._reduced(index) for index in sorted({(self.length - 1) * n // 4 for n in range(5)})]
        self.black = float(min(sample.min() for sample in samples))
        self.range = float(max(sample.max() for sample in samples)) - self.black or abs(self.black) or 1.0
        self.camera = Camera()
        self._stabiliser: Stabiliser | None = None

    def levels(self, pixels: np.ndarray) -> np.ndarray:
        return np.atleast_3d((pixels - np.float32(self.black)) * np.float32(1 / self.range))

    def forget(self) -> None:
        """Free the cached frames now, rather than when the garbage collector comes round."""
        self.frame.cache_clear()
        self.small.cache_clear()

    def follow_camera(self, last: int, stabilise: bool = True) -> None:
        """Extend `camera` up to this frame."""
        if self._stabiliser is None:
            self._stabiliser = Stabiliser(self._grey(0), self.shrink, stabilise)
            self.camera = self._stabiliser.camera
        for index in range(len(self.camera.gains), min(last + 1, self.length)):
            self._stabiliser.add(self._grey(index))

    def _read(self, index: int) -> np.ndarray:
        frame = np.moveaxis(to_planes(np.asarray(self.video[index]), self.axis, self.name), 0, -1)
        return np.ascontiguousarray(frame, frame.dtype if frame.dtype in (np.uint8, np.uint16) else np.float32)

    def _reduced(self, index: int) -> np.ndarray:
        height, width = (side // self.shrink for side in self.shape)
        whole = self.frame(index)[: height * self.shrink, : width * self.shrink].astype(np.float32)
        return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)

    def _shrink(self, index: int) -> np.ndarray:
        return self.levels(self._reduced(index))

    def _grey(self, index: int) -> np.ndarray:
        return cv2.transform(self.small(index), np.full((1, self.channels), 1 / self.channels))
