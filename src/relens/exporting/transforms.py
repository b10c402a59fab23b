"""Two-dimensional Fourier transforms as two small matrix products an axis (Cooley and Tukey 1965).

For a length n = a·b, with samples j = j₁·b + j₂ and frequencies k = k₁ + a·k₂:

    X[k] = Σ_j₂ exp(−2πi·k·j₂/n) · Σ_j₁ exp(−2πi·k₁·j₁/a)·x[j]

That takes a + b products a sample instead of a·b. Real and imaginary parts lie one above the other, and each sum runs
down the rows, so that the reordering of frequencies copies whole rows.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ..core.engines.onnx_tensor import Spectrum, Tensor
from ..core.namespace import Namespace

LEAST_LENGTH = 48  # below this, one dense product is as fast


def factors_well(shape: Sequence[int]) -> bool:
    return len(shape) == 2 and all(size >= LEAST_LENGTH and _factors(size)[0] >= 4 for size in shape)


def forward(xp: Namespace, x: Tensor) -> Spectrum:
    """`rfft2`."""
    *lead, height, width = x.shape
    first, second, places = _real_stages(width)
    columns = _products(first, second, xp.transpose(x.reshape(-1, height, width), (0, 2, 1)))
    halves = xp.transpose(xp.take(columns, places, 1), (0, 1, 3, 2))
    first, second, places = _complex_stages(height, -1)
    rows = _products(first, second, halves)
    return Spectrum(*(xp.take(rows, part, 1).reshape(*lead, height, -1) for part in places))


def inverse(xp: Namespace, spectrum: Spectrum, width: int) -> Tensor:
    """`irfft2`. Along the rows it is the transpose of `forward`, with each frequency standing for its mirror too."""
    *lead, height, half = spectrum.shape
    first, second, places = _complex_stages(height, 1)
    stacked = xp.concatenate([part.reshape(-1, height, half) for part in (spectrum.real, spectrum.imag)], 1)
    halves = xp.transpose(xp.take(_products(first, second / height, stacked), places, 1), (0, 1, 3, 2))
    first, second, places = _real_stages(width)
    sources, shares = np.zeros(second.shape[:2], int), np.zeros(second.shape[:2])
    sources.flat[places.ravel()] = range(2 * half)
    shares.flat[places.ravel()] = np.tile(np.where(2 * np.arange(half) % width, 2, 1) / width, 2)
    slots = xp.take(halves.reshape(-1, 2 * half, height), sources, 1)
    sums = (second * shares[..., None]).transpose(0, 2, 1) @ slots
    columns = first.T @ sums.reshape(sums.shape[0], len(first), -1)
    return xp.transpose(columns.reshape(-1, width, height), (0, 2, 1)).reshape(*lead, height, width)


def _products(first: np.ndarray, second: np.ndarray, x: Tensor) -> Tensor:
    planes, length = x.shape[0], x.shape[-1]
    inner = first @ x.reshape(planes, first.shape[1], -1)
    return (second @ inner.reshape(planes, len(second), -1, length)).reshape(planes, -1, length)


def _factors(size: int) -> tuple[int, int]:
    small = max(factor for factor in range(1, math.isqrt(size) + 1) if size % factor == 0)
    return small, size // small


@functools.lru_cache(16)
def _complex_stages(size: int, sign: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two sums' matrices, and the rows of their result that hold the (real, imaginary) part of each frequency."""
    a, b = _factors(size)
    first = _as_real(np.exp(sign * 2j * np.pi / a * np.outer(range(a), range(a))))
    frequencies = np.arange(size).reshape(b, a).T
    second = _as_real(np.exp(sign * 2j * np.pi / size * frequencies[..., None] * np.arange(b)))
    coarse, fine = np.divmod(np.arange(size), a)
    places = fine * 2 * b + coarse + np.array([[0], [b]])
    return first.reshape(2, a, -1).swapaxes(0, 1).reshape(2 * a, -1), second, places


@functools.lru_cache(16)
def _real_stages(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_complex_stages`, for real samples. Only k₁ ≤ a/2 is worked out; the rest are mirror images."""
    a, _ = _factors(size)
    first, second, places = _complex_stages(size, -1)
    frequencies = np.arange(size // 2 + 1)
    mirrored = frequencies % a > a // 2
    places = places[:, np.where(mirrored, size - frequencies, frequencies)]
    second = second[: a // 2 + 1].copy()
    second.reshape(-1, second.shape[-1])[places[1, mirrored]] *= -1
    return first[: 2 * len(second), :a], second, places


def _as_real(matrix: np.ndarray) -> np.ndarray:
    return np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
