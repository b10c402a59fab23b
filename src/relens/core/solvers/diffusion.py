"""Following a diffusion through time, in steps far longer than an explicit scheme allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..namespace import Array, Namespace
from .base import Inputs

Velocity = Callable[[Array], Array]


class Problem(NamedTuple):
    observed: Array
    knee: Array
    step: Array


class Flow(Protocol):
    """The right-hand side of ∂u/∂t = v(u)."""

    @property
    def stiffness(self) -> float:
        """An upper bound on the rate at which any pattern decays."""

    @property
    def reach(self) -> float:
        """How far it looks, beyond a pixel's nearest neighbours."""

    def velocity(self, xp: Namespace, planes: Array, problem: Problem) -> Velocity:
        """v, for one cycle that starts at `planes`: what is costly and changes slowly is worked out once."""


@dataclass(frozen=True)
class FastDiffusion:
    """One step is a cycle of n fast semi-iterative steps (Hafner, Ochs, Weickert, Reißel and Grewenig 2016):

        uₖ₊₁ = αₖ·(uₖ + τ·v(uₖ)) + (1 − αₖ)·uₖ₋₁,  αₖ = (4k + 2)/(2k + 3)

    A cycle covers a time of τ·n(n + 1)/3, and is stable for τ ≤ 2/stiffness. Inputs: `observed`, `knee`, `step` (τ).
    """

    flow: Flow
    length: int

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, Array]:
        return Problem(inputs["observed"], inputs["knee"], inputs["step"]), inputs["observed"]

    def step(self, xp: Namespace, problem: Problem, planes: Array) -> Array:
        velocity, move = self.flow.velocity(xp, planes, problem), None
        for done in range(self.length):
            share = (4 * done + 2) / (2 * done + 3)
            push = velocity(planes) * (problem.step * share)
            move = push if move is None else move * (share - 1) + push
            planes = planes + move
        return planes

    def result(self, xp: Namespace, problem: Problem, planes: Array) -> Array:
        """Diffusion makes no new extremes; its discretisation can make faint ones beside a sharp edge."""
        space = tuple(range(1, planes.ndim))
        low, high = (extreme(problem.observed, axis=space, keepdims=True) for extreme in (xp.min, xp.max))
        return xp.clip(planes, low, high)
