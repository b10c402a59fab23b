"""The Wiener filter, with unknown borders."""

from dataclasses import dataclass
from typing import NamedTuple

from ..fidelities import LEAST_SQUARES
from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution
from .admm import RELAXATION
from .base import Inputs


class Problem(NamedTuple):
    canvas: Canvas
    observed: Array
    data_step: Array
    restoring: Array
    reblurring: Array


@dataclass(frozen=True)
class Wiener:
    """Minimises ½Σ trust·(Ku − f)² + ½Σ r(ω)|û(ω)|², where r is the noise's power spectrum over the signal's.

    On a periodic frame the answer is û = K̄f̂ / (|K|² + r). The steps are those of `SpectralADMM` for the data term
    alone, and serve only to infer the unseen margin. Inputs: `observed`, `psf`, `data_penalty`, and `noise_to_signal`,
    a real spectrum on the frame's `Canvas`; optionally `trust`.
    """

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, Array]:
        frame, psf, penalty = inputs["observed"], inputs["psf"], inputs["data_penalty"]
        canvas = Canvas.around(frame.shape[1:], psf.shape[1:])
        blur = Convolution.of(xp, psf, canvas.shape)
        inverse = 1 / (blur.power + inputs["noise_to_signal"] / penalty)
        trust = canvas.adjoint(xp, xp.ones_like(frame[:1]) * inputs.get("trust", 1.0))
        observed = canvas.extend(xp, frame)
        restoring = blur.transfer.conj() * inverse
        return Problem(canvas, observed, trust / penalty, restoring, blur.power * inverse), observed

    def step(self, xp: Namespace, problem: Problem, blurred: Array) -> Array:
        excess = LEAST_SQUARES.excess(xp, blurred, problem.observed, problem.data_step, 0.0)
        fitted = blurred - excess
        return (Convolution(problem.reblurring)(xp, fitted - excess) - fitted) * RELAXATION + blurred

    def result(self, xp: Namespace, problem: Problem, blurred: Array) -> Array:
        excess = LEAST_SQUARES.excess(xp, blurred, problem.observed, problem.data_step, 0.0)
        return problem.canvas(xp, Convolution(problem.restoring)(xp, blurred - 2 * excess))
