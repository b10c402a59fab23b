"""Paths and shapes as spectra of a window, where moving by a fraction of a cell is exact."""

import functools

import numpy as np
from scipy import fft, special

from .views import Window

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
    radial = np.sqrt(a * rows**2 + b * columns**2 + 2 * c * rows * columns + 1e-3)
    size = 2 * np.pi * determinant**0.5 * np.exp(-(SOFTNESS**2) / 2 * (rows**2 + columns**2))
    airy = special.j1(radial) / radial
    value, slope = size * airy, size * (special.j0(radial) - 2 * airy) / (2 * radial**2)
    changes = [
        value * (b / 2 / determinant) + slope * rows**2,
        value * (a / 2 / determinant) + slope * columns**2,
        value * (-c / determinant) + slope * (2 * rows * columns),
    ]
    return np.stack([value, *(change / window.scale**2 for change in changes)])


def sprite_spectra(window: Window, sprites: np.ndarray) -> np.ndarray:
    """The spectra of small square pictures, (..., side, side) with an odd side, centred on the origin."""
    rows, columns = frequencies(window.shape)
    offsets = np.arange(sprites.shape[-1], dtype=np.float32) - sprites.shape[-1] // 2
    return _phasor(rows * offsets) @ (sprites.astype(np.complex64) @ _phasor(offsets[:, None] * columns))


def pictures(window: Window, spectra: np.ndarray) -> np.ndarray:
    return fft.irfft2(spectra, window.shape)


def _phasor(angle: np.ndarray) -> np.ndarray:
    return np.cos(angle) - 1j * np.sin(angle)
