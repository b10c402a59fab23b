"""A path that is continuous in time: smooth, but for a few bounces."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

KNOTS = 8  # a frame
LEAST_BOUNCE = 0.3  # the change of velocity that counts as a bounce, as a share of the speed


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Places (row + i·column) at even times from `start`, joined by straight lines. Time is in frames."""

    start: float
    knots: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return self.start + np.arange(len(self.knots)) / KNOTS

    def __call__(self, times: np.ndarray) -> np.ndarray:
        before, share = self._locate(times)
        return self.knots[before] * (1 - share) + self.knots[before + 1] * share

    def basis(self, times: np.ndarray) -> np.ndarray:
        """The (knot, time) weights by which the knots make the places at these times."""
        before, share = self._locate(times)
        weights, columns = np.zeros((len(self.knots), len(times))), np.arange(len(times))
        weights[before, columns], weights[before + 1, columns] = 1 - share, share
        return weights

    def _locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = (np.asarray(times) - self.start) * KNOTS
        before = np.clip(np.floor(steps).astype(int), 0, len(self.knots) - 2)
        return before, steps - before


class MotionPrior:
    """Acceleration is a random walk, plus sparse kicks whose variances are learned by reweighting.

    With second differences a = s + k, where Δs has variance jerk² and kᵢ has variance γᵢ, the third differences
    have the covariance jerk²·I + Δ·diag(γ)·Δᵀ. Setting γᵢ = |kᵢ|² draws a bounce into one or two knots.
    """

    def __init__(self, count: int, speed: float, jerk: float) -> None:
        """`speed` is in pixels a frame, and `jerk` in pixels a frame³."""
        self.speed, self.jerk = speed, jerk / KNOTS**2.5
        self.third = np.diff(np.eye(count), 3, axis=0)
        self.first = np.diff(np.eye(count - 2), axis=0)
        self.kicks = np.full(count - 2, 0.3 * speed / KNOTS, complex)

    def precision(self) -> np.ndarray:
        """For one coordinate of the knots."""
        variances = np.abs(self.kicks) ** 2 / 2
        bands = np.stack([self.jerk**2 + variances[1:] + variances[:-1], -variances[1:]])
        self._whitened = linalg.solveh_banded(bands, self.third, lower=True)
        return self.third.T @ self._whitened

    def update(self, knots: np.ndarray) -> None:
        self.kicks = np.abs(self.kicks) ** 2 / 2 * (self.first.T @ (self._whitened @ knots))

    def loosen(self) -> None:
        """Let each kick move to a neighbouring knot."""
        self.kicks = np.convolve(np.abs(self.kicks), [0.15, 0.8, 0.15], "same").astype(complex)


def find_bounces(trajectory: Trajectory, radius: float) -> np.ndarray:
    """The times at which the velocity jumps."""
    velocities = np.diff(trajectory.knots) * KNOTS
    kicks = np.diff(velocities)
    padded = np.pad(kicks, 4)
    steady = (padded[:-8] + padded[8:]) / 2
    jumps = np.abs(np.convolve(kicks, np.ones(3), "same")) - 3 * np.abs(steady)
    before, after = np.pad(velocities, 1, "edge")[:-3], np.pad(velocities, 1, "edge")[3:]
    onward = (np.abs(np.angle(after * before.conj())) < 0.35) & (np.abs(after) < 1.8 * np.abs(before))
    found = np.flatnonzero((jumps > LEAST_BOUNCE * np.abs([before, after]).max(axis=0).clip(radius)) & ~onward)
    runs = np.split(found, np.flatnonzero(np.diff(found) > 2) + 1) if len(found) else []
    return np.array([np.average(trajectory.times[run + 1], weights=np.abs(kicks[run]) + 1e-9) for run in runs])
