"""The surveyed stack in the reference's geometry and exposure: what the depth is worked out from."""

from typing import NamedTuple

import numpy as np

from ..core.alignment import valid_area
from ..core.alignment.motion import Interpolation
from ..core.parallel import parallel_map
from ..core.progress import Progress
from .filters import exposed, resized, smooth, weighted
from .registration import Chain, moved
from .survey import Survey

REGION = 24  # pixels: the side of the regions in which a change of focus is looked for


class Aligned(NamedTuple):
    """The used slices' thumbnails, their focus measures, where they have data, and the measure of noise alone."""

    colours: list[np.ndarray]
    energy: np.ndarray
    seen: np.ndarray
    noise: float

    def fused(self, weights: np.ndarray) -> np.ndarray:
        """A small all-in-focus picture."""
        picture = np.zeros_like(self.colours[0])
        for colours, weight in zip(self.colours, weights, strict=True):
            picture += weighted(colours, weight)
        return picture


def aligned(
    survey: Survey, chain: Chain, exposures: np.ndarray, interpolation: Interpolation, progress: Progress
) -> Aligned:
    """The survey's thumbnails are overwritten. A stack whose focus does not change is refused.

    The focus measure was taken before any warp, since interpolation would blur some slices more than others.
    """
    used = list(chain.motions)
    energy = np.empty((len(used), *survey.energy.shape[1:]), np.float32)
    seen = np.empty(energy.shape, bool)

    def place(at: int, _: Progress) -> np.ndarray:
        motion, colours = chain.motions[used[at]], survey.colours[used[at]]
        energy[at] = moved(survey.energy[used[at]], motion, "linear") * np.square(exposures[at, 0].mean())
        seen[at] = valid_area(motion)
        colours[...] = exposed(moved(colours, motion, interpolation), exposures[at])
        return colours

    colours = parallel_map(place, range(len(used)), progress)
    height, width = (max(side // max(REGION // survey.cell, 2), 1) for side in energy.shape[1:])
    regions = np.stack([resized(plane, (height, width)) for plane in energy])
    common = resized(np.asarray(seen.all(axis=0), np.float32), (height, width))
    inside = common >= 0.99 * common.max()
    noise = float(np.quantile(regions[:, inside].min(axis=0), 0.1) + 1e-4 * regions.mean())
    regions = smooth(regions * inside, 0.7)[:, inside]
    if not np.any(regions.max(axis=0) > 1.3 * regions.min(axis=0) + 0.3 * noise):
        raise ValueError(
            "stack shows no change of focus: its slices are equally sharp everywhere; give slices focused at "
            "different distances, or use `super_resolve` or `deblur_burst` for a burst"
        )
    return Aligned(colours, energy, seen, noise)
