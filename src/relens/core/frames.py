"""Stacks whose frames are made when they are asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from . import checks


class LazyFrames(ABC):
    """A read-only array, frame axis first, that NumPy, dask and napari can index."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.dtype, self.ndim, self.size = shape, np.dtype(dtype), len(shape), math.prod(shape)

    @abstractmethod
    def frame(self, index: int) -> np.ndarray:
        """One whole frame, for an index from 0 to the length."""

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.frame, range(len(self)))

    def __getitem__(self, key: Any) -> np.ndarray:
        which, *within = (key or (Ellipsis,)) if isinstance(key, tuple) else (key,)
        if which is Ellipsis:
            whole = len(within) == self.ndim
            which, *within = within if whole else (slice(None), Ellipsis, *within)
        frames = range(len(self))
        if isinstance(which, Integral):
            return self.frame(frames[int(which)])[tuple(within)]
        chosen = np.asarray(frames[which], int) if isinstance(which, slice) else np.arange(len(self))[np.ravel(which)]
        shape = (len(chosen), *np.broadcast_to(0, self.shape[1:])[tuple(within)].shape)
        checks.fits_in_memory(f"a stack of {len(chosen)} frames", math.prod(shape) * self.dtype.itemsize, "take fewer")
        stack = np.empty(shape, self.dtype)
        for slot in np.argsort(chosen):
            stack[slot] = self.frame(int(chosen[slot]))[tuple(within)]
        return stack

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)
