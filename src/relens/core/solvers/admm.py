"""Deconvolution with unknown borders by ADMM with a spectral solve."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ..fidelities import Fidelity
from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution, Field, Gradient, squared_norm
from ..potentials import Potential
from .base import Inputs

RELAXATION = 1.8


class Problem(NamedTuple):
    canvas: Canvas
    observed: Array
    data_step: Array
    data_knee: Array
    threshold: Array
    knee: Array
    transfer: Array
    data_filter: Array
    slope_filter: Array


class State(NamedTuple):
    scene: Array
    blurred: Array
    slopes: Field


def weight_on(xp: Namespace, canvas: Canvas, weight: Array) -> Array:
    """A weight that is one number, or else planes of the frame's size, made to fit the canvas."""
    return canvas.extend(xp, weight) if getattr(weight, "shape", ())[1:] == canvas.frame else weight


@dataclass(frozen=True)
class SpectralADMM:
    """Minimises Σ trust·D(Ku, f) + weight·Σφ(|∇u|) + curvature/2·‖Δu‖² (Almeida and Figueiredo 2013).

    u covers a canvas round the frame, where trust is 0. In Douglas-Rachford form, with a ≈ Ku and b ≈ ∇u:

        v = prox_{trust·D/μ}(a),  z = prox_{weight·φ/ρ}(b)
        u = (μKᵀK + ρ∇ᵀ∇ + curvature·Δ²)⁻¹ (μKᵀ(2v − a) + ρ∇ᵀ(2z − b))
        a += γ(Ku − v),  b += γ(∇u − z)

    It converges for any μ, ρ > 0 and 0 < γ < 2 if D and φ are convex. The solve is periodic, but the links that wrap
    round cost nothing, so the prior has reflecting borders. Inputs: `observed`, `psf`, `weight`, `knee`, `data_knee`,
    `data_penalty` (μ), `slope_penalty` (ρ); optionally `curvature`, `trust`, and `guess`, a frame to start from.
    """

    prior: Potential
    fidelity: Fidelity
    gradient: Gradient
    relaxation: float = RELAXATION

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        frame, psf = inputs["observed"], inputs["psf"]
        data_penalty, slope_penalty = inputs["data_penalty"], inputs["slope_penalty"]
        canvas = Canvas.around(frame.shape[1:], psf.shape[1:])
        blur = Convolution.of(xp, psf, canvas.shape)
        roughness = self.gradient.power(canvas.shape)
        stiffness = (inputs.get("curvature", 0.0) * roughness + slope_penalty) * roughness
        inverse = 1 / (data_penalty * blur.power + stiffness)
        trust = canvas.adjoint(xp, xp.ones_like(frame[:1]) * inputs.get("trust", 1.0))
        observed = canvas.extend(xp, frame)
        problem = Problem(
            canvas=canvas,
            observed=observed,
            data_step=trust / data_penalty,
            data_knee=inputs["data_knee"],
            threshold=weight_on(xp, canvas, inputs["weight"]) / slope_penalty,
            knee=inputs["knee"],
            transfer=blur.transfer,
            data_filter=blur.transfer.conj() * (inverse * data_penalty),
            slope_filter=inverse * slope_penalty,
        )
        scene = canvas.extend(xp, inputs["guess"]) if "guess" in inputs else observed
        blurred = blur(xp, scene) if "guess" in inputs else observed
        return problem, State(scene, blurred, replace(self.gradient, periodic=True)(xp, scene))

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        canvas = problem.canvas
        gradient, ndim = replace(self.gradient, periodic=True), len(canvas.shape)
        excess = self.fidelity.excess(xp, state.blurred, problem.observed, problem.data_step, problem.data_knee)
        fitted = state.blurred - excess
        shrunk, pull = shrink_slopes(xp, self.prior, gradient, state.slopes, problem.threshold, problem.knee)
        spectrum = xp.spectrum(fitted - excess, ndim) * problem.data_filter
        spectrum = spectrum + xp.spectrum(pull, ndim) * problem.slope_filter
        scene = xp.from_spectrum(spectrum, canvas.shape)
        blurred = xp.from_spectrum(spectrum * problem.transfer, canvas.shape)
        moves = zip(state.slopes, gradient(xp, scene), shrunk, strict=True)
        return State(
            scene,
            (blurred - fitted) * self.relaxation + state.blurred,
            tuple((new - kept) * self.relaxation + slope for slope, new, kept in moves),
        )

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return problem.canvas(xp, state.scene)


def shrink_slopes(
    xp: Namespace, prior: Potential, gradient: Gradient, slopes: Field, threshold: Array, knee: Array
) -> tuple[list[Array], Array]:
    """The prior's half of a step: z = prox(b), and ∇ᵀ(2z − b). Links that wrap round are not shrunk."""
    inside = gradient.inside(slopes)
    share = prior.shrinkage(xp, squared_norm(xp, inside), threshold, knee)
    removed = [part * share for part in inside]
    shrunk = [slope - part for slope, part in zip(slopes, removed, strict=True)]
    return shrunk, gradient.divergence(xp, tuple(part - kept for part, kept in zip(removed, shrunk, strict=True)))
