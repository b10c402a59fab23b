"""Removing the blur and the noise that fusion leaves: between two slices, nothing was in focus."""

import math
from typing import NamedTuple

import numpy as np

from ..core.namespace import Array, Namespace
from ..core.operators import Gradient
from ..core.plan import Plan
from ..core.potentials import Absolute
from ..core.solvers.base import Inputs
from ..core.solvers.varying_blur import VaryingDeconvolution
from .aperture import kernel
from .depth import Sweep
from .fusion import squared_radius

STEPS = 5  # more would trust the blur model further than a real lens follows it
WIDEST = (2.1, 8.0)  # pixels: the range of the largest blur that is undone
SMOOTHING = 0.25  # the prior's weight, in deviations of a pixel's noise over all channels


class ResidualBlur(NamedTuple):
    """Two kernels, and each cell's shares of them."""

    psfs: np.ndarray
    shares: np.ndarray


def residual_blur(depth: np.ndarray, weights: np.ndarray, sweep: Sweep, cell: int) -> ResidualBlur:
    """The mixture that has the second moment of the fused slices' blur."""
    wide = float(np.clip(0.6 * sweep.blur * cell * np.diff(sweep.stations).max(), *WIDEST))
    narrow = wide / 2
    blurred, widely = np.zeros((2, *depth.shape), np.float32)
    for index, weight in enumerate(weights):
        square = squared_radius(depth, sweep, cell, index)
        blurred += weight * np.minimum(square * (1 / narrow**2), 1)
        widely += weight * np.clip((square - narrow**2) * (1 / (wide**2 - narrow**2)), 0, 1)
    small, large = kernel(sweep.aperture, narrow), kernel(sweep.aperture, wide)
    psfs = np.stack([np.pad(small, (len(large) - len(small)) // 2), large])
    return ResidualBlur(psfs, np.stack([blurred - widely, widely]))


def plan_radiance(
    psfs: np.ndarray, shares: np.ndarray, sigma: float, channels: int, level: float, contrast: float
) -> Plan:
    """The deconvolution of the fused picture. `shares` are as large as it, and `sigma` is a slice's noise."""

    def feed(xp: Namespace, tile: Array, shares: Array) -> Inputs:
        weight = SMOOTHING * math.sqrt(channels) * sigma / contrast
        observed = (tile - level) * (1 / contrast)
        return {"observed": observed, "psfs": psfs, "shares": shares, "weight": weight, "knee": 0.0}

    def finish(xp: Namespace, result: Array, inputs: Inputs) -> Array:
        return result * contrast + level

    solver = VaryingDeconvolution(Absolute(), Gradient((1.0, 1.0)))
    halo = (psfs.shape[1] + 4,) * 2
    return Plan(solver, feed, finish, STEPS, lambda _: halo, maps={"shares": shares}, tile_samples=250_000, fusable=0)
