"""Descent on an energy whose terms are potentials: explicit, with lagged diffusivity, and by continuation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..namespace import Array, Namespace
from ..operators import Canvas, Convolution, Gradient, squared_norm, total
from ..potentials import TINY, Potential
from .admm import weight_on
from .base import Inputs

INNER_STEPS = 8


@dataclass(frozen=True)
class Direct:
    """How the unknown scene is seen: here, as it is. `lens` is what that takes, made once."""

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Any, Array, Array]:
        """The lens, the first scene, and the prior's weight on the scene."""
        return (), inputs.get("guess", inputs["observed"]), inputs["weight"]

    def observe(self, xp: Namespace, lens: Any, scene: Array) -> Array:
        return scene

    def spread(self, xp: Namespace, lens: Any, seen: Array) -> Array:
        """The adjoint of `observe`."""
        return seen

    def frame(self, xp: Namespace, lens: Any, scene: Array) -> Array:
        return scene

    def typical(self, xp: Namespace, certainty: Array) -> Array:
        """The weight of the observations that each of the scene's pixels enters."""
        return certainty


class Indirect(Direct):
    """Any view in which an observation mixes many pixels."""

    def typical(self, xp: Namespace, certainty: Array) -> Array:
        return xp.mean(certainty)


class Blurred(Indirect):
    """Through the input `psf`, from a canvas round the frame."""

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Any, Array, Array]:
        _, guess, weight = super().start(xp, inputs)
        canvas = Canvas.around(guess.shape[1:], inputs["psf"].shape[1:])
        lens = canvas, Convolution.of(xp, inputs["psf"], canvas.shape)
        return lens, canvas.extend(xp, guess), weight_on(xp, canvas, weight)

    def observe(self, xp: Namespace, lens: Any, scene: Array) -> Array:
        return lens[1].observe(xp, scene, lens[0])

    def spread(self, xp: Namespace, lens: Any, seen: Array) -> Array:
        return lens[1].spread(xp, seen, lens[0])

    def frame(self, xp: Namespace, lens: Any, scene: Array) -> Array:
        return lens[0](xp, scene)


class Problem(NamedTuple):
    lens: Any
    observed: Array
    trust: Array
    weight: Array
    knee: Array
    data_knee: Array
    data_curvature: Array
    data_diagonal: Array
    heat: Array
    cooling: Array


class State(NamedTuple):
    scene: Array
    done: Array


@dataclass(frozen=True)
class GradientDescent:
    """Minimises Σ trust·ψ(|Ku − f|) + weight·Σφ(|∇u|) by explicit steps:

        u' = u − τ·(Kᵀ(c·(Ku − f)) − weight·div(g·∇u)),  g = φ'(t)/t,  c = trust·ψ'(r)/r

    g and c are largest at 0, which gives a step τ that cannot raise the energy. A potential with a corner is rounded
    into its Moreau envelope, of a width that starts at `heat` and falls as 1/√steps. Inputs: `observed`, `weight`,
    `knee`, `data_knee`, `data_curvature` (‖K‖²), `data_diagonal` (of KᵀK), `heat`, `cooling`;
    optionally `trust` and `guess`.
    """

    prior: Potential
    fidelity: Potential
    gradient: Gradient
    view: Direct

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, State]:
        lens, scene, weight = self.view.start(xp, inputs)
        numbers = (inputs[name] for name in Problem._fields[4:])
        return Problem(lens, inputs["observed"], inputs.get("trust", 1.0), weight, *numbers), State(scene, 0.0)

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        heat = problem.heat * (1 + state.done / 10) ** -0.5
        downhill, _, _ = self.linearised(xp, problem, state.scene, heat)
        zero = heat * 0
        data = xp.max(problem.trust * problem.data_curvature) * _rounded(
            xp, self.fidelity, zero, problem.data_knee, heat
        )
        prior = xp.max(problem.weight) * self.diffusivity(xp, zero, problem, heat) * self.gradient.squared_bound
        return State(state.scene + downhill * (1.8 / (data + prior)), state.done + 1)

    def result(self, xp: Namespace, problem: Problem, state: State) -> Array:
        return self.view.frame(xp, problem.lens, state.scene)

    def diffusivity(self, xp: Namespace, squared: Array, problem: Problem, heat: Array) -> Array:
        return _rounded(xp, self.prior, squared, problem.knee, heat)

    def linearised(
        self, xp: Namespace, problem: Problem, scene: Array, heat: Array
    ) -> tuple[Array, Callable[[Array], Array], tuple[Array, Array]]:
        """Minus the energy's gradient; the Hessian of the parabola that touches it from above; c and weight·g."""
        slopes, residual = self.gradient(xp, scene), self.view.observe(xp, problem.lens, scene) - problem.observed
        conductance = self.diffusivity(xp, squared_norm(xp, slopes), problem, heat) * problem.weight
        certainty = _rounded(xp, self.fidelity, residual * residual, problem.data_knee, heat) * problem.trust

        def force(seen: Array, field: tuple[Array, ...]) -> Array:
            flow = self.gradient.divergence(xp, tuple(part * conductance for part in field))
            return self.view.spread(xp, problem.lens, seen * certainty) - flow

        def curvature(move: Array) -> Array:
            return force(self.view.observe(xp, problem.lens, move), self.gradient(xp, move))

        return -force(residual, slopes), curvature, (certainty, conductance)


class LaggedDiffusivity(GradientDescent):
    """Freezes g and c, and solves the linear equation that is left by conjugate gradients (Vogel and Oman 1996).

    However few the inner steps, the energy falls. The heat falls by exp(−cooling) a step, down to the share `coldest`.
    """

    coldest = 0.01

    def step(self, xp: Namespace, problem: Problem, state: State) -> State:
        heat = problem.heat * xp.maximum(xp.exp(problem.cooling * -state.done), self.coldest)
        scene = state.scene
        residual, curvature, (certainty, conductance) = self.linearised(xp, problem, scene, heat)
        links = conductance * xp.ones_like(scene[:1])
        links = total([links, *(xp.shift(links, axis, -1) for axis in range(1, scene.ndim))]) * (0.5 / scene.ndim)
        data = self.view.typical(xp, certainty) * problem.data_diagonal
        scale = 1 / (links * self.gradient.squared_bound + data + 1e-12)
        direction = residual * scale
        size = xp.sum(residual * direction)
        for _ in range(INNER_STEPS):
            bent = curvature(direction)
            length = size / (xp.sum(direction * bent) + TINY)
            scene, residual = scene + direction * length, residual - bent * length
            scaled = residual * scale
            before, size = size, xp.sum(residual * scaled)
            direction = direction * (size / (before + TINY)) + scaled
        return State(scene, state.done + 1)


class MeanFieldAnnealing(LaggedDiffusivity):
    """Descends on the prior as a pixel feels it when its neighbours jitter, and lets the jitter die away.

    A jitter of variance heat·knee² widens the potential's well. Its depth is kept, which ends lower than letting
    it fill. The energy is convex while heat ≥ weight·‖∇‖², and is the prior's own when the heat is gone.
    """

    coldest = 0.0

    def diffusivity(self, xp: Namespace, squared: Array, problem: Problem, heat: Array) -> Array:
        return self.prior.diffusivity(xp, squared, problem.knee * xp.sqrt(1 + heat)) / (1 + heat)


class GraduatedNonConvexity(LaggedDiffusivity):
    """For the weak membrane: its corner is bridged by a parabola of curvature −1/heat (Blake and Zisserman 1987).

    The energy is convex while heat ≥ weight·‖∇‖², and is the membrane's own when the heat is gone.
    """

    coldest = 0.0

    def diffusivity(self, xp: Namespace, squared: Array, problem: Problem, heat: Array) -> Array:
        torn = problem.knee * xp.sqrt((1 + heat) / (squared + TINY))
        return xp.clip((torn - 1) / (heat + 1e-12), 0.0, 1.0)


def _rounded(xp: Namespace, potential: Potential, squared: Array, knee: Array, width: Array) -> Array:
    """The potential's diffusivity or, if it has a corner, that of its Moreau envelope."""
    if potential.smooth:
        return potential.diffusivity(xp, squared, knee)
    return potential.shrinkage(xp, squared, width, knee) / width
