"""Denoising by the accelerated dual method."""

from dataclasses import dataclass
from typing import NamedTuple

from ..derivatives import zero_field
from ..namespace import Array, Namespace
from ..operators import Field, Gradient, squared_norm
from ..potentials import Potential
from .base import Inputs


class Problem(NamedTuple):
    observed: Array
    threshold: Array
    knee: Array


class State(NamedTuple):
    dual: Field
    ahead: Field
    estimate: Array
    done: Array


@dataclass(frozen=True)
class AcceleratedDual:
    """Minimises ½‖u − f‖² + weight·Σφ(|∇u|) for a convex φ (Beck and Teboulle 2009).

    With the dual field p in units of the step s, and q its extrapolation:

        u = f + s·div q
        p' = r − prox_{(weight/s)·φ}(r),  r = q + ∇u
        q = p' + (k + 1)/(k + 3)·(p' − p)

    Momentum below 1 is stable up to s = 4/(3‖∇‖²). Inputs: `observed`, `weight`, `knee`.
    """

    prior: Potential
    gradient: Gradient

    @property
    def step_size(self) -> float:
        return 4 / (3 * self.gradient.squared_bound)

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        observed = inputs["observed"]
        zero = zero_field(xp, self.gradient, observed)
        return Problem(observed, inputs["weight"] / self.step_size, inputs["knee"]), State(zero, zero, observed, 0.0)

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        moved = [ahead + slope for ahead, slope in zip(state.ahead, self.gradient(xp, state.estimate), strict=True)]
        share = self.prior.shrinkage(xp, squared_norm(xp, moved), problem.threshold, problem.knee)
        dual = tuple(part * share for part in moved)
        momentum = (state.done + 1) / (state.done + 3)
        ahead = tuple((new - old) * momentum + new for new, old in zip(dual, state.dual, strict=True))
        return State(dual, ahead, self._primal(xp, problem, ahead), state.done + 1)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return self._primal(xp, problem, state.dual)

    def _primal(self, xp: Namespace, problem: Problem, dual: Field) -> Array:
        return self.gradient.divergence(xp, dual) * self.step_size + problem.observed
