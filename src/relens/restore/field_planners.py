"""Plans that treat the picture as a Markov random field: graph cuts and Monte Carlo."""

import math

from ..core.namespace import Array, Namespace
from ..core.plan import Plan
from ..core.solvers.base import Inputs
from ..core.solvers.graph_cut import MOST_ROUNDS, GraphCut
from ..core.solvers.monte_carlo import Annealing, Sampling
from .energy import Energy

LEVELS_PER_CONTRAST = 64
CUT_TILE = 40_000  # one cut of this size takes a fraction of a second, and cannot be interrupted
ANNEALING_SWEEPS = 400
HALO = 16


def plan_graph_cut(energy: Energy) -> Plan:
    """A picture of whole numbers stays one, on every level that it has unless those are very many."""
    quantum, origin = energy.contrast / LEVELS_PER_CONTRAST, energy.offset
    if energy.whole_numbers:
        quantum, origin = max(math.floor(quantum / 2), 1), 0.0
    lattice = {"quantum": quantum / energy.contrast, "origin": (origin - energy.offset) / energy.contrast}

    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        return energy.feed(xp, tile, **settings) | lattice

    def finish(xp: Namespace, result: Array, inputs: Inputs) -> Array:
        picture = energy.finish(xp, result, inputs)
        return xp.floor(picture + 0.5) if energy.whole_numbers else picture

    solver, halo = GraphCut(energy.fidelity, energy.gradient.spacing), _halo(energy)
    return Plan(solver, feed, finish, MOST_ROUNDS, lambda _: halo, energy.settings, tile_samples=CUT_TILE, fusable=0)


def plan_monte_carlo(energy: Energy) -> Plan:
    solver = Annealing(energy.prior, energy.fidelity, energy.gradient, settling=10**9)
    return _chain(energy, solver, ANNEALING_SWEEPS, warmth=0.5, cooling=9 / ANNEALING_SWEEPS)


def plan_sampling(energy: Energy, sweeps: int, seed: int) -> Plan:
    """Its result has twice the picture's channels: the means, and then the deviations, both in the solver's units."""
    settling = 40 + sweeps // 10
    solver = Sampling(energy.prior, energy.fidelity, energy.gradient, settling, seed)
    return _chain(energy, solver, settling + sweeps, warmth=1.0, cooling=0.0)


def _chain(energy: Energy, solver: Annealing, sweeps: int, warmth: float, cooling: float) -> Plan:
    """At a `warmth` of 1, exp(−E/T) holds the noise's own likelihood."""

    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = energy.feed(xp, tile, **settings)
        temperature = inputs["noise"] ** 2 * inputs["data_stiffness"] * warmth
        return inputs | {"temperature": temperature, "cooling": cooling, "stride": 2 * inputs["noise"]}

    halo = _halo(energy)
    return Plan(solver, feed, energy.finish, sweeps, lambda _: halo, energy.settings, fusable=0)


def _halo(energy: Energy) -> tuple[int, ...]:
    return tuple(
        math.ceil(HALO / (size * max(len(energy.gradient.spacing) - 1, 1))) for size in energy.gradient.spacing
    )
