"""Denoising under any fidelity by the primal-dual method."""

from dataclasses import dataclass
from typing import NamedTuple

from ..derivatives import zero_field
from ..fidelities import Fidelity
from ..namespace import Array, Namespace
from ..operators import Field, Gradient, squared_norm
from ..potentials import Potential
from .base import Inputs


class Problem(NamedTuple):
    observed: Array
    data_step: Array
    data_knee: Array
    threshold: Array
    knee: Array


class State(NamedTuple):
    estimate: Array
    ahead: Array
    dual: Field


@dataclass(frozen=True)
class PrimalDual:
    """Minimises Σ trust·D(u, f) + weight·Σφ(|∇u|) (Chambolle and Pock 2011).

    With the dual field p in units of its step σ, and τσ‖∇‖² = 1:

        p = r − prox_{(weight/σ)·φ}(r),  r = p + ∇ū
        u' = prox_{τ·trust·D}(u + τσ·div p)
        ū = 2u' − u

    Inputs: `observed`, `weight`, `knee`, `data_knee`, `primal_step` (τ); optionally `trust`, a weight for each pixel,
    and `guess`, where to start.
    """

    prior: Potential
    fidelity: Fidelity
    gradient: Gradient

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        observed, step = inputs["observed"], inputs["primal_step"]
        threshold = inputs["weight"] * step * self.gradient.squared_bound
        problem = Problem(observed, step * inputs.get("trust", 1.0), inputs["data_knee"], threshold, inputs["knee"])
        guess = inputs.get("guess", observed)
        return problem, State(guess, guess, zero_field(xp, self.gradient, observed))

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        moved = [dual + slope for dual, slope in zip(state.dual, self.gradient(xp, state.ahead), strict=True)]
        share = self.prior.shrinkage(xp, squared_norm(xp, moved), problem.threshold, problem.knee)
        dual = tuple(part * share for part in moved)
        smoothed = self.gradient.divergence(xp, dual) * (1 / self.gradient.squared_bound) + state.estimate
        estimate = smoothed - self.fidelity.excess(xp, smoothed, problem.observed, problem.data_step, problem.data_knee)
        return State(estimate, estimate - state.estimate + estimate, dual)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return state.estimate
