"""The MAP estimate with fixed sizes and no branches, which can be traced into a graph for the device."""

from dataclasses import replace

import numpy as np

from ..core.kernel_step import normalised
from ..core.namespace import Array, Namespace
from .alternation import isolation
from .schedule import RATIO, alternation_at, coarsest_level, first_kernels, schedule_at, side_at

STEPS = 5
KERNEL_ITERATIONS = 4


def estimate_psf(xp: Namespace, patch: Array, psf_size: int, sigma: Array, steps: int = STEPS) -> Array:
    """The (1, psf_size, psf_size) kernel of a grey (1, rows, columns) patch, for an odd `psf_size`.

    These are the desktop's steps, on fewer levels, with `steps` on each. `sigma` is in the patch's units.
    """
    centred = patch - xp.mean(patch)
    contrast = xp.sqrt(xp.mean(centred * centred)) + 1e-20
    top = coarsest_level(psf_size)
    levels = [level for level in range(top, -1, -1) if level <= 1 or level % 2 == 0] if top else [0]
    kernels, last = first_kernels(1, side_at(levels[0], psf_size)), levels[0]
    for level in levels:
        side, factor = side_at(level, psf_size), RATIO**level
        if level != last:
            kernels, last = _recentred(xp, kernels, RATIO ** (last - level), side), level
        down, across = (_averaging(size, factor) for size in patch.shape[1:])
        observed = (down @ centred @ across.T if level else centred) / contrast
        inputs = schedule_at(xp, level, side, sigma / (contrast * factor), steps)
        solver = replace(
            alternation_at(level, robust=False), shocks=False, lp=False, kernel_iterations=KERNEL_ITERATIONS
        )
        problem, state = solver.start(xp, inputs | {"observed": observed, "kernels": kernels})
        for _ in range(steps):
            state = solver.step(xp, problem, state)
        kernels = normalised(xp, state.kernels * (0.5 - xp.sign(isolation(xp, state.kernels) - 0.7) * 0.499))
    return kernels


def _averaging(size: int, factor: float) -> np.ndarray:
    """The matrix that shrinks one axis."""
    edges = np.arange(max(int(size / factor), 1) + 1) * factor
    overlap = np.minimum(edges[1:, None], np.arange(size) + 1) - np.maximum(edges[:-1, None], np.arange(size))
    overlap = np.maximum(overlap, 0)
    return (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)


def _recentred(xp: Namespace, kernels: Array, factor: float, side: int) -> Array:
    """Interpolated linearly `factor` times finer, round their centre of mass."""
    old = np.arange(kernels.shape[1], dtype=np.float32) - kernels.shape[1] // 2
    distances = (np.arange(side, dtype=np.float32)[:, None] - side // 2) / factor - old
    down = xp.maximum(1 - xp.abs(distances + xp.sum(kernels * old[:, None])), 0.0)
    across = xp.maximum(1 - xp.abs(distances.T + xp.sum(kernels * old)), 0.0)
    return normalised(xp, down @ kernels @ across)
