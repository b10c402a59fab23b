"""Deblurring and matting at once: an object's appearance and mask, from frames whose blurs are known."""

from dataclasses import dataclass
from typing import NamedTuple

from ..core.namespace import Array, Namespace
from ..core.operators import Field, Gradient, squared_norm, total
from ..core.potentials import Absolute, Huber
from ..core.solvers.base import Inputs

DATA_PENALTY = 0.3
RELAXATION = 1.7
GRADIENT = Gradient((1.0, 1.0), periodic=True)


class Problem(NamedTuple):
    change: Array
    contrast: Array
    contrast_power: Array
    trust: Array
    knee: Array
    transfer: Array
    data_filter: Array
    prior_filter: Array
    threshold: Array
    kept: Array
    hardening: Array
    ceiling: Array
    low: Array
    high: Array


class State(NamedTuple):
    blurred: Array
    slopes: Field
    planes: Array
    stiffness: Array


@dataclass(frozen=True)
class Matting:
    """Solves z = (1 − h∗m)·b + h∗f for f and m, over several frames (after Kotera et al. 2019).

    With f = g + c·m for the object's mean colour c, the unknowns x = (g, m) hardly mimic each other. It minimises

        Σ trust·knee·Huber(|h∗g + (h∗m)·(c − b) − (z − b)|) + weight·Σ|∇x| + plainness/2·‖g‖² + hardness·Σ m·(1 − m)

    with 0 ≤ m ≤ ceiling and low·m ≤ g ≤ high·m: an L1 data term, rounded below the noise. This is ADMM in
    Douglas-Rachford form on the copies h∗x, ∇x and x, with one spectral solve. The data term's weights lag by a step.

    Inputs, frame axis first: `change` (z − b), `contrast` (c − b), `trust` and `blur` (h, whose origin is the first
    cell). Then `guess` (x), `ceiling`, `low`, `high`, `knee`, `weight`, `plainness`, `hardness` and `penalty`.
    """

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        guess, penalty, contrast = inputs["guess"], inputs["penalty"], inputs["contrast"]
        shape, transfer = guess.shape[1:], xp.spectrum(inputs["blur"], 2)
        power = xp.sum(transfer.real * transfer.real + transfer.imag * transfer.imag, axis=0)
        inverse = 1 / (DATA_PENALTY * power + penalty * (GRADIENT.power(shape) + 1))
        problem = Problem(
            change=inputs["change"],
            contrast=contrast,
            contrast_power=_over_colours(xp, contrast * contrast),
            trust=inputs["trust"],
            knee=inputs["knee"],
            transfer=transfer,
            data_filter=transfer.conj() * (inverse * DATA_PENALTY),
            prior_filter=inverse * penalty,
            threshold=inputs["weight"] / penalty,
            kept=penalty / (penalty + inputs["plainness"]),
            hardening=inputs["hardness"] / penalty,
            ceiling=inputs["ceiling"],
            low=inputs["low"],
            high=inputs["high"],
        )
        blurred = xp.from_spectrum(transfer * xp.spectrum(guess, 2), shape)
        return problem, State(blurred, GRADIENT(xp, guess), guess, inputs["trust"])

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        shape, contrast = state.planes.shape[1:], problem.contrast
        # The data term's proximal map at each pixel, by the Sherman-Morrison formula.
        error = state.blurred[:, :-1] + state.blurred[:, -1:] * contrast - problem.change
        share = state.stiffness / (state.stiffness + DATA_PENALTY)
        error = error - contrast * (_over_colours(xp, contrast * error) * share / (1 + share * problem.contrast_power))
        pull = error * share
        excess = xp.concatenate([pull, _over_colours(xp, contrast * pull)], 1)
        left = _over_colours(xp, error * error) * ((1 - share) * (1 - share))
        stiffness = problem.trust * problem.knee * Huber().diffusivity(xp, left, problem.knee)
        fitted = state.blurred - excess

        removed = Absolute().shrinkage(xp, squared_norm(xp, state.slopes), problem.threshold, 0.0)
        shrunk = tuple(slope * (1 - removed) for slope in state.slopes)
        allowed = self.result(xp, problem, state)
        prior = 2 * allowed - state.planes
        prior = prior - GRADIENT.divergence(xp, tuple(slope * (1 - 2 * removed) for slope in state.slopes))
        frames = xp.spectrum(fitted - excess, 2) * problem.data_filter
        spectrum = total(frames[index] for index in range(frames.shape[0]))
        spectrum = spectrum + xp.spectrum(prior, 2) * problem.prior_filter
        planes = xp.from_spectrum(spectrum, shape)
        moves = zip(state.slopes, GRADIENT(xp, planes), shrunk, strict=True)
        return State(
            (xp.from_spectrum(spectrum * problem.transfer, shape) - fitted) * RELAXATION + state.blurred,
            tuple((new - kept) * RELAXATION + slope for slope, new, kept in moves),
            (planes - allowed) * RELAXATION + state.planes,
            stiffness,
        )

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        """(g, m), within their bounds."""
        mask = (state.planes[-1:] - problem.hardening * problem.ceiling) / (1 - 2 * problem.hardening)
        mask = xp.minimum(xp.maximum(mask, 0.0), problem.ceiling)
        pattern = xp.minimum(xp.maximum(state.planes[:-1] * problem.kept, problem.low * mask), problem.high * mask)
        return xp.concatenate([pattern, mask], 0)


def _over_colours(xp: Namespace, planes: Array) -> Array:
    return xp.sum(planes, axis=1, keepdims=True)
