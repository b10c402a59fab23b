"""A blur seen in the spectrum, where its singular values are plain to read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import fft

from ..core import checks
from ..core.derivatives import DERIVATIVES
from ..core.engines import NUMPY, NumpyEngine
from ..core.operators import Canvas, Convolution
from ..core.planes import from_planes, to_planes
from ..core.progress import Progress, Report
from ..core.solvers.wiener import Wiener
from ..restore.psf import psf_planes

BORDER_STEPS = 30


def condition_number(psf: Any, shape: Sequence[int]) -> float:
    """The most by which undoing this blur, on a periodic picture of this shape, can enlarge a relative error.

    It is infinite if the blur wipes out a frequency, to the PSF's own float32 precision.
    """
    gains = _gains(psf, shape)
    return float(gains.max() / gains.min()) if gains.min() > 1e-8 * gains.max() else np.inf


def filter_factors(psf: Any, shape: Sequence[int], *, weight: float, order: int = 1, spacing: Any = None) -> np.ndarray:
    """The share of each frequency that survives `deconvolve(prior="sobolev")` with this `weight` and `order`.

    They are α² / (α² + weight·c²), for the blur's singular values α and the stabiliser's c, laid out as by `fftn`.
    """
    checks.positive("weight", weight, or_zero=True)
    checks.choice("order", order, DERIVATIVES)
    power, sizes = _gains(psf, shape) ** 2, checks.relative_spacing(spacing, len(shape))
    half = DERIVATIVES[order](sizes).power(shape)
    columns = np.arange(shape[-1])
    whole = power + weight * half[..., np.minimum(columns, shape[-1] - columns)]
    return np.divide(power, whole, out=np.zeros_like(power), where=whole > 0).astype(np.float32)


def wiener_filter(
    image: Any,
    psf: Any = None,
    *,
    signal: Any,
    noise: Any,
    periodic: bool = False,
    channel_axis: int | None = None,
    progress: Report | None = None,
) -> np.ndarray:
    """The Wiener-Kolmogorov filter: the linear estimate of least mean square error, given the two power spectra.

    It is K̄·S / (|K|²·S + N), applied to the picture less its mean.

    Parameters
    ----------
    image
        A picture with any number of axes.
    psf
        Its blur, if it has one.
    signal, noise
        The power spectra S and N: each a number, or an array of the picture's spatial shape, laid out as by `fftn`.
        A picture's own is `abs(fftn(picture))**2 / picture.size`, and that of white noise is its variance.
    periodic
        Take the picture to wrap round, as the textbook does. Otherwise what lies outside the frame is unknown.
    channel_axis
        The axis that holds colour channels, if there is one.
    progress
        Is called with the fraction done, and may raise `Cancelled`.
    """
    planes = to_planes(np.asarray(image), channel_axis).astype(np.float32)
    shape, space = planes.shape[1:], tuple(range(1, planes.ndim))
    kernels = np.ones((1,) * planes.ndim, np.float32) if psf is None else psf_planes(psf, planes, channel_axis)
    strong, weak = _spectrum("signal", signal, shape), _spectrum("noise", noise, shape)
    ratio = np.clip(np.divide(weak, strong, out=np.full(shape, np.inf), where=strong > 0), 1e-12, 1e12)
    mean = planes.mean(axis=space, keepdims=True, dtype=np.float64).astype(np.float32)
    if periodic:
        _check_fits(kernels, shape)
        blur = Convolution.of(NUMPY, kernels, shape)
        restoring = Convolution(blur.transfer.conj() / (blur.power + _resampled(ratio, shape)))
        return from_planes(restoring(NUMPY, planes - mean) + mean, channel_axis)
    canvas = Canvas.around(shape, kernels.shape[1:])
    penalty = np.clip(0.6 * np.sqrt(np.median(ratio)), 0.01, 1)
    inputs = {"observed": planes - mean, "psf": kernels, "noise_to_signal": _resampled(ratio, canvas.shape)}
    result = NumpyEngine().solve(Wiener(), inputs | {"data_penalty": penalty}, BORDER_STEPS, Progress.of(progress))
    return from_planes(result + mean, channel_axis)


def _gains(psf: Any, shape: Sequence[int]) -> np.ndarray:
    for side in shape:
        checks.count("each side of shape", side)
    checks.fits_in_memory("the spectrum", 40 * float(np.prod(shape, dtype=float)), "use a smaller shape")
    kernels = psf_planes(psf, np.broadcast_to(0, (1, *shape)), None)
    _check_fits(kernels, shape)
    return np.abs(fft.fftn(kernels[0].astype(np.float64), shape))


def _check_fits(kernels: np.ndarray, shape: Sequence[int]) -> None:
    if np.greater(kernels.shape[1:], shape).any():
        raise ValueError(f"psf has shape {kernels.shape[1:]}; a periodic picture of shape {shape} needs a smaller one")


def _spectrum(name: str, power: Any, shape: tuple[int, ...]) -> np.ndarray:
    values = checks.real_array(name, np.atleast_1d(power)).astype(np.float64)
    if values.shape not in ((1,), shape) or values.min() < 0:
        raise ValueError(f"{name} must be a power of 0 or more: one number, or an array of shape {shape}")
    return np.broadcast_to(values, shape)


def _resampled(spectrum: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """A whole spectrum at the nearest frequencies to those of the real transform of this shape."""
    frequencies = (*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]))
    nearest = (np.rint(f * size).astype(int) % size for f, size in zip(frequencies, spectrum.shape, strict=True))
    return spectrum[np.ix_(*nearest)].astype(np.float32)
