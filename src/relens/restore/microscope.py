"""A fluorescence microscope's PSF, from its optics."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from ..core import checks

MOST_VOXELS = 50_000_000
STOKES_SHIFT = 0.94  # a usual ratio of the excitation's wavelength to the emission's


def widefield_psf(
    numerical_aperture: float = 1.4,
    wavelength: float = 520.0,
    refractive_index: float = 1.515,
    *,
    voxel_size: Sequence[float],
    shape: Sequence[int] | None = None,
) -> np.ndarray:
    """A widefield microscope's PSF, by Richards and Wolf's vector theory, for a sample of the immersion's index.

    Parameters
    ----------
    numerical_aperture
        The objective's numerical aperture, as engraved on it.
    wavelength
        The emission wavelength in nanometres.
    refractive_index
        Of the immersion: 1.0 for air, 1.33 for water, 1.515 for oil.
    voxel_size
        In micrometres, as (z, y, x), or (y, x) for the plane of focus alone.
    shape
        The PSF's shape. Left out, it holds the cone of light for some depths of field either way.
    """
    grid = _Grid(numerical_aperture, wavelength, refractive_index, voxel_size, shape, depths=14)
    return grid.voxels(grid.intensity(wavelength))


def confocal_psf(
    numerical_aperture: float = 1.4,
    wavelength: float = 520.0,
    refractive_index: float = 1.515,
    pinhole: float = 1.0,
    excitation: float | None = None,
    *,
    voxel_size: Sequence[float],
    shape: Sequence[int] | None = None,
) -> np.ndarray:
    """A confocal microscope's PSF: the excitation's, times the emission's as seen through the pinhole.

    Parameters
    ----------
    numerical_aperture
        The objective's numerical aperture, as engraved on it.
    wavelength
        The emission wavelength in nanometres.
    refractive_index
        Of the immersion: 1.0 for air, 1.33 for water, 1.515 for oil.
    pinhole
        Its diameter in Airy units.
    excitation
        The laser's wavelength in nanometres. Left out, it is 6% shorter than the emission's.
    voxel_size
        In micrometres, as (z, y, x), or (y, x) for the plane of focus alone.
    shape
        The PSF's shape. Left out, it holds nearly all of the light.
    """
    from scipy import interpolate  # slow to import, and every command loads this module

    checks.positive("pinhole", pinhole)
    checks.positive("excitation", excitation)
    grid = _Grid(numerical_aperture, wavelength, refractive_index, voxel_size, shape, depths=2)
    emission = interpolate.make_interp_spline(grid.radii, grid.intensity(wavelength), k=1, axis=1)
    # Points that each stand for an equal area of one half of the pinhole.
    rings = pinhole * 0.61e-3 * wavelength / numerical_aperture * np.sqrt((np.arange(24) + 0.5) / 24)
    points = np.outer(rings, np.exp(1j * np.pi * (np.arange(16) + 0.5) / 16)).ravel()
    detected = sum(emission(np.minimum(np.abs(grid.radii - point), grid.radii[-1])) for point in points)
    return grid.voxels(grid.intensity(excitation or STOKES_SHIFT * wavelength) * detected)


class _Grid:
    """A PSF that is symmetric round its axis, as a table over depth and radius, and its sum over each voxel."""

    def __init__(
        self, aperture: float, wavelength: float, index: float, voxel: Any, shape: Any, *, depths: float
    ) -> None:
        checks.positive("numerical_aperture", aperture)
        checks.positive("refractive_index", index)
        if aperture >= index:
            raise ValueError(f"numerical_aperture is {aperture}; it must be below refractive_index, which is {index}")
        if not 100 <= wavelength <= 5000:
            raise ValueError(f"wavelength is {wavelength!r}; give it in nanometres, such as 520")
        if np.shape(voxel) not in ((2,), (3,)) or not np.all(np.isfinite(voxel) & np.greater(voxel, 0)):
            raise ValueError(f"voxel_size is {voxel!r}; give (z, y, x) or (y, x) in micrometres, each above 0")
        self.index, self.angle, self.flat = index, math.asin(aperture / index), len(voxel) == 2
        self.voxel = np.array([1.0, *voxel][-3:])
        airy, depth_of_field = 0.61e-3 * wavelength / aperture, 1e-3 * wavelength / (index * (1 - math.cos(self.angle)))
        if shape is None:
            depth = 0 if self.flat else depths * depth_of_field
            radius = max(0.6 * depth * min(math.tan(self.angle), 1.5), 4 * airy)
            shape = 2 * np.minimum(np.ceil(np.array([depth, radius, radius]) / self.voxel), 128).astype(int) + 1
        self.shape = (1, *shape[-2:]) if self.flat else tuple(shape)
        if len(self.shape) != 3 or min(self.shape) < 1 or math.prod(self.shape) > MOST_VOXELS:
            raise ValueError(f"shape is {shape!r}; give {len(voxel)} sides, with at most {MOST_VOXELS:,} voxels")
        self.depths = (np.arange(self.shape[0]) - self.shape[0] // 2) * self.voxel[0]
        farthest = np.hypot(*(self.voxel[1:] * (np.floor_divide(self.shape[1:], 2) + 1)))
        self.radii = np.linspace(0, farthest, min(math.ceil(48 * farthest / airy), 2500) + 1)
        self.fineness = min(math.ceil(4 * self.voxel[1:].max() / airy), 15) | 1

    def intensity(self, wavelength: float) -> np.ndarray:
        """|I₀|² + 2|I₁|² + |I₂|², where Iₙ = ∫ √cosθ · aₙ(θ) · Jₙ(kr sinθ) · exp(ikz cosθ) · sinθ dθ."""
        k = 2e3 * math.pi * self.index / wavelength
        cycles = k * (self.radii[-1] + np.abs(self.depths).max()) * self.angle / (2 * math.pi)
        nodes, weights = special.roots_legendre(min(int(3 * cycles), 1500) + 24)
        cos, sin = np.cos((nodes + 1) * self.angle / 2), np.sin((nodes + 1) * self.angle / 2)
        defocus = np.exp(1j * k * np.outer(self.depths, cos)) * (np.sqrt(cos) * sin * weights)
        phase = k * np.outer(sin, self.radii) + 1e-9
        zeroth, first = special.j0(phase), special.j1(phase)
        terms = ((1 + cos, zeroth), (math.sqrt(2) * sin, first), (1 - cos, 2 * first / phase - zeroth))
        return np.sum([np.abs((defocus * factor) @ bessel) ** 2 for factor, bessel in terms], axis=0)

    def voxels(self, table: np.ndarray) -> np.ndarray:
        fine, (_, height, width) = self.fineness, self.shape
        y, x = (
            (np.arange(size * fine) - fine // 2 - size // 2 * fine) * step / fine
            for size, step in zip(self.shape[1:], self.voxel[1:], strict=True)
        )
        radius = np.hypot(y[:, None], x)
        psf = np.array(
            [np.interp(radius, self.radii, row).reshape(height, fine, width, fine).sum((1, 3)) for row in table]
        )
        return (psf[0] / psf.sum() if self.flat else psf / psf.sum()).astype(np.float32)
