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
    smooth: ClassVar[bool] = True  # its diffusivity is finite at t = 0, and largest there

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
    smooth = False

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


class Welsch(Potential):
    """knee²/2 · (1 − exp(−t²/knee²)): all large values cost the same."""

    degree = 2
    convex = False

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return knee * knee / 2 * (1 - self.diffusivity(xp, squared, knee))

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return xp.exp(xp.maximum(squared * (-1 / (knee * knee)), -30.0))  # subnormal numbers are very slow


class GemanMcClure(Potential):
    """t²/2 · knee²/(knee² + t²): bounded like Welsch's, but it lets go more gently."""

    degree = 2
    convex = False

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return squared / 2 * (knee * knee / (knee * knee + squared))

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        root = knee * knee / (knee * knee + squared)
        return root * root


class RoundedAbsolute(Potential):
    """A convex potential whose slope rises, ever more slowly, from 0 to 1."""

    degree = 1

    @abstractmethod
    def curvature(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        """φ''(t)."""

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        """Newton's method on s + step·φ'(s) = t. Huber's answer lies below the root, so it cannot overshoot."""
        length = xp.sqrt(squared + TINY)
        kept = xp.maximum(length - step, length * (knee / (knee + step)))
        for _ in range(3):
            square = kept * kept
            short = length - kept * (1 + step * self.diffusivity(xp, square, knee))
            kept = kept + short / (1 + step * self.curvature(xp, square, knee))
        return 1 - kept / length


class Green(RoundedAbsolute):
    """knee · log cosh(t/knee): total variation with a smooth floor."""

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        length = xp.sqrt(squared)
        return length + knee * xp.log((1 + xp.exp(length * (-2 / knee))) / 2)

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        length = xp.sqrt(squared + TINY)
        return xp.tanh(length / knee) / length

    def curvature(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        slope = xp.tanh(xp.sqrt(squared) / knee)
        return (1 - slope * slope) / knee


class Charbonnier(RoundedAbsolute):
    """√(knee² + t²) − knee: the L1-L2 norm."""

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return squared / (xp.sqrt(squared + knee * knee) + knee)

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return 1 / xp.sqrt(squared + knee * knee)

    def curvature(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        diffusivity = self.diffusivity(xp, squared, knee)
        return diffusivity * diffusivity * diffusivity * (knee * knee)


class Power(Potential):
    """t^p / p for p below 1: the heavy tail that the slopes of photographs have."""

    exponent: ClassVar[float] = 0.8
    degree = exponent
    convex = False
    smooth = False

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return squared ** (self.exponent / 2) / self.exponent

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return (squared + TINY) ** (self.exponent / 2 - 1)

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        """The map jumps from 0 to `least`. Beyond that, s = t − step·s^(p−1) is a contraction (Zuo et al. 2013)."""
        p = self.exponent
        least = (2 * (1 - p) / p * step + TINY) ** (1 / (2 - p))
        jump = least * ((2 - p) / (2 - 2 * p))
        kept = length = xp.maximum(xp.sqrt(squared), jump)
        for _ in range(3):
            kept = length - step * kept ** (p - 1)
        return xp.where(squared > jump * jump, 1 - kept / length, xp.ones_like(squared))


class Count(Potential):
    """1 wherever t is not 0: the L0 norm, which counts edges."""

    degree = 0
    convex = False
    smooth = False

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return xp.sign(squared)

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        """That of the parabola which costs as much at t, since φ' itself is 0."""
        return 2 / (squared + TINY)

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        return xp.maximum(xp.sign(2 * step - squared), 0.0)


class WeakMembrane(Potential):
    """min(t, knee)²/2: a membrane that tears where it is stretched past the knee."""

    degree = 2
    convex = False

    def value(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return xp.minimum(squared, knee * knee) / 2

    def diffusivity(self, xp: Namespace, squared: Array, knee: Array) -> Array:
        return xp.maximum(xp.sign(knee * knee - squared), 0.0)

    def shrinkage(self, xp: Namespace, squared: Array, step: Array, knee: Array) -> Array:
        return self.diffusivity(xp, squared / (1 + step), knee) * (step / (1 + step))
