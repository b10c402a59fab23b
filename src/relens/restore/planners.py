"""From an energy to a plan: which solver takes it, with what steps, for how long."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core import checks
from ..core.namespace import Array, Namespace
from ..core.plan import SPECTRAL_TILE, Plan
from ..core.potentials import Absolute, WeakMembrane
from ..core.solvers.admm import RELAXATION, SpectralADMM
from ..core.solvers.base import Inputs
from ..core.solvers.dual import AcceleratedDual
from ..core.solvers.half_quadratic import HalfQuadratic
from ..core.solvers.primal_dual import PrimalDual
from ..core.solvers.tgv import GeneralisedADMM
from ..core.stopping import Settled
from .choices import PRIORS
from .descent_planners import plan_annealing, plan_gnc, plan_gradient_descent, plan_lagged
from .energy import ROBUST, Energy
from .field_planners import plan_graph_cut, plan_monte_carlo
from .reach import blur_halo, spectral_tile

WIDEST_HALO = 96


@dataclass(frozen=True)
class Planner:
    """A solver's plan, and the energies that it takes."""

    plan: Callable[[Energy], Plan]
    priors: Callable[[Energy], bool] = lambda _: True
    fidelities: tuple[str, ...] = ("l2", "l1", "cauchy", "poisson")
    blur: bool = True
    orders: tuple[int, ...] = (0, 1, 2)
    generalised: bool = False

    def accepts(self, energy: Energy) -> bool:
        return (
            self.priors(energy)
            and energy.fidelity_name in self.fidelities
            and energy.order in self.orders
            and (self.blur or energy.psf is None)
            and (self.generalised or not PRIORS[energy.prior_name].generalised)
        )


def plan_energy(energy: Energy, solver: str | None) -> Plan:
    """The named solver's plan, or that of the first one that suits the energy."""
    suitable = [name for name, planner in PLANNERS.items() if planner.accepts(energy)]
    if solver is not None:
        checks.choice("solver", solver, PLANNERS)
        if solver not in suitable:
            raise ValueError(_refusal(energy, solver, suitable))
    elif energy.psf is not None and energy.prior.smooth:  # the descents are slow to undo a blur
        solver = "admm"
    plan = PLANNERS[solver or suitable[0]].plan(energy)
    return replace(plan, maps=energy.maps) if energy.maps else plan


def plan_dual(energy: Energy) -> Plan:
    solver = AcceleratedDual(energy.prior, energy.gradient)
    stop = Settled(energy.tolerance)
    return Plan(solver, energy.feed, energy.finish, stop, _local_halo(energy), energy.settings)


def plan_primal_dual(energy: Energy) -> Plan:
    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = energy.feed(xp, tile, **settings)
        return inputs | {"primal_step": 0.15 / inputs["data_stiffness"]}

    solver = PrimalDual(energy.prior, energy.fidelity, energy.gradient)
    stop = Settled(2 * energy.tolerance, usual=60)
    return Plan(solver, feed, energy.finish, stop, _local_halo(energy), energy.settings)


def plan_admm(energy: Energy, *, curvature: float = 0.0) -> Plan:
    """`curvature` adds a quadratic penalty on the Laplacian, as a multiple of the prior's own stiffness."""
    psf = _psf(energy)

    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = {"psf": psf} | energy.feed(xp, tile, **settings)
        data, prior = inputs["data_stiffness"], inputs["prior_stiffness"]
        penalties = {"data_penalty": xp.minimum(0.6 * (data * prior) ** 0.5, data), "slope_penalty": prior}
        if energy.psf is None:  # nothing is ill-conditioned, and flat areas converge faster under stiff penalties
            penalties = {"data_penalty": data, "slope_penalty": 4 * prior}
        elif not energy.prior.convex:  # a stiff penalty keeps the proximal map from jumping to and fro
            penalties["slope_penalty"] = 4 * prior
        return inputs | penalties | {"curvature": curvature * prior}

    convex = energy.prior.convex and energy.fidelity_name != "cauchy"
    kind = GeneralisedADMM if PRIORS[energy.prior_name].generalised else SpectralADMM
    solver = kind(energy.prior, energy.fidelity, energy.gradient, RELAXATION if convex else 1.0)
    stop = Settled(0.009, limit=150 if energy.fidelity_name in ROBUST else 60)
    if energy.psf is None:
        stop = Settled(energy.tolerance, limit=1000 if convex else 100)
    return _spectral(energy, Plan(solver, feed, energy.finish, stop, lambda _: (), energy.settings))


def plan_half_quadratic(energy: Energy) -> Plan:
    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = {"psf": _psf(energy)} | energy.feed(xp, tile, **settings)
        return inputs | {"slope_penalty": inputs["prior_stiffness"] * 0.3, "growth": 1.3}

    solver = HalfQuadratic(energy.prior, energy.gradient)
    return _spectral(energy, Plan(solver, feed, energy.finish, 36, lambda _: (), energy.settings, fusable=0))


def _psf(energy: Energy) -> np.ndarray:
    return np.ones((1,) * (len(energy.gradient.spacing) + 1), np.float32) if energy.psf is None else energy.psf


def _spectral(energy: Energy, plan: Plan) -> Plan:
    """The plan with the halo and the tiles that a solve in the spectrum needs."""
    halo = blur_halo(_psf(energy))
    if energy.psf is None:
        halo = tuple(math.ceil(24 / size) for size in energy.gradient.spacing)
    return replace(plan, halo=lambda _: halo, tile_samples=spectral_tile(halo, energy.channels, SPECTRAL_TILE))


def _local_halo(energy: Energy) -> Callable[[int], tuple[int, ...]]:
    """These iterations are damped waves, whose speed follows from the step condition; their fronts are faint."""
    speed = 0.75 * math.sqrt(4 / (3 * sum(4 / size**2 for size in energy.gradient.spacing)))
    return lambda steps: tuple(min(math.ceil(speed * steps / size), WIDEST_HALO) for size in energy.gradient.spacing)


def _refusal(energy: Energy, solver: str, suitable: list[str]) -> str:
    planner = PLANNERS[solver]
    plain = replace(energy, psf=None, fidelity_name="l2", order=1)
    priors = [name for name in PRIORS if planner.accepts(replace(plain, prior_name=name))]
    order = "" if energy.order == 1 else f" of order {energy.order}"
    return (
        f"solver {solver!r} cannot take prior {energy.prior_name!r}{order} with fidelity {energy.fidelity_name!r}"
        f"{'' if energy.psf is None else ' and a blur'}; use {' or '.join(map(repr, suitable))}. "
        f"It takes the priors {', '.join(priors)} of order {', '.join(map(str, planner.orders))}, "
        f"the fidelities {', '.join(planner.fidelities)}, and {'a' if planner.blur else 'no'} blur"
    )


def _levels_off(energy: Energy) -> bool:
    return energy.prior.smooth and not energy.prior.convex


_POTENTIAL_FIDELITIES = ("l2", *ROBUST)

# In order of preference.
PLANNERS = {
    "dual": Planner(plan_dual, lambda e: e.prior.convex, ("l2",), blur=False),
    "primal-dual": Planner(plan_primal_dual, lambda e: e.prior.convex, blur=False),
    "half-quadratic": Planner(plan_half_quadratic, lambda e: not (e.prior.smooth or e.prior.convex), ("l2",)),
    "gnc": Planner(plan_gnc, lambda e: isinstance(e.prior, WeakMembrane), _POTENTIAL_FIDELITIES),
    "mean-field-annealing": Planner(plan_annealing, _levels_off, _POTENTIAL_FIDELITIES),
    "admm": Planner(plan_admm, generalised=True),
    "lagged-diffusivity": Planner(plan_lagged, fidelities=_POTENTIAL_FIDELITIES),
    "gradient-descent": Planner(plan_gradient_descent, fidelities=_POTENTIAL_FIDELITIES),
    "graph-cut": Planner(
        plan_graph_cut, lambda e: isinstance(e.prior, Absolute), ("l2", "l1", "poisson"), blur=False, orders=(1,)
    ),
    "monte-carlo": Planner(plan_monte_carlo, lambda e: e.prior.degree > 0, _POTENTIAL_FIDELITIES, False, (1,)),
}
