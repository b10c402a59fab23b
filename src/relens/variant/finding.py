"""Finding the regions of a picture that moved."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, ndimage

from firmware_runtime.tiling import Region, tiles

from ..core.progress import SILENT, Progress
from ..restore.psf import gaussian_psf
from .lines import Line, echoes, scene_power, smoothed

PATCH, STRIDE = 8, 4
DEFOCUS_HANDICAP = 8.0  # in so small a patch, a smeared edge looks much like one out of focus
WINDOWS = (128, 256)
HINT, PROOF = 5.5, 6.5  # standard deviations of an echo: in a window, and in the region that grew from it
MOST_TRIES = 12
BIAS = 0.5


class Patches:
    """Small patches of a picture in units of its noise. Being small, they place a blur's border closely."""

    def __init__(self, grey: np.ndarray) -> None:
        windows = sliding_window_view(np.pad(grey, (2, PATCH - 3), "reflect"), (PATCH, PATCH))[::STRIDE, ::STRIDE]
        self.basis = linalg.null_space(np.ones((1, PATCH**2))).astype(np.float32)  # brightness says nothing
        self.values = windows.reshape(*windows.shape[:2], -1) @ self.basis
        sharp, *soft = (self.surprise(gaussian_psf(width)) for width in (0.4, 0.9, 2))
        self.still = np.minimum(sharp, np.minimum(*soft) + DEFOCUS_HANDICAP)

    def surprise(self, psf: np.ndarray) -> np.ndarray:
        """Each patch's negative log-likelihood under this blur, at the contrast that suits it best."""
        shape = (fft.next_fast_len(2 * max(*psf.shape, 32), real=True),) * 2
        lags = fft.irfft2(scene_power(psf, shape, 1e-4), shape)
        rows, cols = np.indices((PATCH, PATCH)).reshape(2, -1)
        covariance = lags[rows[:, None] - rows, cols[:, None] - cols]
        variances, axes = np.linalg.eigh(self.basis.T @ covariance @ self.basis)
        power = np.outer(np.maximum(variances, 0), 2 ** np.arange(-2, 20, dtype=np.float32)) + 1
        return ((self.values @ axes) ** 2 @ (1 / power) + np.log(power).sum(0)).min(-1) / 2

    def odds(self, psf: np.ndarray) -> np.ndarray:
        """The log odds that a patch has this blur, against being still."""
        return self.still - self.surprise(psf)


def find_regions(grey: np.ndarray, longest: int, progress: Progress = SILENT) -> np.ndarray:
    """A label for each region with a line blur of its own. `grey` is in units of its noise.

    Windows in which a line echoes are the seeds. Each grows over the patches that suit its line, and stays if the
    echo is clear in what it grew to.
    """
    windows = [tile.source for side in WINDOWS for tile in tiles(grey.shape, (side, side), (side // 4,) * 2)]
    hints = []
    for window, _ in progress.part(0, 0.4).each(windows):
        part = grey[window]
        found = echoes(part, np.ones_like(part), min(longest, max(part.shape) // 3), 1)
        hints += [(line, window) for line in found if line.evidence > HINT]
    hints.sort(key=lambda hint: -hint[0].evidence)
    labels, patches, tried = np.zeros(grey.shape, np.int32), Patches(grey), list[Line]()
    for (line, window), _ in progress.part(0.4, 1).each(hints):
        if len(tried) == MOST_TRIES or (labels[window].any() and any(line.resembles(old) for old in tried)):
            continue
        tried.append(line)
        region = _grown(patches.odds(line.psf), window, line, grey.shape) & (labels == 0)
        if region.sum() > (3 * line.length) ** 2:
            box = ndimage.find_objects(region.view(np.uint8))[0]
            again = echoes(grey[box], region[box], longest, 1)
            if again and again[0].evidence > PROOF and again[0].resembles(line):
                labels[region] = labels.max() + 1
    return labels


def _grown(odds: np.ndarray, window: Region, line: Line, shape: tuple[int, ...]) -> np.ndarray:
    """The island of favourable odds that weighs most in the window, out to the ends of its smear."""
    favour = smoothed(np.clip(odds, -4, 4), 2.5) + BIAS
    islands, _ = ndimage.label(favour > 0)
    seed = tuple(slice(part.start // STRIDE, part.stop // STRIDE) for part in window)
    weights = np.bincount(islands[seed].ravel(), np.maximum(favour[seed], 0).ravel())
    chosen = np.isin(islands, np.flatnonzero(weights > 0.25 * weights.max())).astype(np.uint8)
    chosen = cv2.morphologyEx(chosen, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11)))
    chosen = ndimage.binary_fill_holes(chosen).repeat(STRIDE, 0).repeat(STRIDE, 1)[: shape[0], : shape[1]]
    return smoothed(cv2.filter2D(chosen.astype(np.float32), -1, line.psf), 3) > 0.05
