"""Deconvolution of a blur that changes over the picture."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution, Field, Gradient, squared_norm, total
from ..potentials import Potential
from ..structure import gaussian
from .base import Inputs


class VaryingBlur(NamedTuple):
    """Σ shareᵢ·(psfᵢ ∗ u) on the frame, with the rest of each pixel's share left sharp (Nagy and O'Leary 1998)."""

    canvas: Canvas
    transfers: tuple[Array, ...]
    shares: tuple[Array, ...]
    sharp: Array

    @staticmethod
    def of(xp: Namespace, psfs: Array, shares: Array) -> "VaryingBlur":
        """`shares` has a plane for each of the `psfs`; or a run of planes, which make several views of one plane."""
        canvas = Canvas.around(shares.shape[1:], psfs.shape[1:])
        blurs, views = range(psfs.shape[0]), shares.shape[0] // psfs.shape[0]
        transfers = tuple(Convolution.of(xp, psfs[at : at + 1], canvas.shape).transfer for at in blurs)
        runs = tuple(shares[at * views : (at + 1) * views] for at in blurs)
        return VaryingBlur(canvas, transfers, runs, 1.0 - total(runs))

    def __call__(self, xp: Namespace, scene: Array) -> Array:
        canvas, spectrum = self.canvas, xp.spectrum(scene, scene.ndim - 1)
        blurred = (xp.cropped_from_spectrum(spectrum * part, canvas.shape, canvas.region) for part in self.transfers)
        return total(part * share for part, share in zip(blurred, self.shares, strict=True)) + (
            canvas(xp, scene) * self.sharp
        )

    def adjoint(self, xp: Namespace, frame: Array) -> Array:
        def gathered(share: Array) -> Array:
            return frame * share if share.shape[0] == 1 else xp.sum(frame * share, 0, keepdims=True)

        spectrum = total(
            xp.padded_spectrum(gathered(share), self.canvas.margins) * transfer.conj()
            for share, transfer in zip(self.shares, self.transfers, strict=True)
        )
        return xp.from_spectrum(spectrum, self.canvas.shape) + self.canvas.adjoint(xp, gathered(self.sharp))


class Problem(NamedTuple):
    observed: Array
    blur: VaryingBlur
    threshold: Array
    knee: Array
    doubts: Any = ()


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
    `shares`, `weight`, `knee`, and optionally the `first` estimate.
    """

    prior: Potential
    gradient: Gradient

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        blur = VaryingBlur.of(xp, inputs["psfs"], inputs["shares"])
        scene = blur.canvas.extend(xp, inputs["first"] if "first" in inputs else inputs["observed"])
        zero = xp.zeros_like(scene)
        problem = Problem(inputs["observed"], blur, inputs["weight"] * self.gradient.squared_bound, inputs["knee"])
        return problem, State(scene, scene, (zero,) * len(self.gradient.spacing), zero, 0.0)

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        pulls = self._influence(xp, problem, problem.blur(xp, state.ahead) - problem.observed)
        fitted = state.ahead - problem.blur.adjoint(xp, pulls)
        moved = [dual + slope for dual, slope in zip(state.dual, self.gradient(xp, fitted + state.pull), strict=True)]
        share = self.prior.shrinkage(xp, squared_norm(xp, moved), problem.threshold, problem.knee)
        dual = tuple(part * share for part in moved)
        pull = self.gradient.divergence(xp, dual) * (1 / self.gradient.squared_bound)
        estimate = fitted + pull
        ahead = (estimate - state.estimate) * (state.done / (state.done + 3)) + estimate
        return State(estimate, ahead, dual, pull, state.done + 1)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return problem.blur.canvas(xp, state.estimate)

    def _influence(self, xp: Namespace, problem: Problem, residual: Array) -> Array:
        return residual


class Doubts(NamedTuple):
    """Each view's trust, what a unit drift along each axis adds to it, and the inverse of the drift's normal matrix."""

    trust: Array
    outlier: Array
    slopes: tuple[Array, Array]
    inverse: tuple[Array, Array, Array]


@dataclass(frozen=True)
class JointDeconvolution(VaryingDeconvolution):
    """One plane from several views of it, each with its own varying blur, which is only roughly known.

    Blur moves edges where the aperture is partly covered, and the more so, the wider it is. So view k may drift by
    leverₖ·δ, for a field δ that each step fits by least squares in a Gaussian `window`. What is then left of the
    residual r pulls with trust·r/(1 + r²/outlier²), the influence of Cauchy's loss.

    Further inputs: `first`; for each view `trust`, which sums to at most 1, and `lever`; `outlier`; and `damping`, the
    squared slope below which no drift is fitted.
    """

    window: float = 2.0

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        problem, state = super().start(xp, inputs)
        views, trust = inputs["observed"], inputs["trust"]
        down, across = ((xp.shift(views, axis, 1) - xp.shift(views, axis, -1)) * inputs["lever"] / 2 for axis in (1, 2))
        first, second = (self._pooled(xp, slope * slope * trust) + inputs["damping"] for slope in (down, across))
        both = self._pooled(xp, down * across * trust)
        determinant = first * second - both * both
        inverse = (second / determinant, -both / determinant, first / determinant)
        return problem._replace(doubts=Doubts(trust, inputs["outlier"], (down, across), inverse)), state

    def _influence(self, xp: Namespace, problem: Problem, residual: Array) -> Array:
        trust, outlier, (down, across), (first, both, second) = problem.doubts
        trusted = residual * trust
        vertical, level = self._pooled(xp, trusted * down), self._pooled(xp, trusted * across)
        residual = residual - down * (first * vertical + both * level) - across * (both * vertical + second * level)
        return residual * trust / (residual * residual * (1 / (outlier * outlier)) + 1)

    def _pooled(self, xp: Namespace, views: Array) -> Array:
        return gaussian(xp, xp.sum(views, 0, keepdims=True), (self.window, self.window))
