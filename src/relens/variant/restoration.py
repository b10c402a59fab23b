"""Undoing a known blur that changes across the picture."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from firmware_runtime.tiling import Shape, Tile, fitting_tile, tiles

from ..core.engines import NUMPY, EngineName, choose_engine
from ..core.fidelities import LEAST_SQUARES, Fidelity
from ..core.parallel import CORES, parallel_map
from ..core.plan import SAMPLES_AT_ONCE
from ..core.progress import SILENT, Progress
from ..core.solvers.admm import RELAXATION
from ..core.solvers.varying_admm import VaryingADMM
from ..restore.deconvolve import DEFAULT_CURVATURE, DEFAULT_TV_SHARE
from ..restore.energy import TYPICAL_SLOPE, Energy
from ..restore.planners import plan_admm
from .grid import PsfGrid
from .terms import tile_terms

STEPS = 16
TILE_SIDES = (152, 208, 288, 384, 512)
FEW_TERMS = 8
HALO = 1.5
MODEL_ERROR = 0.12  # as a share of the noise


def restore(
    planes: Any,
    grid: PsfGrid,
    energy: Energy,
    *,
    iterations: int | None = None,
    trust: np.ndarray | None = None,
    fidelity: Fidelity = LEAST_SQUARES,
    engine: EngineName = "auto",
    progress: Progress = SILENT,
) -> np.ndarray:
    """The sharp planes, float32. Tiles keep the work in cache, and within one the blur needs few terms."""
    plan = plan_admm(replace(energy, strength=energy.strength * DEFAULT_TV_SHARE), curvature=DEFAULT_CURVATURE)
    solver = VaryingADMM(energy.prior, fidelity, energy.gradient, RELAXATION if fidelity == LEAST_SQUARES else 1.5)
    tolerance = MODEL_ERROR * max(energy.noise.sigma / energy.contrast, 0.005) / TYPICAL_SLOPE
    halo = _halo(grid)
    shape = planes.shape[1:]
    size = _tile_size(grid, shape, halo, tolerance)
    runner = choose_engine(engine, solver, (len(planes), *size), 0)
    result = np.empty_like(planes, np.float32)

    def solve(tile: Tile, share: Progress) -> None:
        terms = tile_terms(grid, tile.source, tolerance)
        given = {} if trust is None else {"trust": trust[:, *tile.source]}
        observed = np.ascontiguousarray(planes[:, *tile.source], np.float32)
        inputs = dict(plan.feed(NUMPY, observed, psf=terms.typical, **given, **plan.settings))
        inputs |= {"psf": terms.psf, "mixture": terms.mixture, "ceiling": terms.ceiling}
        sharp = plan.finish(NUMPY, runner.solve(solver, inputs, iterations or STEPS, share), inputs)
        result[:, *tile.target] = sharp[:, *tile.keep]

    threads = min(max(SAMPLES_AT_ONCE // (4 * len(planes) * math.prod(size)), 1), CORES)
    parallel_map(solve, tiles(shape, size, halo), progress, threads)
    return result


def _tile_size(grid: PsfGrid, shape: Shape, halo: Shape, tolerance: float) -> Shape:
    """The largest tile that needs few terms, unless its halo would cost more than the terms do."""
    least = math.prod(7 * reach for reach in halo)
    size, *larger = dict.fromkeys(fitting_tile(shape, halo, max(side**2, least)) for side in TILE_SIDES)
    for candidate in larger:
        pieces = tiles(shape, candidate, halo)
        if any(len(tile_terms(grid, tile.source, tolerance).psf) > FEW_TERMS for tile in (pieces[0], pieces[-1])):
            break
        size = candidate
    return size


def _halo(grid: PsfGrid) -> tuple[int, ...]:
    """How far a tile's border shows: a multiple of the reach of nearly all of the widest PSF."""
    halo = []
    for axis in (2, 3):
        profiles = np.abs(grid.psfs).sum((5 - axis, *range(4, grid.psfs.ndim))).reshape(-1, grid.psfs.shape[axis])
        distance = np.abs(np.arange(profiles.shape[1]) - profiles.shape[1] // 2)
        order = np.argsort(distance)
        enclosed = (np.cumsum(profiles[:, order], axis=1) / profiles.sum(1, keepdims=True)).min(0)
        halo.append(int(HALO * distance[order][np.searchsorted(enclosed, 0.95)]) + 8)
    return tuple(halo)
