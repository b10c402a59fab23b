"""Paths and shapes as spectra of a window, where moving by a fraction of a cell is exact."""

import functools

import numpy as np
from scipy import fft, special

from .views import Window

AIRY_STEPS = 512
SOFTNESS = 0.45  # cells: the blur of the lens and of the cell itself


@functools.lru_cache(64)
def frequencies(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Radians a cell, down the rows and along the columns, ready to broadcast."""
    rows, columns = 2 * np.pi * fft.fftfreq(shape[0]), 2 * np.pi * fft.rfftfreq(shape[1])
    return rows.astype(np.float32)[:, None], columns.astype(np.float32)


def path_spectra(window: Window, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the spectrum of these points with those weights."""
    cells, (rows, columns) = window.cells(points).astype(np.complex64), frequencies(window.shape)
    down, across = _phasor(rows * cells.real), _phasor(cells.imag[:, None] * columns)
    weighted = weights.astype(np.float32)[:, None, :] * down
    return (weighted.reshape(-1, len(points)) @ across).reshape(len(weights), len(rows), len(columns))


def path_spectrum(window: Window, points: np.ndarray) -> np.ndarray:
    """The blur of an object that spends equal times at these points."""
    return path_spectra(window, points, np.full((1, len(points)), 1 / len(points)))[0]


def ellipse_spectra(window: Window, shape: np.ndarray) -> np.ndarray:
    """A filled ellipse's spectrum, and its derivatives by the entries (0, 0), (1, 1) and (0, 1) of `shape`."""
    rows, columns = frequencies(window.shape)
    (a, c), (_, b) = (shape / window.scale**2).tolist()
    determinant = a * b - c * c
    powers = np.stack(np.broadcast_arrays(rows**2, columns**2, 2 * rows * columns))
    radial = np.sqrt(np.abs(a * powers[0] + b * powers[1] + c * powers[2]))
    size = np.exp(-(SOFTNESS**2) / 2 * rows**2) * (np.exp(-(SOFTNESS**2) / 2 * columns**2) * determinant**0.5)
    value, slope = _airy().take((radial * AIRY_STEPS + 0.5).astype(np.intp), axis=1, mode="clip") * size
    growth = np.array([b / 2, a / 2, -c], np.float32)[:, None, None] / determinant
    return np.concatenate([value[None], (value * growth + slope * powers) / window.scale**2])


@functools.cache
def _airy() -> np.ndarray:
    """The unit disc's spectrum 2π·J₁(ρ)/ρ, and its derivative by ρ², as a table: Bessel functions are slow."""
    radial = np.maximum(np.arange(100 * AIRY_STEPS) / AIRY_STEPS, 1e-3)
    table = (
        np.array([2 * special.j1(radial) / radial, (special.j0(radial) - 2 * special.j1(radial) / radial) / radial**2])
        * np.pi
    )
    return (table * (radial < radial[-1])).astype(np.float32)


def sprite_spectra(window: Window, sprites: np.ndarray) -> np.ndarray:
    """The spectra of small square pictures, (..., side, side) with an odd side, centred on the origin."""
    rows, columns = frequencies(window.shape)
    offsets = np.arange(sprites.shape[-1], dtype=np.float32) - sprites.shape[-1] // 2
    return _phasor(rows * offsets) @ (sprites.astype(np.complex64) @ _phasor(offsets[:, None] * columns))


def pictures(window: Window, spectra: np.ndarray) -> np.ndarray:
    return fft.irfft2(spectra, window.shape)


def _phasor(angle: np.ndarray) -> np.ndarray:
    return np.cos(angle) - 1j * np.sin(angle)
