"""The array vocabulary on NumPy and SciPy."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..namespace import Array, Namespace, along

STRIP = 100_000  # samples of gathered taps: they stay in cache until they are multiplied


class NumpyNamespace(Namespace):
    """Differences are taken on the flattened array, where even the last axis is one long vector operation."""

    def forward_difference(self, x: Array, axis: int, periodic: bool = False) -> Array:
        result, flat, stride = np.empty(x.shape, x.dtype), x.reshape(-1), math.prod(x.shape[axis + 1 :])
        np.subtract(flat[stride:], flat[:-stride], out=result.reshape(-1)[:-stride])
        last = along(axis, -1, None)
        result[last] = x[along(axis, 0, 1)] - x[last] if periodic else 0
        return result

    def backward_difference(self, x: Array, axis: int) -> Array:
        result, flat, stride = np.empty(x.shape, x.dtype), x.reshape(-1), math.prod(x.shape[axis + 1 :])
        np.subtract(flat[stride:], flat[:-stride], out=result.reshape(-1)[stride:])
        first = along(axis, 0, 1)
        result[first] = x[first] - x[along(axis, -1, None)]
        return result

    def spectrum(self, x: Array, ndim: int) -> Array:
        return fft.rfftn(x, axes=range(-ndim, 0))

    def from_spectrum(self, spectrum: Array, shape: Sequence[int]) -> Array:
        return fft.irfftn(spectrum, shape, axes=range(-len(shape), 0))

    def padded_spectrum(self, x: Array, margins: Sequence[tuple[int, int]]) -> Array:
        """Axis by axis, skipping the lines that are still all zero."""
        rows = fft.rfft(np.pad(x, [(0, 0)] * (x.ndim - 1) + [margins[-1]]))
        spectrum = np.pad(rows, [(0, 0), *margins[:-1], (0, 0)])
        filled = [slice(before, before + size) for (before, _), size in zip(margins, x.shape[1:], strict=True)]
        for axis in range(x.ndim - 2, 0, -1):
            lines = spectrum[(slice(None), *filled[: axis - 1])]
            transformed = fft.fft(lines, axis=axis, overwrite_x=True)
            if not np.may_share_memory(transformed, lines):
                lines[...] = transformed
        return spectrum

    def cropped_from_spectrum(self, spectrum: Array, shape: Sequence[int], region: Sequence[slice]) -> Array:
        """Axis by axis, skipping the lines that will be cropped."""
        for axis, part in enumerate(region[:-1], 1):
            spectrum = fft.ifft(spectrum, axis=axis, overwrite_x=True)[along(axis, part.start, part.stop)]
        return fft.irfft(spectrum, shape[-1])[..., region[-1]]

    def filter_bank(self, x: Array, filters: Array, bias: Array = None, mode: str = "constant") -> Array:
        """In memory each feature is a whole plane, so that what follows is long vector operations."""
        (side, _, features, responses), (planes, height, width, _) = filters.shape, x.shape
        source, matrix = x.transpose(0, 3, 1, 2), filters.transpose(3, 2, 0, 1).reshape(responses, -1)
        if side == 1:
            result = matrix @ source.reshape(planes, features, -1)
        else:
            taps = sliding_window_view(_framed(source, side // 2, mode), (height, width), axis=(2, 3))
            result = np.empty((planes, responses, height * width), np.float32)
            rows = max(1, STRIP // (matrix.shape[1] * width))
            for plane, top in itertools.product(range(planes), range(0, height, rows)):
                strip = taps[plane, ..., top : top + rows, :].reshape(matrix.shape[1], -1)
                np.matmul(matrix, strip, out=result[plane, :, top * width : (top + rows) * width])
        if bias is not None:
            result += bias[..., None]
        return result.reshape(planes, responses, height, width).transpose(0, 2, 3, 1)

    def fold(self, x: Array) -> Array:
        planes, height, width, features = x.shape
        cells = np.empty((planes, features, 2, 2, height // 2, width // 2), x.dtype)
        cells[...] = x.reshape(planes, height // 2, 2, width // 2, 2, features).transpose(0, 5, 2, 4, 1, 3)
        return cells.reshape(planes, -1, height // 2, width // 2).transpose(0, 2, 3, 1)

    def unfold(self, x: Array) -> Array:
        planes, height, width, features = x.shape
        result = np.empty((planes, features // 4, 2 * height, 2 * width), x.dtype).transpose(0, 2, 3, 1)
        for corner in range(4):
            result[:, corner // 2 :: 2, corner % 2 :: 2] = x[..., corner::4]
        return result


def _framed(x: np.ndarray, margin: int, mode: Any) -> np.ndarray:
    return np.pad(x, [(0, 0), (0, 0), (margin, margin), (margin, margin)], mode)


NUMPY = NumpyNamespace(np)
