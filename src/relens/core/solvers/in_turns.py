"""The learned step for many planes, a share of them at a time."""

from dataclasses import dataclass

from ..namespace import Array, Namespace
from .base import Inputs
from .reaction_diffusion import Problem, ReactionDiffusion


@dataclass(frozen=True)
class InTurns:
    """Each of its `turns` steps restores the planes at the front of a queue, and puts them at the back.

    That bounds a step's memory and time. The inputs are `each`'s, with a code for every plane.
    """

    each: ReactionDiffusion
    turns: int

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[tuple[()], Problem]:
        return (), self.each.start(xp, inputs)[0]

    def step(self, xp: Namespace, problem: tuple[()], state: Problem) -> Problem:
        share = state.observed.shape[0] // self.turns
        front = Problem(*(part[:share] for part in state))
        done = front._replace(observed=self.each.step(xp, front, front.observed))
        return Problem(*(xp.concatenate([part[share:], last], 0) for part, last in zip(state, done, strict=True)))

    def result(self, xp: Namespace, problem: tuple[()], state: Problem) -> Array:
        return state.observed
