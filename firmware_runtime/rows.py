"""A frame that arrives a few rows at a time, of which only a window is held."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .layout import to_planes
from .manifest import Manifest


class RowWindow:
    """Reads blocks of rows as they are needed, and none beyond the frame's last row."""

    def __init__(self, blocks: Iterable[Any], height: int, manifest: Manifest) -> None:
        self._blocks, self._manifest = iter(blocks), manifest
        self._lead = (slice(None),) * (len(manifest.frame.shape) - len(manifest.tile))
        self._axis = len(self._lead)
        self._height, self._arrived = height, 0
        self._waiting = self._next()
        self._held = self._waiting[*self._lead, :0]
        self._bottom = 0
        self.size = (height, *self._waiting.shape[self._axis + 1 :])
        self.dtype = self._waiting.dtype

    def __call__(self, top: int, bottom: int) -> np.ndarray:
        """The planes of these rows. Windows move down the frame, and leave no gap."""
        lead, axis, held = self._lead, self._axis, self._held
        window = np.empty_like(held, shape=(*held.shape[:axis], bottom - top, *self.size[1:]))
        filled = self._bottom - top
        window[*lead, :filled] = held[*lead, held.shape[axis] - filled :]
        self._held, self._bottom = window, bottom
        del held
        while filled < bottom - top:
            if not self._waiting.shape[axis]:
                self._waiting = self._next()
                if self._waiting.shape[axis + 1 :] != self.size[1:]:
                    raise ValueError(f"rows of {self._waiting.shape[-1]} pixels follow rows of {self.size[-1]}")
            count = min(self._waiting.shape[axis], bottom - top - filled)
            window[*lead, filled : filled + count] = self._waiting[*lead, :count]
            self._waiting, filled = self._waiting[*lead, count:], filled + count
        return window

    def _next(self) -> np.ndarray:
        block = next(self._blocks, None)
        if block is None:
            raise ValueError(f"the stream ended mid-frame, after {self._arrived} of {self._height} rows")
        block, manifest = np.asarray(block), self._manifest
        if block.ndim == len(manifest.sample_shape) - 1:  # a single row
            rows_axis = -len(manifest.tile) - ((manifest.channel_axis or -np.inf) >= -len(manifest.tile))
            block = np.expand_dims(block, rows_axis)
        planes = to_planes(block, manifest)
        self._arrived += planes.shape[self._axis]
        if self._arrived > self._height:
            raise ValueError(f"a block ends at row {self._arrived}, past the height of {self._height}")
        return planes
