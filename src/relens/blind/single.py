"""Sharpening one picture whose blur is not known."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from ..core import checks
from ..core.engines import EngineName, check_engine
from ..core.noise import NoiseModel
from ..core.planes import from_planes, to_planes
from ..core.progress import Progress, Report
from ..restore.choices import PriorName
from .capture import Capture, checked_side
from .estimate import Covariance, Method, check_gamma, find_blur, posterior_update
from .finish import finish
from .kernels import bounds

WORKING_COPIES = 8  # of the picture, in float32


@dataclass(frozen=True)
class BlindResult:
    """
    Attributes
    ----------
    image
        The sharp picture: float32, in the input's units.
    psf
        The blur of the light, as a convolution kernel. For a sharp picture it has a single 1.
    relevance
        For each pixel, from 0 (it breaks the model, and was ignored) to 1. `deconvolve` takes it as `trust`.
    psf_deviation
        The posterior standard deviation of each of the kernel's values. None for the method "map".
    sigma
        The noise's standard deviation.
    gamma
        The exponent that was taken to turn the picture's values into light.
    """

    image: np.ndarray
    psf: np.ndarray
    relevance: np.ndarray
    psf_deviation: np.ndarray | None
    sigma: float
    gamma: float

    @property
    def summary(self) -> str:
        if self.psf.max() == 1:
            return "The picture is sharp, and was left as it is."
        rows, columns = np.ptp(bounds(self.psf[None], 0.01), axis=0) + 1
        ignored = np.mean(self.relevance < 0.5)
        return f"The blur is {columns}×{rows} pixels at a gamma of {self.gamma:g}; {ignored:.1%} of pixels are ignored."


def blind_deconvolve(
    image: Any,
    *,
    psf_size: int | None = None,
    strength: float = 1.0,
    method: Method = "map",
    prior: PriorName | None = None,
    gamma: float | None = None,
    robust: bool = True,
    covariance: Covariance = "diagonal",
    seed: int = 0,
    sigma: float | NoiseModel | None = None,
    channel_axis: int | None = None,
    engine: EngineName = "auto",
    progress: Report | None = None,
) -> BlindResult:
    """Find a picture's blur from the picture alone, and undo it.

    The blur is taken to be the same all over the picture. A sharp picture comes back as it is.

    Parameters
    ----------
    image
        A grey or colour picture.
    psf_size
        The kernel's side in pixels, made odd: somewhat more than the blur's length. Left out, it is found.
    strength
        Multiplies the automatic weight of the last step: more is smoother and rings less, less is sharper.
    method
        "map" alternates between the picture and the kernel, and is the quickest. "vb" goes on from there by
        variational Bayes, and gives the kernel's uncertainty. "elbo" fits that model by stochastic gradients.
    prior
        What a sharp picture is like, in the last step. Left out, it is that of `deconvolve`. "learned" is slower, and
        keeps more texture.
    gamma
        The exponent that turns the picture's values into light: 1 for linear values, 2.2 for most JPEGs. Left out, it
        is the likelier of these for 8-bit pictures and 16-bit colour, and 1 for all others.
    robust
        Discount stray pixels, clipped lights and whatever else one blur cannot explain.
    covariance
        For "vb" and "elbo": whether the kernel's values are taken as independent ("diagonal"), or not.
    seed
        For "elbo": the seed of its random draws.
    sigma
        The noise's standard deviation in the picture's units, or a noise model. Left out, it is estimated.
    channel_axis
        The axis that holds colour channels, if there is one.
    engine
        What runs the last step. "auto" takes JAX, if it is installed, when the job repays the compilation.
    progress
        Is called with the fraction done, and may raise `Cancelled`.

    Examples
    --------
    >>> from scipy.ndimage import convolve
    >>> from relens import motion_psf
    >>> sharp = np.kron(np.random.default_rng(0).random((8, 8)), np.ones((12, 12)))
    >>> blurred = convolve(sharp, motion_psf(9, 30))
    >>> bool(np.abs(blind_deconvolve(blurred).image - sharp).mean() < np.abs(blurred - sharp).mean() / 2)
    True
    """
    planes = to_planes(image, channel_axis)
    side = checked_side("image", planes.shape[1:], psf_size)
    check_last_step(planes, strength, prior, gamma, engine)
    update = posterior_update(method, covariance, seed)
    report = Progress.of(progress)
    report(0)
    capture = Capture.of(planes, sigma, robust)
    share = 1 / (1.3 + planes.size / 3e6)  # the estimate's cost does not grow with the picture
    blur = find_blur(capture, side, psf_size is not None, gamma, update, report.part(0, share))
    if sigma is None:
        capture = replace(capture, noise=blur.noise)
    if blur.psf.max() == 1:
        sharp, relevance = np.array(capture.planes, np.float32), np.ones(planes.shape[1:], np.float32)
    else:
        sharp, relevance = finish(
            capture, blur.psf, blur.tone, engine, report.part(share, 1), strength=strength, prior=prior
        )
    report(1)
    return BlindResult(
        from_planes(sharp, channel_axis), blur.psf, relevance, blur.deviation, capture.noise, blur.tone.gamma
    )


def check_last_step(planes: Any, strength: float, prior: str | None, gamma: float | None, engine: EngineName) -> None:
    """Refuse now what `deconvolve` would only refuse after the estimate."""
    checks.positive("strength", strength, or_zero=True)
    checks.choice("prior", prior, (None, *get_args(PriorName)))
    check_gamma(gamma)
    check_engine(engine)
    checks.fits_in_memory("deblurring", 4 * WORKING_COPIES * planes.size, "crop the picture")
