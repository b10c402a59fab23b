"""One picture's blur, by any of the three methods."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from ..core import checks
from ..core.noise import NoiseModel
from ..core.planes import level_and_contrast, to_planes
from ..core.progress import Progress, Report
from ..restore.psf import psf_planes
from .capture import Capture, check_detail, checked_side
from .evidence import surprise
from .kernels import centred, no_blur, resized, unit_sum
from .posterior import ClosedForm, StochasticGradients, Update
from .pyramid import Pyramid
from .search import search, verdict
from .tone import USUAL_GAMMA, Tone, may_be_encoded
from .variational import infer

Method = Literal["map", "vb", "elbo"]
Covariance = Literal["diagonal", "full"]

GAMMA_DOUBT = 0.15  # a kernel found on encoded values suits them better by up to this much, whatever the truth


@dataclass(frozen=True)
class Blur:
    psf: np.ndarray
    tone: Tone
    noise: float
    deviation: np.ndarray | None = None


def estimate_psf(
    image: Any,
    *,
    psf_size: int | None = None,
    start: Any = None,
    gamma: float | None = None,
    robust: bool = True,
    sigma: float | NoiseModel | None = None,
    channel_axis: int | None = None,
    progress: Report | None = None,
) -> np.ndarray:
    """Find a picture's blur, as `blind_deconvolve` does, without restoring the picture.

    Parameters
    ----------
    image
        A grey or colour picture.
    psf_size
        The kernel's side in pixels, made odd. Left out, it is found, or is that of `start`.
    start
        A kernel to refine, such as a neighbouring patch's. That is quicker, and the kernel is not centred anew.
    gamma
        The exponent that turns the picture's values into light. Left out, it is found, or is 1 with `start`.
    robust
        Discount stray pixels, clipped lights and whatever else one blur cannot explain.
    sigma
        The noise's standard deviation in the picture's units, or a noise model. Left out, it is estimated.
    channel_axis
        The axis that holds colour channels, if there is one.
    progress
        Is called with the fraction done, and may raise `Cancelled`.

    Returns
    -------
    A float32 convolution kernel: square, non-negative, and of sum 1.
    """
    planes = to_planes(image, channel_axis)
    side = checked_side("image", planes.shape[1:], psf_size)
    check_gamma(gamma)
    if start is None:
        capture = Capture.of(planes, sigma, robust)
        return find_blur(capture, side, psf_size is not None, gamma, None, Progress.of(progress)).psf
    given = np.maximum(psf_planes(start, planes[:1], None), 0)
    if psf_size is None:
        side = checked_side("image", planes.shape[1:], max(*np.shape(start), 3))
    whole = max(*given.shape[1:], side) | 1
    given = np.pad(given, [(0, 0), *((whole // 2 - n // 2, whole // 2 - (n - 1) // 2) for n in given.shape[1:])])
    pyramid = Capture.of(planes, sigma, robust).pyramid(Tone.of(planes, gamma or 1.0))
    check_detail("image", pyramid.frames[0])
    return pyramid.refine(0, unit_sum(resized(given, side)), Progress.of(progress))[0]


def check_gamma(gamma: float | None) -> None:
    checks.positive("gamma", gamma)
    if gamma is not None and not 0.25 <= gamma <= 4:
        raise ValueError(f"gamma is {gamma!r}; use 0.25 to 4: 1 for linear values, {USUAL_GAMMA} for a camera's JPEG")


def posterior_update(method: Method, covariance: Covariance, seed: int) -> Update | None:
    checks.choice("method", method, get_args(Method))
    checks.choice("covariance", covariance, get_args(Covariance))
    checks.count("seed", seed, least=0, most=2**63 - 1)
    full = covariance == "full"
    if method == "map":
        return None
    return ClosedForm(full) if method == "vb" else StochasticGradients(full, np.random.default_rng(seed))


def find_blur(
    capture: Capture, side: int, fixed: bool, gamma: float | None, update: Update | None, progress: Progress
) -> Blur:
    """The kernel is at most `side` across, or exactly that if `fixed`. An `update` asks for its posterior."""
    tone = Tone.of(capture.planes, gamma or 1.0)
    pyramid = capture.pyramid(tone)
    check_detail("image", capture.clean.mean(axis=0))
    first = progress.part(0, 1 if update is None else 0.5)
    kernels = verdict(pyramid, search(pyramid, side, first.part(0, 0.7)), side, first.part(0.7, 0.75))
    if gamma is None and kernels.size > 1 and may_be_encoded(capture.planes):
        tone, pyramid, kernels = _likelier_tone(capture, pyramid, kernels, first.part(0.75, 1))
    sharp, kernels = kernels.size == 1, centred(kernels, 0, side if fixed else None)
    blur = Blur(kernels[0], tone, capture.noise, None if update is None else np.zeros_like(kernels[0]))
    if update is not None and not sharp:
        level = pyramid.level(0, kernels.shape[1])
        belief = infer(level, kernels[0], update, capture.robust, progress.part(0.5, 1))
        contrast = level.contrast * level_and_contrast(tone.decode(capture.clean).mean(axis=0, keepdims=True))[1]
        noise = belief.noise * contrast * len(capture.clean) ** 0.5 / tone.slope(level_and_contrast(capture.clean)[0])
        blur = Blur(belief.kernel, tone, float(noise), belief.deviation)
    progress.show("psf", blur.psf)
    progress(1)
    return blur


def _likelier_tone(
    capture: Capture, plain: Pyramid, kernels: np.ndarray, progress: Progress
) -> tuple[Tone, Pyramid, np.ndarray]:
    """Linear values, or gamma-encoded ones: whichever a blur explains better."""
    side, tone = kernels.shape[1], Tone.of(capture.planes, USUAL_GAMMA)
    decoded = capture.pyramid(tone)

    def gain(pyramid: Pyramid, kernel: np.ndarray) -> float:
        level = pyramid.level(0, side)
        return surprise(level, no_blur(1, 1)[0], side) - surprise(level, kernel, side)

    to_beat = gain(plain, kernels[0])
    if gain(decoded, kernels[0]) > to_beat - GAMMA_DOUBT:
        # On encoded values the first search may have gone astray, so the light also gets a fresh start.
        rivals = [decoded.refine(0, kernels, progress.part(0, 0.3)), decoded.start(side, 0, progress.part(0.3, 1))]
        gains = [gain(decoded, rival[0]) for rival in rivals]
        if max(gains) > to_beat:
            return tone, decoded, rivals[np.argmax(gains)]
    return Tone(), plain, kernels
