"""The kernel's half of a blind problem: a quadratic in the kernel, given as spectra, under non-negativity.

Kernels are (frame, rows, columns) with odd sides, centred at `shape // 2`. All of it can be traced.
"""

import functools
from collections.abc import Sequence

import numpy as np
from scipy import fft

from .namespace import Array, Namespace

PENALTY = 0.3  # ADMM's, as a share of the mean curvature
RELAXATION = 1.6


def power(spectrum: Array) -> Array:
    return spectrum.real * spectrum.real + spectrum.imag * spectrum.imag


def transfer_of(xp: Namespace, kernels: Array, shape: Sequence[int]) -> Array:
    """The kernels' spectra on a canvas of this shape. Only the rows that they occupy are transformed."""
    sides = tuple(kernels.shape[1:])
    return xp.padded_spectrum(kernels, _margins(sides, shape)) * _centring(sides, tuple(shape), 1)


def central_lags(xp: Namespace, spectrum: Array, shape: Sequence[int], sides: Sequence[int]) -> Array:
    """The inverse transform round lag 0: the adjoint of `transfer_of`, over the canvas's number of pixels."""
    centred = spectrum * _centring(tuple(sides), tuple(shape), -1)
    return xp.cropped_from_spectrum(centred, shape, [slice(0, side) for side in sides])


def improve_kernels(
    xp: Namespace,
    kernels: Array,
    curvature: Array,
    slope: Array,
    shape: Sequence[int],
    *,
    sparsity: Array = 0.0,
    iterations: int = 12,
) -> Array:
    """Kernels k + d ≥ 0 that minimise ½·Σ curvature·|D|² + Σ Re(conj(slope)·D) + c·Σ sparsity·d, scaled to sum to 1.

    D is the spectrum of d on a canvas of this `shape`, and c is the mean curvature. For least squares against a scene
    U, `curvature` is |U|² and `slope` is conj(U)·(KU − F). The slope is used exactly, and the curvature as a circulant
    on a grid little larger than the kernel, where ADMM is cheap. So repeated steps reach the exact minimiser.
    """
    sides = kernels.shape[1:]
    grid = [fft.next_fast_len(side + side // 2 + 1, real=True) for side in sides]
    reach = [(min(size, whole) - 1) // 2 for size, whole in zip(grid, shape, strict=True)]
    # A triangular taper keeps the truncated curvature positive.
    taper = np.outer(*(np.bartlett(2 * lag + 3)[1:-1] for lag in reach)).astype(np.float32)
    lags = central_lags(xp, curvature, shape, taper.shape)
    mean = lags[:, reach[0] : reach[0] + 1, reach[1] : reach[1] + 1] + 1e-20
    response = PENALTY / (xp.maximum(transfer_of(xp, lags * taper / mean, grid).real, 0.0) + PENALTY)

    margins = [(0, 0), *_margins(sides, grid)]
    support = np.pad(np.ones((1, *sides), np.float32), margins)
    pull = xp.pad((central_lags(xp, slope, shape, sides) / mean + sparsity) * (1 / PENALTY), margins)
    start = xp.pad(kernels, margins)
    feasible = merged = start
    offset = start + pull  # in the spectral solve, the slope makes even the first iterate a Newton step
    for _ in range(iterations):
        free = xp.from_spectrum(xp.spectrum(feasible + feasible - merged - offset, 2) * response, grid) + start
        merged = (free - feasible) * RELAXATION + merged
        feasible = xp.maximum(merged, 0.0) * support
    # The trace of the old kernels stands in if nothing is left.
    return normalised(xp, feasible[:, : sides[0], : sides[1]] + 1e-12 * kernels)


def normalised(xp: Namespace, kernels: Array) -> Array:
    return kernels / xp.sum(kernels, axis=(1, 2), keepdims=True)


def _margins(sides: Sequence[int], shape: Sequence[int]) -> list[tuple[int, int]]:
    return [(0, size - side) for size, side in zip(shape, sides, strict=True)]


@functools.lru_cache(8)
def _centring(sides: tuple[int, ...], shape: tuple[int, ...], sign: int) -> np.ndarray:
    """The phase that moves a kernel's centre from `sides // 2` to 0, or back."""
    rows, columns = fft.fftfreq(shape[0]) * (sides[0] // 2), fft.rfftfreq(shape[1]) * (sides[1] // 2)
    return np.outer(*(np.exp(sign * 2j * np.pi * turns).astype(np.complex64) for turns in (rows, columns)))
