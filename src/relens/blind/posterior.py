"""The Gaussian posterior of a kernel's taps, given its precision matrix: in closed form, or by stochastic gradients."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from ..core.progress import SILENT, Progress

SAMPLES = 16
DESCENT_STEPS = 40
MEAN_RATE = 0.5  # of a tap's own standard deviation
SPREAD_RATE = 0.05


class Gaussian(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray


class Update(Protocol):
    def __call__(self, mean: np.ndarray, precision: np.ndarray, slope: np.ndarray, progress: Progress) -> Gaussian:
        """The Gaussian nearest, by KL divergence, to exp(−½·dᵀ·precision·d − slopeᵀ·d), where d = taps − `mean`.

        Its mean is non-negative, and keeps the sum of `mean`.
        """


@dataclass(frozen=True)
class ClosedForm:
    """Conjugacy makes the mean the solution of a linear system."""

    full: bool

    def __call__(
        self, mean: np.ndarray, precision: np.ndarray, slope: np.ndarray, progress: Progress = SILENT
    ) -> Gaussian:
        target = precision @ mean - slope
        free, taps = (mean > 0) | (slope < 0), mean
        for _, _ in progress.each(range(12)):  # an active set, with a multiplier for the sum
            sides = np.stack([target[free], np.ones(free.sum())], axis=1)
            best, along = linalg.cho_solve(linalg.cho_factor(precision[np.ix_(free, free)]), sides).T
            multiplier = (best.sum() - mean.sum()) / along.sum()
            taps = np.zeros_like(mean)
            taps[free] = best - multiplier * along
            wanted = np.where(free, taps > 0, precision @ taps - target + multiplier < 0)
            if np.array_equal(wanted, free):
                break
            free = wanted
        covariance = linalg.inv(precision) if self.full else np.diag(1 / np.diag(precision))
        return Gaussian(_onto_simplex(taps, mean.sum()), covariance)


@dataclass
class StochasticGradients:
    """Adam climbs the evidence lower bound, with taps drawn as mean + L·ε for standard normal ε.

    L = diag(exp(log_scale))·(I + mixing), with `mixing` strictly lower triangular, so the entropy is Σ log_scale.
    L carries over from call to call.
    """

    full: bool
    rng: np.random.Generator
    steps: int = DESCENT_STEPS
    factor: list[np.ndarray] = field(default_factory=list)

    def __call__(
        self, mean: np.ndarray, precision: np.ndarray, slope: np.ndarray, progress: Progress = SILENT
    ) -> Gaussian:
        count, unit = len(mean), np.diag(precision) ** -0.5
        self.factor = self.factor or [np.log(unit), np.zeros((count, count if self.full else 0))]
        log_scale, mixing = self.factor
        taps = mean.copy()
        climbers = [_Adam(MEAN_RATE * unit), _Adam(SPREAD_RATE), _Adam(SPREAD_RATE / count**0.5)]
        for step, _ in progress.each(range(self.steps)):
            noise = self.rng.standard_normal((count, SAMPLES))
            scale = np.exp(log_scale)[:, None]
            offsets = scale * (noise + mixing @ noise if self.full else noise)
            # Each draw comes with its mirror image, which cancels the noise in the mean's gradient.
            pulls, drift = precision @ offsets, precision @ (taps - mean) + slope
            pace = 1 - step / self.steps
            taps = _onto_simplex(taps - pace * climbers[0](drift - drift[taps > 0].mean()), mean.sum())
            log_scale -= pace * climbers[1]((pulls * offsets).mean(axis=1) - 1)
            if self.full:
                mixing -= pace * climbers[2](np.tril((scale * pulls) @ noise.T, -1) / SAMPLES)
        root = np.exp(log_scale)[:, None] * (np.eye(count) + (mixing if self.full else 0))
        return Gaussian(taps, root @ root.T)


class _Adam:
    """Turns a series of gradients into steps (Kingma and Ba 2015)."""

    def __init__(self, rate: float | np.ndarray) -> None:
        self.rate, self.count = rate, 0
        self.first = self.second = np.zeros(())

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        self.count += 1
        self.first = 0.9 * self.first + 0.1 * gradient
        self.second = 0.99 * self.second + 0.01 * gradient * gradient
        size = np.sqrt(self.second / (1 - 0.99**self.count))
        return self.rate / (1 - 0.9**self.count) * self.first / (size + 1e-30)


def _onto_simplex(taps: np.ndarray, total: float) -> np.ndarray:
    positive = np.maximum(taps, 0)
    return positive * (total / positive.sum())
