"""Deconvolution with the learned prior, by half-quadratic splitting."""

from dataclasses import dataclass
from typing import NamedTuple

from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution
from .admm import RELAXATION, SpectralADMM
from .base import Inputs
from .reaction_diffusion import denoised

DATA_STEPS = 3
COOLING = 0.6


class Problem(NamedTuple):
    canvas: Canvas
    observed: Array
    trust: Array
    transfer: Array
    power: Array
    tilt: Array
    bending: Array
    opening: Array
    opening_share: Array
    data_knee: Array
    data_stiffness: Array
    coupling: Array
    last_level: Array


class State(NamedTuple):
    scene: Array
    blurred: Array
    level: Array


@dataclass(frozen=True)
class PlugAndPlay:
    """Alternates between the learned denoiser and the data, at a falling noise level s (Zhang et al. 2021):

        z = denoised(u, s)
        u = argmin Σ trust·D(Ku, f) + coupling/(2s²)·‖T(u − z)‖² + bending/2·‖Δu‖²
        s ← last_level·(s/last_level)^0.6

    The filter T trusts z more at low frequencies, where the errors of a real PSF lie. The first u is `opening`'s
    result: the scene beyond the frame takes many steps to form, and those are cheap. Each later u is found by a few
    steps of the same splitting. The last is denoised once more, at half the level, and blended with the first.

    Inputs: those of `opening`, and `coupling`, `bending`, `first_level`, `last_level`, `opening_share` and
    `data_stiffness`.
    """

    opening: SpectralADMM
    opening_steps: int

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        first, state = self.opening.start(xp, inputs)
        for _ in range(self.opening_steps):
            state = self.opening.step(xp, first, state)
        blur, roughness = Convolution(first.transfer), self.opening.gradient.power(first.canvas.shape)
        problem = Problem(
            canvas=first.canvas,
            observed=first.observed,
            trust=first.data_step * inputs["data_penalty"],
            transfer=blur.transfer,
            power=blur.power,
            tilt=0.5 + 0.6 / (roughness + 0.01),
            bending=inputs["bending"] * roughness**2,
            opening=state.scene,
            opening_share=inputs["opening_share"],
            **{name: inputs[name] for name in ("data_knee", "data_stiffness", "coupling", "last_level")},
        )
        return problem, State(state.scene, blur(xp, state.scene), inputs["first_level"])

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        shape, blurred = problem.canvas.shape, state.blurred
        pull = problem.coupling / (state.level * state.level)
        penalty = xp.minimum(0.6 * xp.sqrt(pull * problem.data_stiffness), problem.data_stiffness)
        pull = pull * problem.tilt
        inverse, data_step = 1 / (problem.power * penalty + problem.bending + pull), problem.trust / penalty
        anchor = xp.spectrum(denoised(xp, state.scene, state.level), 2) * (inverse * pull)
        data_filter = problem.transfer.conj() * (inverse * penalty)
        for _ in range(DATA_STEPS):
            excess = self.opening.fidelity.excess(xp, blurred, problem.observed, data_step, problem.data_knee)
            spectrum = xp.spectrum(blurred - 2 * excess, 2) * data_filter + anchor
            blurred = (xp.from_spectrum(spectrum * problem.transfer, shape) - blurred + excess) * RELAXATION + blurred
        level = xp.exp(xp.log(state.level / problem.last_level) * COOLING) * problem.last_level
        return State(xp.from_spectrum(spectrum, shape), blurred, level)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        scene = denoised(xp, state.scene, state.level * 0.5)
        return problem.canvas(xp, scene + (problem.opening - scene) * problem.opening_share)
