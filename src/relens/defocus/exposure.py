"""Undoing the drift of exposure and white balance along a stack."""

import cv2
import numpy as np

from ..core.alignment import valid_area
from ..core.parallel import parallel_map
from ..core.progress import Progress
from .filters import resized, smooth
from .registration import Chain, moved

SHADE_CELLS = 48  # across the frame, at most: so coarse that blur matters little
DOUBT = 10_000  # the cells that count as one measurement, over the variance expected of a gain
UNCHANGED = (1.0, 0.0)


def exposures(colours: np.ndarray, chain: Chain, progress: Progress) -> np.ndarray:
    """The gains and the offsets that give each used slice the reference's exposure, as (slice, 2, channel)."""
    zoom = min(SHADE_CELLS / max(colours.shape[1:3]), 1 / 8)
    height, width = (max(round(side * zoom), 1) for side in colours.shape[1:3])

    def shading(index: int) -> tuple[np.ndarray, np.ndarray]:
        """The local mean and deviation of each channel."""
        moments = []
        for power in (colours[index], np.square(colours[index])):
            small = resized(power, (2 * height, 2 * width))
            small = resized(moved(small, chain.motions[index].resized(small.shape[:2]), "linear"), (height, width))
            moments.append(smooth(np.ascontiguousarray(np.moveaxis(small, 2, 0)), 1.0))
        return moments[0], np.sqrt(np.maximum(moments[1] - np.square(moments[0]), 0))

    wanted, wanted_spread = shading(chain.reference)

    def fit(index: int, _: Progress) -> list[tuple[float, float]]:
        seen = valid_area(chain.motions[index].resized((height, width)), min(height, width) // 12)
        means, spreads = shading(index)
        return [_fit(*planes, seen) for planes in zip(means, wanted, spreads - wanted_spread, strict=True)]

    return np.moveaxis(np.array(parallel_map(fit, list(chain.motions), progress), np.float32), 2, 1)


def _fit(plane: np.ndarray, wanted: np.ndarray, sharper: np.ndarray, seen: np.ndarray) -> tuple[float, float]:
    """A robust fit of wanted ≈ gain·plane + offset, beside two terms that take up what a change of focus does.

    Blur flattens the shading by a multiple of its Laplacian, and under a camera's gamma it brightens whatever loses
    contrast: `sharper` is the change of the local deviation.
    """
    count = int(seen.sum())
    if count < 30:
        return UNCHANGED
    terms = np.stack(
        [plane[seen], np.ones(count), cv2.Laplacian(plane, -1)[seen], sharper[seen] - sharper[seen].mean()]
    )
    change, weights = (wanted - plane)[seen], np.ones(count)
    misfit = 0.0
    for _ in range(3):
        weighted = terms * (weights / weights.sum())
        # Where the shading is too faint beside the misfit to measure a gain on, the damping keeps it at 1.
        damping = np.diag([1e-3 + DOUBT * misfit / count, 0, 1e-6, 1e-4])
        fit = np.linalg.solve(weighted @ terms.T + damping, weighted @ change)
        squares = (change - fit @ terms) ** 2
        misfit = float(np.median(squares)) + 1e-12
        weights = 1 / (1 + squares / (9 * misfit))
    # Where parts of a specimen fade and others appear, as under a confocal microscope, no exposure explains it.
    explained = squares.mean() < 0.03 * wanted[seen].var() + 1e-3
    return (1 + fit[0], fit[1]) if explained and 1 / 3 < 1 + fit[0] < 3 else UNCHANGED
