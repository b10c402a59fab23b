"""Deconvolution of a blur that changes over the picture."""

from dataclasses import dataclass
from typing import NamedTuple

from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution, Field, Gradient, squared_norm, total
from ..potentials import Potential
from .base import Inputs


class VaryingBlur(NamedTuple):
    """Σ shareᵢ·(psfᵢ ∗ u) on the frame, with the rest of each pixel's share left sharp (Nagy and O'Leary 1998)."""

    canvas: Canvas
    transfers: tuple[Array, ...]
    shares: tuple[Array, ...]
    sharp: Array

    @staticmethod
    def of(xp: Namespace, psfs: Array, shares: Array) -> "VaryingBlur":
        """`psfs` and `shares` have one plane for each blur."""
        canvas = Canvas.around(shares.shape[1:], psfs.shape[1:])
        each = [slice(index, index + 1) for index in range(psfs.shape[0])]
        transfers = tuple(Convolution.of(xp, psfs[one], canvas.shape).transfer for one in each)
        return VaryingBlur(
            canvas, transfers, tuple(shares[one] for one in each), 1.0 - xp.sum(shares, 0, keepdims=True)
        )

    def __call__(self, xp: Namespace, scene: Array) -> Array:
        canvas, spectrum = self.canvas, xp.spectrum(scene, scene.ndim - 1)
        blurred = (xp.cropped_from_spectrum(spectrum * part, canvas.shape, canvas.region) for part in self.transfers)
        return total(part * share for part, share in zip(blurred, self.shares, strict=True)) + (
            canvas(xp, scene) * self.sharp
        )

    def adjoint(self, xp: Namespace, frame: Array) -> Array:
        spectrum = total(
            xp.padded_spectrum(frame * share, self.canvas.margins) * transfer.conj()
            for share, transfer in zip(self.shares, self.transfers, strict=True)
        )
        return xp.from_spectrum(spectrum, self.canvas.shape) + self.canvas.adjoint(xp, frame * self.sharp)


class Problem(NamedTuple):
    observed: Array
    blur: VaryingBlur
    threshold: Array
    knee: Array


class State(NamedTuple):
    estimate: Array
    ahead: Array
    dual: Field
    pull: Array
    done: Array


@dataclass(frozen=True)
class VaryingDeconvolution:
    """Minimises ½‖Ku − f‖² + weight·Σφ(|∇u|) for a `VaryingBlur` K, by proximal gradient steps with momentum.

    The prior's proximal map takes one dual step of size s, from where the last one ended (Loris and Verhoeven 2011):

        v = ū − Kᵀ(Kū − f)
        p' = r − prox_{(weight/s)·φ}(r),  r = p + ∇(v + s·div p)
        u' = v + s·div p'
        ū = u' + k/(k + 3)·(u' − u)

    The unit step needs ‖K‖² < 4/3: shares that sum to at most 1 and change gently. Inputs: `observed`, `psfs`,
    `shares`, `weight`, `knee`.
    """

    prior: Potential
    gradient: Gradient

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        blur = VaryingBlur.of(xp, inputs["psfs"], inputs["shares"])
        scene = blur.canvas.extend(xp, inputs["observed"])
        zero = xp.zeros_like(scene)
        problem = Problem(inputs["observed"], blur, inputs["weight"] * self.gradient.squared_bound, inputs["knee"])
        return problem, State(scene, scene, (zero,) * len(self.gradient.spacing), zero, 0.0)

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        fitted = state.ahead - problem.blur.adjoint(xp, problem.blur(xp, state.ahead) - problem.observed)
        moved = [dual + slope for dual, slope in zip(state.dual, self.gradient(xp, fitted + state.pull), strict=True)]
        share = self.prior.shrinkage(xp, squared_norm(xp, moved), problem.threshold, problem.knee)
        dual = tuple(part * share for part in moved)
        pull = self.gradient.divergence(xp, dual) * (1 / self.gradient.squared_bound)
        estimate = fitted + pull
        ahead = (estimate - state.estimate) * (state.done / (state.done + 3)) + estimate
        return State(estimate, ahead, dual, pull, state.done + 1)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return problem.blur.canvas(xp, state.estimate)
