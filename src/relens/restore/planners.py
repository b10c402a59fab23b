"""From an energy to a plan: which solver takes it, with what steps, for how long."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core import checks
from ..core.engines import NUMPY
from ..core.namespace import Array, Namespace
from ..core.plan import SPECTRAL_TILE, Plan
from ..core.solvers.admm import RELAXATION, SpectralADMM
from ..core.solvers.base import Inputs
from ..core.solvers.dual import AcceleratedDual
from ..core.solvers.primal_dual import PrimalDual
from ..core.stopping import Settled
from .energy import Energy
from .reach import blur_halo, spectral_tile

WIDEST_HALO = 96


@dataclass(frozen=True)
class Planner:
    plan: Callable[[Energy], Plan]
    accepts: Callable[[Energy], bool]


def plan_energy(energy: Energy, solver: str | None) -> Plan:
    """The named solver's plan, or that of the first one that suits the energy."""
    suitable = [name for name, planner in PLANNERS.items() if planner.accepts(energy)]
    if solver is not None:
        checks.choice("solver", solver, PLANNERS)
        if solver not in suitable:
            blur = "" if energy.psf is None else " and a blur"
            raise ValueError(
                f"solver {solver!r} cannot take prior {energy.prior_name!r} with fidelity {energy.fidelity_name!r}"
                f"{blur}; use {' or '.join(map(repr, suitable))}"
            )
    return PLANNERS[solver or suitable[0]].plan(energy)


def plan_dual(energy: Energy) -> Plan:
    solver = AcceleratedDual(energy.prior, energy.gradient)
    stop = Settled(_tolerance(energy))
    return Plan(solver, energy.feed, energy.finish, stop, _local_halo(energy), energy.settings)


def plan_primal_dual(energy: Energy) -> Plan:
    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = energy.feed(xp, tile, **settings)
        return inputs | {"primal_step": 0.15 / inputs["data_stiffness"]}

    solver = PrimalDual(energy.prior, energy.fidelity, energy.gradient)
    stop = Settled(2 * _tolerance(energy), usual=60)
    return Plan(solver, feed, energy.finish, stop, _local_halo(energy), energy.settings)


def plan_admm(energy: Energy, *, curvature: float = 0.0) -> Plan:
    """`curvature` adds a quadratic penalty on the Laplacian, as a multiple of the prior's own stiffness."""
    psf = np.ones((1,) * (len(energy.gradient.spacing) + 1), np.float32) if energy.psf is None else energy.psf

    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = {"psf": psf} | energy.feed(xp, tile, **settings)
        data, prior = inputs["data_stiffness"], inputs["prior_stiffness"]
        penalties = {"data_penalty": xp.minimum(0.6 * (data * prior) ** 0.5, data), "slope_penalty": prior}
        if energy.psf is None:  # nothing is ill-conditioned, and flat areas converge faster under stiff penalties
            penalties = {"data_penalty": data, "slope_penalty": 4 * prior}
        return inputs | penalties | {"curvature": curvature * prior}

    convex = energy.prior.convex and energy.fidelity_name != "cauchy"
    solver = SpectralADMM(energy.prior, energy.fidelity, energy.gradient, RELAXATION if convex else 1.0)
    robust = energy.fidelity_name in ("l1", "cauchy")
    stop = Settled(_tolerance(energy)) if energy.psf is None else Settled(0.009, limit=150 if robust else 60)
    halo = blur_halo(psf)
    samples = spectral_tile(halo, energy.channels, SPECTRAL_TILE)
    return Plan(solver, feed, energy.finish, stop, lambda _: halo, energy.settings, tile_samples=samples)


def _tolerance(energy: Energy) -> float:
    """A fiftieth of what the prior may move a pixel, and at most about a third of a grey level in a photograph."""
    terms = energy.terms(NUMPY, energy.noise.sigma, energy.psf)
    pull = 0.3 * terms["prior_stiffness"] / terms["data_stiffness"]
    return float(min(0.02 * pull, 0.006))


def _local_halo(energy: Energy) -> Callable[[int], tuple[int, ...]]:
    """These iterations are damped waves, whose speed follows from the step condition; their fronts are faint."""
    speed = 0.75 * math.sqrt(4 / (3 * energy.gradient.squared_bound))
    return lambda steps: tuple(min(math.ceil(speed * steps / size), WIDEST_HALO) for size in energy.gradient.spacing)


PLANNERS = {
    "dual": Planner(plan_dual, lambda e: e.psf is None and e.fidelity_name == "l2" and e.prior.convex),
    "primal-dual": Planner(plan_primal_dual, lambda e: e.psf is None and e.prior.convex),
    "admm": Planner(plan_admm, lambda e: True),
}
