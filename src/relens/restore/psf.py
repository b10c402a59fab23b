"""Point spread functions: makers for the usual blurs, and the check of a user's own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from ..core import checks
from ..core.planes import to_planes

LARGEST_SIDE = 2049


def gaussian_psf(sigma: float | Sequence[float], *, ndim: int = 2) -> np.ndarray:
    """A Gaussian blur, integrated over each pixel.

    Parameters
    ----------
    sigma
        The standard deviation in pixels: one for all axes, or one for each.
    ndim
        The number of axes, when `sigma` is one number.
    """
    checks.count("ndim", ndim, most=4)
    psf = np.ones(())
    for width in [sigma] * ndim if np.ndim(sigma) == 0 else sigma:  # type: ignore[union-attr]
        checks.positive("sigma", width)
        reach = _reach("sigma", 4 * width)  # type: ignore[operator]
        psf = np.multiply.outer(psf, np.diff(special.ndtr((np.arange(-reach, reach + 2) - 0.5) / width)))
    return _normalised(psf)


def disc_psf(radius: float) -> np.ndarray:
    """The blur of a round aperture out of focus: each pixel holds the area that it shares with the disc.

    Parameters
    ----------
    radius
        In pixels.
    """
    checks.positive("radius", radius)
    reach = _reach("radius", radius - 0.5)
    edges = np.clip((np.arange(-reach, reach + 2) - 0.5) / radius, -1, 1)
    y, x = np.abs(edges)[:, None], np.abs(edges)

    def under_arc(end: np.ndarray) -> np.ndarray:
        return (end * np.sqrt(1 - end**2) + np.arcsin(end)) / 2

    crossing = np.minimum(x, np.sqrt(1 - y**2))
    from_centre = (crossing * y + under_arc(x) - under_arc(crossing)) * np.outer(np.sign(edges), np.sign(edges))
    return _normalised(np.maximum(np.diff(np.diff(from_centre, axis=0), axis=1), 0))


def motion_psf(length: float, angle: float = 0.0) -> np.ndarray:
    """The blur of steady motion along a line.

    Parameters
    ----------
    length
        In pixels; it need not be whole.
    angle
        In degrees, anticlockwise from the horizontal as the picture is shown.
    """
    checks.positive("length", length, or_zero=True)
    if not math.isfinite(angle):
        raise ValueError(f"angle is {angle!r}; use a finite number of degrees")
    _reach("length", length / 2)
    return path_psf([(0, 0), (-length * math.sin(math.radians(angle)), length * math.cos(math.radians(angle)))])


def path_psf(points: Any) -> np.ndarray:
    """The blur of motion at a steady speed along a path, centred on its centre of mass.

    Parameters
    ----------
    points
        The path's corners as (row, column), in pixels: for instance a line drawn over a streak of light.
    """
    corners = checks.real_array("points", points).astype(float)
    if corners.ndim != 2 or corners.shape[1] != 2:
        raise ValueError(f"points has shape {corners.shape}; give a list of (row, column) pairs")
    _reach("points", np.ptp(corners, axis=0).max() / 2)
    travelled = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))])
    count = 64 + int(32 * travelled[-1])
    moments = (np.arange(count) + 0.5) / count * travelled[-1]
    path = np.stack([np.interp(moments, travelled, corners[:, axis]) for axis in (0, 1)], axis=1)
    path = np.round(path - path.mean(axis=0), 9)
    reach = np.ceil(np.abs(path).max(axis=0)).astype(int)
    corner, fraction = np.divmod(path + reach, 1)
    psf = np.zeros(2 * reach + 2)
    for offset in np.ndindex(2, 2):
        np.add.at(psf, tuple((corner.astype(int) + offset).T), np.where(offset, fraction, 1 - fraction).prod(axis=1))
    return _normalised(psf[:-1, :-1])


def psf_planes(psf: Any, planes: Any, channel_axis: int | None) -> np.ndarray:
    """A user's PSF as float32 (channel or 1, *space), each channel summing to 1, without its empty margin."""
    array = np.asarray(checks.real_array("psf", np.asarray(psf)), float)
    space = planes.ndim - 1
    if channel_axis is not None and array.ndim == planes.ndim:
        kernels = to_planes(array, channel_axis, "psf")
        if len(kernels) not in (1, len(planes)):
            raise ValueError(f"psf has {len(kernels)} channels, and image has {len(planes)}; give one PSF a channel")
    elif array.ndim == space:
        kernels = array[None]
    else:
        raise ValueError(
            f"psf has {array.ndim} axes, and image has {space} spatial ones (shape {planes.shape[1:]}); "
            "give a PSF with as many, or set channel_axis if the picture has colours"
        )
    axes = tuple(range(1, kernels.ndim))
    sums = kernels.sum(axes, keepdims=True)
    if np.any(sums <= 1e-6 * np.abs(kernels).sum(axes, keepdims=True)):
        raise ValueError(f"psf sums to {sums.min():g}; give a blur kernel whose values add up to more than 0")
    for axis, occupied in zip(axes, np.nonzero(kernels)[1:], strict=True):
        centre = kernels.shape[axis] // 2
        # Past the picture's own size, a PSF only brings in light from unknown places, which nearer ones stand for.
        reach = min(np.abs(occupied - centre).max(), max(planes.shape[axis] - 1, 16))
        kernels = kernels.take(range(max(centre - reach, 0), min(centre + reach + 1, kernels.shape[axis])), axis)
    sums = kernels.sum(axes, keepdims=True)
    if np.any(sums <= 0):
        raise ValueError("psf is empty round its centre, shape // 2; centre the blur there")
    return (kernels / sums).astype(np.float32)


def _reach(name: str, extent: float) -> int:
    if 2 * extent + 1 > LARGEST_SIDE:
        raise ValueError(f"{name} gives a PSF {2 * extent:.0f} pixels across; the largest is {LARGEST_SIDE}")
    return max(math.ceil(extent), 0)


def _normalised(psf: np.ndarray) -> np.ndarray:
    return (psf / psf.sum()).astype(np.float32)
