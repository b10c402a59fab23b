"""Plans that use the learned prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core import checks
from ..core.engines import NUMPY
from ..core.local_sums import with_local_sums
from ..core.namespace import Array, Namespace
from ..core.noise import Stabiliser, colours
from ..core.noise.estimate import sample_sheets
from ..core.plan import Plan
from ..core.planes import sample_patches
from ..core.solvers.admm import SpectralADMM
from ..core.solvers.base import Inputs
from ..core.solvers.in_turns import InTurns
from ..core.solvers.plug_and_play import PlugAndPlay
from ..core.solvers.reaction_diffusion import GRID, REACH, guides, mixed, noise_code, trained_step
from .energy import LEAST_NOISE, PSF_ERROR, Energy
from .planners import plan_admm
from .slabs import THICKEST, Slabs

TILE = 160_000  # samples of a grey tile: two of them make a 512×512 picture
FUSABLE = 10  # JAX halves a step that costs a hundred local ones, but takes five times as long to compile it

OPENING_STEPS = 40
ROUNDS = 8
OPENING_SHARE = 0.35  # where the PSF's errors outweigh the noise: the two priors err differently on those
COUPLING = 0.33  # times the noise's variance
BENDING = 1.0  # times the coupling
# The denoiser's levels, as shares of the contrast. The last is this times the root of the noise.
FIRST_LEVEL = 0.25
LAST_LEVEL = 0.5


def plan_learned_denoise(energy: Energy, planes: Any) -> Plan:
    """Stabilise, turn colours into luminance and differences, take the learned step, and undo both."""
    if planes.ndim not in (3, 4):
        raise ValueError(f"prior is 'learned', and image has {planes.ndim - 1} spatial axes; use 'tv', or 2 or 3 axes")
    least = LEAST_NOISE * energy.contrast
    noise = replace(energy.noise, sigma=max(energy.noise.sigma, least))
    stabiliser, channels = Stabiliser(noise, len(planes), energy.level), len(planes)
    joint = channels > 1 and colours.share_edges(sample_sheets(planes))
    basis = colours.components(stabiliser.deviations, joint)
    spectra = noise.opposed_spectra(channels)
    powers = spectra.mean((1, 2), keepdims=True)
    skews = stabiliser.skews / (channels**0.5 if joint else 1)
    codes = np.stack([noise_code(spectrum, skew) for spectrum, skew in zip(spectra / powers, skews, strict=True)])
    # Told of too little noise, the step would leave it in patches. A weaker result is a blend instead.
    overstated, share = max(energy.strength, 1.0), min(energy.strength, 1.0)
    units = np.float32(np.sqrt(powers) * overstated / noise.sigma).reshape(-1, *[1] * (planes.ndim - 1))
    slabs = None
    if planes.ndim == 4:
        slabs = Slabs.suiting(np.concatenate([stabiliser(NUMPY, patch) for patch in sample_patches(planes, 48**3, 4)]))

    def feed(xp: Namespace, tile: Array, *, sigma: Array) -> Inputs:
        stable, unit = stabiliser(xp, tile), xp.maximum(sigma, least) * units
        observed = (mixed(basis, stable) if joint else stable) / unit
        inputs = {"stable": stable, "unit": unit, "picture": tile, "share": xp.minimum(sigma / least, 1.0) * share}
        if slabs:
            sheets = slabs(xp, observed)
            code = np.repeat(codes, sheets.shape[0] // channels, axis=0)
            return inputs | {"observed": sheets, "code": code}
        return inputs | {"observed": observed, "code": codes} | ({"guide": guides(observed)} if joint else {})

    def finish(xp: Namespace, result: Array, inputs: Inputs) -> Array:
        stable = inputs["stable"]
        result = with_local_sums(xp, result, inputs["observed"])
        result = (slabs.inverse(result, stable.shape) if slabs else result) * inputs["unit"]
        restored = stabiliser.inverse(xp, mixed(basis.T, result) if joint else result, stable)
        return inputs["picture"] + (restored - inputs["picture"]) * inputs["share"]

    halo = (THICKEST, REACH, REACH)[1 - planes.ndim :]
    samples = TILE * channels * (1 if planes.ndim == 3 else 6)
    turns = channels * (1 if planes.ndim == 3 else THICKEST)
    solver, settings = InTurns(trained_step(), turns), {"sigma": energy.noise.sigma}
    return Plan(
        solver, feed, finish, turns, lambda _: halo, settings, tile_samples=samples, grid=GRID, fusable=FUSABLE / turns
    )


def plan_learned_deconvolve(energy: Energy) -> Plan:
    """Total variation first, and then a few rounds between the learned denoiser and the data."""
    if (axes := len(energy.gradient.spacing)) != 2:
        raise ValueError(f"prior is 'learned', and image has {axes} spatial axes; use 'tv', or a picture with 2")
    checks.choice("with prior 'learned', weight", energy.weight, (None,))
    opening = plan_admm(energy, curvature=0.08)
    assert isinstance(opening.solver, SpectralADMM)

    def feed(xp: Namespace, tile: Array, **settings: Array) -> Inputs:
        inputs = opening.feed(xp, tile, **settings)
        noise = inputs["noise"] * max(energy.strength, 1e-3) ** 0.5
        coupling, level = COUPLING * noise * noise * inputs["data_stiffness"], LAST_LEVEL * xp.sqrt(noise)
        levels = {"first_level": xp.maximum(level, FIRST_LEVEL), "last_level": level}
        share = OPENING_SHARE * xp.minimum(PSF_ERROR / inputs["noise"], 1.0) ** 2
        return {**inputs, **levels, "opening_share": share, "coupling": coupling, "bending": BENDING * coupling}

    halo = tuple(max(reach, REACH) for reach in opening.halo(OPENING_STEPS))
    solver = PlugAndPlay(opening.solver, OPENING_STEPS)
    return replace(opening, solver=solver, feed=feed, stop=ROUNDS, halo=lambda _: halo, fusable=FUSABLE)
