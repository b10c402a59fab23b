"""The fills that are local iterations."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from ..core.namespace import Array, Namespace
from ..core.operators import Gradient, total
from ..core.solvers.base import Inputs
from ..core.solvers.chebyshev import chebyshev
from ..core.solvers.reaction_diffusion import denoised
from ..core.stencils import conduction, laplacian, operator_of
from ..core.structure import along_structure, structure_tensor

FAINT_SLOPE = 0.05  # over the picture's contrast: fainter edges hardly steer
FIRST_NOISE = 0.17


class Problem(NamedTuple):
    missing: Array


def peel(xp: Namespace, planes: Array, missing: Array, spacing: tuple[float, ...], depth: int) -> Array:
    """A first guess: ring by ring, each missing pixel takes the mean of its filled neighbours. Holes come in as 0."""
    offsets = [offset for offset in itertools.product((-1, 0, 1), repeat=len(spacing)) if 0 < sum(map(abs, offset)) < 3]
    weights = {offset: sum((by * size) ** 2 for by, size in zip(offset, spacing, strict=True)) for offset in offsets}
    around = operator_of(xp, {offset: 1 / squared for offset, squared in weights.items()})
    for _ in range(math.ceil(depth * max(len(spacing) / 2, 1))):
        filled = around(1 - missing)
        planes = planes + around(planes) * (missing / (filled + 1e-12))
        missing = missing * (1 - xp.sign(filled))
    return planes


@dataclass(frozen=True)
class EdgeEnhancingFill:
    """Solves div(D∇u) = 0 in the holes, where D conducts along the edges of u (after Galić et al. 2008).

    A step takes D from the structure tensor, and then a few Chebyshev steps. `depth` is how far the holes reach in.
    Inputs: `guess`, which is right outside the holes, and `missing`, which is 1 in them.
    """

    gradient: Gradient
    depth: int
    reach = 4

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, Array]:
        return Problem(inputs["missing"]), inputs["guess"]

    def step(self, xp: Namespace, problem: Problem, planes: Array) -> Array:
        tensor = dict(structure_tensor(xp, planes, self.gradient))
        for axis, size in enumerate(self.gradient.spacing, 1):
            for _ in range(round(2 / size**2)):
                tensor = {
                    key: (x + xp.shift(x, axis, 1) + xp.shift(x, axis, -1)) * (1 / 3) for key, x in tensor.items()
                }
        direction = along_structure(tensor, FAINT_SLOPE**2 * planes.shape[0], squarings=1)
        stencil = conduction(xp, direction, self.gradient.spacing)
        flow = operator_of(xp, stencil)
        scale = problem.missing / (total(xp.abs(weight) for weight in stencil.values()) + 1e-12)
        return chebyshev(lambda u: flow(u) * scale, planes, 0.5 / (self.depth + 1) ** 2, self.depth + 2)

    def result(self, xp: Namespace, problem: Problem, planes: Array) -> Array:
        return planes


class BiharmonicFill(EdgeEnhancingFill):
    """Solves Δ²u = 0 in the holes: a thin plate. A step is a run of Chebyshev steps."""

    def step(self, xp: Namespace, problem: Problem, planes: Array) -> Array:
        bend = operator_of(xp, laplacian(self.gradient.spacing))
        scale = problem.missing * (-1 / self.gradient.squared_bound**2)
        root = 7 / (self.gradient.squared_bound * (self.depth + 1) ** 2)  # of the softest mode of a clamped strip
        return chebyshev(lambda u: bend(bend(u)) * scale, planes, root**2, math.ceil(1.5 / root))


@dataclass(frozen=True)
class LearnedFill:
    """Denoises by the learned prior, ever more gently, and puts the known pixels back each time.

    A step does so twice, on two placings of the prior's grid. Inputs: `guess` and `missing`.
    """

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Problem, tuple[Array, Array]]:
        return Problem(inputs["missing"]), (inputs["guess"], FIRST_NOISE)

    def step(self, xp: Namespace, problem: Problem, state: tuple[Array, Array]) -> tuple[Array, Array]:
        planes, sigma = state
        for rows, columns in ((0, 0), (3, 5)):
            clean = denoised(xp, xp.pad(planes, [(0, 0), (rows, 0), (columns, 0)], mode="edge"), sigma)
            planes, sigma = planes + (clean[:, rows:, columns:] - planes) * problem.missing, sigma * 0.83
        return planes, sigma

    def result(self, xp: Namespace, problem: Problem, state: tuple[Array, Array]) -> Array:
        return state[0]
