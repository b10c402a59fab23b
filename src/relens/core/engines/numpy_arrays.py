"""The array vocabulary on NumPy and SciPy."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from ..namespace import Array, Namespace, along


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


NUMPY = NumpyNamespace(np)
