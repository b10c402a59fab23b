"""Plans for the descents: explicit, with lagged diffusivity, and the two that anneal."""

import math
from collections.abc import Callable

import numpy as np

from ..core.engines import NUMPY
from ..core.fidelities import Residual
from ..core.namespace import Array, Namespace
from ..core.plan import LOCAL_TILE, SPECTRAL_TILE, Plan
from ..core.solvers import descent
from ..core.solvers.base import Inputs
from ..core.stopping import Settled, StoppingRule
from .energy import TYPICAL_SLOPE, Energy
from .reach import blur_halo, spectral_tile

ANNEALING_STEPS = 24
LAST_HEAT = 0.01
HALO = 24


def plan_gradient_descent(energy: Energy) -> Plan:
    """Where the step is constant, it runs until the slowest error has fallen a thousandfold."""
    terms = energy.numbers
    steps = 500 if energy.psf is None else 1500
    if energy.prior.smooth and energy.fidelity_name == "l2" and energy.psf is None:
        stiffest = terms["weight"] * energy.prior.diffusivity(NUMPY, 0.0, terms["knee"]) * energy.gradient.squared_bound
        steps = min(math.ceil(4 * (1 + stiffest)) + 30, 2000)
    return _plan(energy, descent.GradientDescent, steps, _rounding(energy, 0.3))


def plan_lagged(energy: Energy) -> Plan:
    exact = energy.prior.smooth and energy.fidelity_name != "l1"
    stop = Settled(energy.tolerance, usual=10, limit=100) if exact else 40
    return _plan(energy, descent.LaggedDiffusivity, stop, _rounding(energy, 0.3))


def plan_annealing(energy: Energy) -> Plan:
    return _annealed(energy, descent.MeanFieldAnnealing)


def plan_gnc(energy: Energy) -> Plan:
    return _annealed(energy, descent.GraduatedNonConvexity)


def _annealed(energy: Energy, kind: type[descent.GradientDescent]) -> Plan:
    def schedule(xp: Namespace, inputs: Inputs) -> Inputs:
        weight = xp.max(inputs["weight"] / inputs["data_stiffness"])
        heat = weight * energy.gradient.squared_bound + 1
        return {"heat": heat, "cooling": xp.log(heat / LAST_HEAT) / (ANNEALING_STEPS - 4)}

    return _plan(energy, kind, ANNEALING_STEPS, schedule)


def _rounding(energy: Energy, share: float) -> Callable[[Namespace, Inputs], Inputs]:
    """A corner is first rounded over this share of what the prior may move a pixel, or of the noise."""

    def schedule(xp: Namespace, inputs: Inputs) -> Inputs:
        pull = inputs["prior_stiffness"] / inputs["data_stiffness"] * TYPICAL_SLOPE
        return {"heat": xp.clip(pull, 0.02, 1.0) * share, "cooling": 0.15}

    return schedule


def _plan(
    energy: Energy,
    kind: type[descent.GradientDescent],
    stop: int | StoppingRule,
    schedule: Callable[[Namespace, Inputs], Inputs],
) -> Plan:
    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = energy.feed(xp, tile, **settings)
        psf = inputs.get("psf", np.ones((1,) * tile.ndim, np.float32))
        gain, passed = (xp.max(xp.sum(part, axis=tuple(range(1, tile.ndim)))) for part in (xp.abs(psf), psf * psf))
        return {**inputs, **schedule(xp, inputs), "data_curvature": gain * gain, "data_diagonal": passed}

    assert isinstance(energy.fidelity, Residual)
    view = descent.Direct() if energy.psf is None else descent.Blurred()
    solver = kind(energy.prior, energy.fidelity.potential, energy.gradient, view)
    halo, samples = tuple(math.ceil(HALO / size) for size in energy.gradient.spacing), 3 * LOCAL_TILE
    if energy.psf is not None:
        halo = blur_halo(energy.psf)
        samples = spectral_tile(halo, energy.channels, SPECTRAL_TILE)
    return Plan(solver, feed, energy.finish, stop, lambda _: halo, energy.settings, tile_samples=samples, fusable=0)
