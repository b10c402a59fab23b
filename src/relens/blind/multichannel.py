"""The kernels of a burst's frames, estimated together."""

import numpy as np
from scipy import ndimage

from ..core.parallel import parallel_map
from ..core.progress import Progress
from .kernels import resized, unit_sum
from .pyramid import Pyramid
from .search import search

DETAIL = 2.0  # the cross-relation holds the kernels, so fainter edges may speak too
PHASES = np.array([0, 1 / 3, -1 / 3])
PHASE_STEPS = 4


def burst_pyramid(grey: np.ndarray, seen: np.ndarray, noise: float, robust: bool) -> Pyramid:
    contrast = float(grey.std(dtype=float)) or 1.0
    return Pyramid((grey - grey.mean()) / contrast, seen, noise / contrast, robust)


def joint_kernels(pyramid: Pyramid, side: int, progress: Progress) -> np.ndarray:
    """One kernel a frame, at most `side` across."""
    kernels = search(pyramid, side, progress.part(0, 0.45))
    return pyramid.refine(
        0, _on_the_grid(pyramid, kernels, progress.part(0.45, 0.75)), progress.part(0.75, 1), detail=DETAIL
    )


def _on_the_grid(pyramid: Pyramid, kernels: np.ndarray, progress: Progress) -> np.ndarray:
    """The kernels, all moved by the fraction of a pixel at which they are crispest.

    The data do not tell a shift of the scene from the opposite shift of all kernels. But a kernel cannot be negative,
    so between pixels it must be smeared. Crispness has a period of one pixel: three trials give its peak on each axis.
    """
    kernels = resized(kernels, kernels.shape[1] + 2)

    def trial(phase: float, share: Progress) -> np.ndarray:
        return pyramid.refine(0, _shifted(kernels, (phase, phase)), share, PHASE_STEPS, DETAIL)

    trials = np.stack(parallel_map(trial, PHASES.tolist(), progress))
    crispness = [np.sum(np.diff(trials, 2, axis) ** 2, axis=(1, 2, 3)) for axis in (2, 3)]
    best = np.angle(crispness @ np.exp(2j * np.pi * PHASES)) / (2 * np.pi)
    return _shifted(kernels, tuple(best))


def _shifted(kernels: np.ndarray, by: tuple[float, ...]) -> np.ndarray:
    return unit_sum(np.maximum([ndimage.shift(kernel, by, order=5, mode="grid-constant") for kernel in kernels], 0))
