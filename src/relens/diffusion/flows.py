"""The nonlinear diffusions, each as the velocity of ∂u/∂t = v(u)."""

import itertools
from dataclasses import dataclass

from ..core.namespace import Array, Namespace
from ..core.operators import Gradient, squared_norm, total
from ..core.potentials import Potential
from ..core.solvers.diffusion import Problem, Velocity
from ..core.stencils import Tensor, conduction, operator_of
from ..core.structure import along_structure, gaussian, over_channels, structure_tensor, trace

FLAT = 1e-10  # a squared slope, over the picture's contrast, that has no direction any more
TENSOR_MARGIN = 1.12  # the most by which `conduction` can exceed the Laplacian, for a tensor no larger than I


@dataclass(frozen=True)
class PeronaMalik:
    """div(g(|∇u|)·∇u) + bias·(f − u), with g on the links between pixels (Perona and Malik 1990; Nordström 1990)."""

    gradient: Gradient
    potential: Potential
    bias: float = 0.0
    reach = 0.0

    @property
    def stiffness(self) -> float:
        return self.gradient.squared_bound + self.bias

    def velocity(self, xp: Namespace, planes: Array, problem: Problem) -> Velocity:
        def velocity(planes: Array) -> Array:
            slopes = self.gradient(xp, planes)
            quarters = [(part + xp.roll(part, 1, axis)) * 0.25 for axis, part in enumerate(slopes, 1)]
            flux = []
            for axis, slope in enumerate(slopes, 1):
                across = [part + xp.shift(part, axis, 1) for each, part in enumerate(quarters, 1) if each != axis]
                flux.append(slope * self.potential.diffusivity(xp, squared_norm(xp, [slope, *across]), problem.knee))
            change = self.gradient.divergence(xp, tuple(flux))
            return change + (problem.observed - planes) * self.bias if self.bias else change

        return velocity


@dataclass(frozen=True)
class CurvatureFlow:
    """Δu − ∇uᵀ(∇²u)∇u / |∇u|²: level lines move at the speed of their curvature. Colours share their lines."""

    gradient: Gradient
    reach = 0.0

    @property
    def stiffness(self) -> float:
        return max(self.gradient.squared_bound - 4 / max(self.gradient.spacing) ** 2, 4)

    def velocity(self, xp: Namespace, planes: Array, problem: Problem) -> Velocity:
        scales = [1 / size**2 for size in self.gradient.spacing]
        axes = range(len(scales))

        def scaled(planes: Array, factor: float) -> Array:
            return planes if factor == 1 else planes * factor

        def differences(planes: Array, axis: int) -> tuple[Array, Array]:
            """The central difference over two pixels, and the second difference."""
            ahead = xp.forward_difference(planes, axis + 1)
            bend = xp.backward_difference(ahead, axis + 1)
            return ahead - bend + ahead, bend

        def velocity(planes: Array) -> Array:
            slopes, bends = zip(*(differences(planes, axis) for axis in axes), strict=True)
            squares = [scaled(over_channels(xp, slopes[i] * slopes[i]), scales[i]) + FLAT for i in axes]
            change = planes * 0 if len(axes) == 1 else None
            for i, j in itertools.combinations(axes, 2):
                twist = (xp.shift(slopes[j], i + 1, 1) - xp.shift(slopes[j], i + 1, -1)) * (scales[i] * scales[j] / 2)
                term = scaled(bends[i], scales[i]) * squares[j] + scaled(bends[j], scales[j]) * squares[i]
                term = term - twist * over_channels(xp, slopes[i] * slopes[j])
                change = term if change is None else change + term
            return change / total(squares)

        return velocity


@dataclass(frozen=True)
class EdgeEnhancing:
    """div(D∇u), where D conducts fully along an edge and by g across it (Weickert 1998).

    Edges are looked for in the picture blurred by `scale`.
    """

    gradient: Gradient
    potential: Potential
    scale: float

    @property
    def stiffness(self) -> float:
        return self.gradient.squared_bound * TENSOR_MARGIN

    @property
    def reach(self) -> float:
        return 3 * self.scale

    def velocity(self, xp: Namespace, planes: Array, problem: Problem) -> Velocity:
        return operator_of(xp, conduction(xp, self.conductance(xp, planes, problem.knee), self.gradient.spacing))

    def conductance(self, xp: Namespace, planes: Array, knee: Array) -> Tensor:
        tensor = structure_tensor(xp, self.blurred(xp, planes, self.scale), self.gradient)
        squared = trace(tensor) + FLAT
        blocked = (self.potential.diffusivity(xp, squared, knee) - 1) / squared
        return {(i, j): entry * blocked + 1 if i == j else entry * blocked for (i, j), entry in tensor.items()}

    def blurred(self, xp: Namespace, planes: Array, sigma: float) -> Array:
        return gaussian(xp, planes, [sigma / size for size in self.gradient.spacing])


class CoherenceEnhancing(EdgeEnhancing):
    """div(D∇u), where D conducts only along the direction that prevails within `scale` (Weickert 1999).

    It conducts as far as the slopes there agree on a direction: by 1 − g of their coherence.
    """

    def conductance(self, xp: Namespace, planes: Array, knee: Array) -> Tensor:
        slopes = structure_tensor(xp, self.blurred(xp, planes, 0.5), self.gradient)
        tensor = {key: self.blurred(xp, entry, self.scale) for key, entry in slopes.items()}
        whole = xp.abs(trace(tensor))
        squares = total(entry * entry * (1 if i == j else 2) for (i, j), entry in tensor.items())
        coherence = xp.sqrt(xp.maximum(squares * len(self.gradient.spacing) - whole * whole, 0.0))
        open_share = (1 - self.potential.diffusivity(xp, coherence, knee)) * 0.999
        direction = along_structure(tensor, whole * 1e-3 + 1e-6, squarings=4)
        return {(i, j): entry * open_share + (0.001 if i == j else 0) for (i, j), entry in direction.items()}
