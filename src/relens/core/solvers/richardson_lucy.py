"""Richardson-Lucy deconvolution, with momentum and unknown borders."""

from dataclasses import dataclass
from typing import NamedTuple

from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution, Gradient, squared_norm
from .base import Inputs

DARKEST = 1e-6  # of the contrast; the transforms' rounding errors are about this large
LEAST_SEEN = 0.01


class Problem(NamedTuple):
    canvas: Canvas
    blur: Convolution
    counts: Array
    background: Array
    unseen: Array
    inverse_seen: Array
    weight: Array


class State(NamedTuple):
    scene: Array
    ahead: Array
    predicted: Array
    done: Array


@dataclass(frozen=True)
class RichardsonLucy:
    """Maximises the Poisson likelihood of f given Ku + background, for u ≥ 0.

    u covers a canvas round the frame, and M marks the frame (Bertero and Boccacci 2005):

        u' = ū · Kᵀ(M·f / (Kū + background)) / KᵀM
        ū = u' + (k + 1)/(k + 3)·(u' − u), but no less than a fraction of u'

    The momentum follows a fixed schedule, so tiles agree with each other. With a `gradient`, total variation
    regularises each step: u' is divided by 1 − weight·div(∇ū/|∇ū|) (Dey et al. 2006).
    Inputs: `observed`, `psf`, `background`, `weight`; optionally `trust`.
    """

    gradient: Gradient | None = None

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        frame, psf, background = inputs["observed"], inputs["psf"], inputs["background"]
        canvas = Canvas.around(frame.shape[1:], psf.shape[1:])
        blur = Convolution.of(xp, psf, canvas.shape)
        trust = xp.ones_like(frame[:1]) * inputs.get("trust", 1.0)
        seen = blur.adjoint(xp, canvas.adjoint(xp, trust))
        # What the frame hardly sees keeps its value, instead of following the noise of a few pixels.
        unseen = xp.maximum(LEAST_SEEN - seen, 0.0)
        problem = Problem(canvas, blur, frame * trust, background, unseen, 1 / (seen + unseen), inputs["weight"])
        guess = xp.maximum(blur(xp, canvas.extend(xp, frame)) - background, 0.0) + 0.01 * background + 100 * DARKEST
        return problem, State(guess, guess, frame, 0.0)

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        canvas, blur = problem.canvas, problem.blur
        predicted = xp.maximum(canvas(xp, blur(xp, state.ahead)) + problem.background, DARKEST)
        correction = blur.adjoint(xp, canvas.adjoint(xp, problem.counts / predicted))
        scene = xp.maximum((correction + problem.unseen) * problem.inverse_seen * state.ahead, DARKEST)
        if self.gradient is not None:
            scene = scene / (1 - problem.weight * _curvature(xp, self.gradient, state.ahead))
        momentum = (state.done + 1) / (state.done + 3)
        ahead = xp.maximum((scene - state.scene) * momentum + scene, scene * 0.3)
        return State(scene, ahead, predicted, state.done + 1)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return problem.canvas(xp, state.scene)


def _curvature(xp: Namespace, gradient: Gradient, scene: Array) -> Array:
    slopes = gradient(xp, scene)
    # Rounding |∇u| off at a share of u keeps the explicit step stable in flat, bright areas.
    inverse = 1 / xp.sqrt(squared_norm(xp, slopes) + 0.01 * scene * scene)
    return gradient.divergence(xp, tuple(slope * inverse for slope in slopes))
