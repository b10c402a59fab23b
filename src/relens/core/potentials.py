"""Potentials φ(t). On t = |∇u| a potential is a prior; on t = |Ku − f| it is a fidelity.

Methods take t², which needs no root, and `knee`: the t at which a potential stops being quadratic, if it has one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from .namespace import Array, Namespace

TINY = 1e-24  # keeps 0/0 away; pictures are scaled to a contrast of 1 before they get here


@dataclass(frozen=True)
class Potential(ABC):
    degree: ClassVar[float]  # scaling t and the knee by a scales φ by a**degree
    convex: ClassVar[bool] = True

    @abstractmethod
    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        """φ(t)."""

    @abstractmethod
    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        """φ'(t) / t."""

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        """The share of a vector of length t that the proximal map of step·φ takes away.

        Without a closed form, it is the fixed point of s = t / (1 + step·φ'(s)/s), approached from s = t.
        """
        kept = 1 / (1 + step * self.diffusivity(xp, squared, knee))
        for _ in range(3):
            kept = 1 / (1 + step * self.diffusivity(xp, squared * kept * kept, knee))
        return 1 - kept


class Quadratic(Potential):
    """t²/2: Tikhonov's prior, and least squares."""

    degree = 2

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return squared / 2

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return 1.0

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        return step / (1 + step)


class Absolute(Potential):
    """t: total variation, and the L1 fidelity."""

    degree = 1

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return xp.sqrt(squared)

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return 1 / xp.sqrt(squared + TINY)

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        return step / xp.sqrt(xp.maximum(squared, step * step + TINY))


class Huber(Potential):
    """t²/(2·knee) up to the knee, then t − knee/2: total variation that leaves gentle slopes smooth."""

    degree = 1

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        bend = xp.maximum(xp.sqrt(squared), knee)
        return squared / (2 * bend) + (bend - knee) / 2

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return 1 / xp.sqrt(xp.maximum(squared, knee * knee + TINY))

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        return step / xp.sqrt(xp.maximum(squared, (step + knee) * (step + knee) + TINY))


class Cauchy(Potential):
    """knee²/2 · log(1 + t²/knee²): large values cost little more than middling ones."""

    degree = 2
    convex = False

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return knee * knee / 2 * xp.log(1 + squared / (knee * knee))

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return knee * knee / (knee * knee + squared)
