"""Variational Bayes: the kernel's posterior, with the scene marginalised and the noise's precision estimated.

The model is z = h ∗ u + n. Pixel i of n has the precision α·γᵢ, slope i of u the precision λᵢ, and tap j of h the
precision βⱼ; all of these have Gamma priors. The posterior is taken to factorise as q(u)·q(h)·q(α)·q(γ)·q(λ)·q(β), and
each factor is updated in turn from the moments of the others.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.engines import NUMPY
from ..core.kernel_step import central_lags, power, transfer_of
from ..core.operators import Canvas, squared_norm
from ..core.progress import Progress
from .alternation import GRADIENT, bridged
from .posterior import Update
from .pyramid import Level
from .relevance import precision

ROUNDS = 16
SCENE_STEPS = 3
MOST_TAPS = 700  # the faintest taps of a kernel with more stay as they are
LEAST_SLOPE = 0.04  # the scale of λ's prior, at a contrast of 1
LEAST_NOISE = 0.002
DEGREES = 8.0  # Student's ν


class Belief(NamedTuple):
    kernel: np.ndarray
    deviation: np.ndarray  # of each tap
    noise: float  # the standard deviation, in the units of the level's frames


def infer(level: Level, kernel: np.ndarray, update: Update, robust: bool, progress: Progress) -> Belief:
    """Start from this (side, side) kernel, on the level's one frame."""
    side, size = len(kernel), level.frames.shape[1:]
    canvas = Canvas(size, Canvas.around([max(n, side) for n in size], (side, side)).shape, (0, 0))
    shape, roughness = canvas.shape, GRADIENT.power(canvas.shape)
    observed, trust = bridged(NUMPY, level.frames, shape), canvas.adjoint(NUMPY, level.trust)
    taps = _Taps(kernel)
    kernel, variance = kernel.astype(float), np.zeros(len(taps.rows))
    scene = _Scene(observed, roughness)
    noise, doubt = max(level.noise, 0.02) ** 2, np.zeros_like(roughness)
    frame = NUMPY.spectrum(observed, 2)

    for _, share in progress.each(range(ROUNDS)):
        transfer = transfer_of(NUMPY, kernel[None].astype(np.float32), shape)
        passed = power(transfer) + doubt
        for _ in range(SCENE_STEPS):
            scene.update(frame * transfer.conj(), passed, noise)
            predicted = NUMPY.from_spectrum(scene.mean * transfer, shape)
            residual = observed - predicted
            # The expected squared residual: the mean's own, and what the doubts about the scene and the kernel add.
            unexplained = np.mean(passed * scene.variance + doubt * power(scene.mean) / observed.size)
            squared = residual * residual + unexplained
            relevance = trust * precision(squared / noise, DEGREES) if robust else trust
            frame = NUMPY.spectrum(predicted + relevance * residual, 2)
        # `precision` leaves out the factor (ν + 1) / ν.
        noise = max(float(np.sum(relevance * squared) / trust.sum()) * (1 + robust / DEGREES), LEAST_NOISE**2)

        mean = scene.mean.astype(complex)
        second = power(mean) + trust.sum() * scene.variance
        slope = central_lags(NUMPY, second * transfer - mean.conj() * frame, shape, kernel.shape)[0][taps.index] / noise
        curvature = central_lags(NUMPY, second, shape, (2 * side - 1,) * 2)[0][taps.lags] / noise
        values = kernel[taps.index]
        sparsity = 1 / (values**2 + variance + (0.01 * values.max()) ** 2)
        values, covariance = update(values, curvature + np.diag(sparsity), slope + sparsity * values, share)
        kernel[taps.index], variance = values, np.diag(covariance)
        doubt = taps.doubt(covariance, shape)
        share.show("psf", kernel.astype(np.float32))

    deviation = np.zeros_like(kernel)
    deviation[taps.index] = np.sqrt(variance)
    if robust:
        noise *= DEGREES / (DEGREES - 2)  # from Student's scale to its variance
    return Belief(kernel.astype(np.float32), deviation.astype(np.float32), noise**0.5)


class _Taps:
    """The taps that are inferred: those on and round the starting kernel."""

    def __init__(self, kernel: np.ndarray) -> None:
        near = ndimage.gaussian_filter(kernel, 1, mode="constant", truncate=2)
        strongest = np.argsort(near, axis=None)[::-1][: min(np.count_nonzero(near > 0.002 * near.max()), MOST_TAPS)]
        self.rows, self.columns = self.index = np.unravel_index(np.sort(strongest), kernel.shape)
        self.reach = len(kernel) - 1
        self.lags = tuple(np.subtract.outer(place, place) + self.reach for place in self.index)

    def doubt(self, covariance: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The variance of the kernel's spectrum: the transform of the covariance, summed at each lag."""
        side = 2 * self.reach + 1
        summed = np.bincount((self.lags[0] * side + self.lags[1]).ravel(), covariance.ravel(), side * side)
        return np.maximum(transfer_of(NUMPY, summed.reshape(1, side, side), shape).real, 0).astype(np.float32)


class _Scene:
    """q(u) and q(λ). The mean comes from ADMM. The covariance is a circulant, with one precision for all slopes."""

    def __init__(self, observed: np.ndarray, roughness: np.ndarray) -> None:
        self.shape, self.roughness = observed.shape[1:], roughness
        self.common = 30.0
        self.slopes = GRADIENT(NUMPY, observed)
        self.duals = tuple(np.zeros_like(part) for part in self.slopes)
        self.slope_variance = np.float32(1 / self.common)

    def update(self, correlated: np.ndarray, passed: np.ndarray, noise: float) -> None:
        self.variance = noise / (passed + noise * self.common * self.roughness)
        aims = tuple(slope - dual for slope, dual in zip(self.slopes, self.duals, strict=True))
        pull = NUMPY.spectrum(GRADIENT.adjoint(NUMPY, aims), 2)
        self.mean = (correlated / noise + pull * self.common) * self.variance
        found = GRADIENT(NUMPY, NUMPY.from_spectrum(self.mean, self.shape))

        # A slope's variance follows from its own λ and from the precision that the data give every slope.
        from_data = max(1 / float(np.mean(self.variance * self.roughness)) - self.common, 1e-3)
        own = 1 / (squared_norm(NUMPY, found) + self.slope_variance + LEAST_SLOPE**2)
        self.slope_variance = 1 / (own + from_data)
        sums = [slope + dual for slope, dual in zip(found, self.duals, strict=True)]
        kept = self.common / (self.common + own)
        common = (self.common * max(1 / float(self.slope_variance.mean()) - from_data, 1.0)) ** 0.5
        self.slopes = tuple(part * kept for part in sums)
        self.duals = tuple(part * ((1 - kept) * (self.common / common)) for part in sums)
        self.common = common
