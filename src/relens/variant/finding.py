"""Finding the regions of a picture that moved."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, ndimage

from ..blind.regions import shrunk
from ..core.progress import SILENT, Progress
from .lines import LENSES, STILL, Line, echoes, scene_power, smoothed, surroundings

PATCH, STRIDE = 8, 4
DEFOCUS_HANDICAP = 8.0  # in so small a patch, a smeared edge looks much like one out of focus
BIAS = 0.5  # an object's flat parts say nothing, and should go with it
HINT, PROOF = 3.0, 5.0  # standard deviations of an echo: in a seed, and in the region that grew from it
ISLANDS = 3  # tried for each direction
MOST_SEEDS = 24
LEAST_AREA = 1600
SEARCHED_PIXELS = 600_000


class Patches:
    """Small patches of a picture in units of its noise. Being small, they place a blur's border closely."""

    def __init__(self, grey: np.ndarray) -> None:
        windows = sliding_window_view(np.pad(grey, (2, PATCH - 3), "reflect"), (PATCH, PATCH))[::STRIDE, ::STRIDE]
        self.basis = linalg.null_space(np.ones((1, PATCH**2))).astype(np.float32)  # brightness says nothing
        self.values = windows.reshape(*windows.shape[:2], -1) @ self.basis
        sharp, *soft = (self.surprise(STILL, lens) for lens in LENSES)
        self.still = np.minimum(sharp, np.minimum(*soft) + DEFOCUS_HANDICAP)

    def surprise(self, line: Line, lens: float = LENSES[0]) -> np.ndarray:
        """Each patch's negative log-likelihood under this blur, at the contrast that suits it best."""
        shape = (fft.next_fast_len(2 * max(int(line.length), 32), real=True),) * 2
        lags = fft.irfft2(scene_power(line, lens, shape, 1e-4), shape)
        rows, cols = np.indices((PATCH, PATCH)).reshape(2, -1)
        covariance = lags[rows[:, None] - rows, cols[:, None] - cols]
        variances, axes = np.linalg.eigh(self.basis.T @ covariance @ self.basis)
        power = np.outer(np.maximum(variances, 0), 2 ** np.arange(-2, 20, dtype=np.float32)) + 1
        return ((self.values @ axes) ** 2 @ (1 / power) + np.log(power).sum(0)).min(-1) / 2

    def favour(self, line: Line) -> np.ndarray:
        """The log odds that a patch has this blur, against being still, evened out over its neighbours."""
        return smoothed(np.clip(self.still - self.surprise(line), -4, 4), 2.5) + BIAS


def find_regions(grey: np.ndarray, longest: int, progress: Progress = SILENT) -> np.ndarray:
    """A label for each region with a line blur of its own. `grey` is in units of its noise."""
    factor = math.sqrt(grey.size / SEARCHED_PIXELS)
    if factor > 1:  # the noise falls less than averaging would have it, since neighbours share theirs
        labels = find_regions(
            shrunk(grey[None], 1.01 * factor)[0] * factor**0.5, max(int(longest / factor), 8), progress
        )
        return cv2.resize(labels, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    patches = Patches(grey)
    seeds = sorted(_seeds(grey, patches, longest, progress.part(0, 0.5)), key=lambda seed: -seed[0].evidence)
    labels, best, kept = np.zeros(grey.shape, np.int32), np.full(grey.shape, -np.inf), list[Line]()
    for (line, seed), _ in progress.part(0.5, 1).each(seeds[:MOST_SEEDS]):
        favour = patches.favour(line)
        core = _grown(favour, seed)
        region = _enlarged(core, grey.shape)
        if any(line.resembles(kept[label - 1]) for label in np.unique(labels[region]) if label):
            continue
        again = _echo_along(grey, region, line.angle, longest)
        if again and again.evidence > PROOF and again.resembles(line):
            kept.append(again)
            smear = smoothed(cv2.filter2D(region.astype(np.float32), -1, line.psf), 3) > 0.1
            claim = _enlarged(smoothed(favour, 2), grey.shape)
            won = smear & (claim > best)
            labels[won], best[won] = len(kept), claim[won]
    return labels


def _seeds(grey: np.ndarray, patches: Patches, longest: int, progress: Progress) -> Iterator[tuple[Line, np.ndarray]]:
    """Likely lines, each with the patches that suggest it: the islands that are smooth in one direction, and echo."""
    for angle, _ in progress.each(range(0, 180, 15)):
        favour = patches.favour(Line(PATCH + 1, angle))
        islands, _ = ndimage.label(_closed(favour > 0))
        weights = np.bincount(islands.ravel(), np.maximum(favour, 0).ravel())
        for island in np.argsort(-weights[1:])[:ISLANDS] + 1:
            line = _echo_along(grey, _enlarged(islands == island, grey.shape), angle, longest)
            if line and line.evidence > HINT:
                yield line, islands == island


def _echo_along(grey: np.ndarray, region: np.ndarray, angle: float, longest: int) -> Line | None:
    if region.sum() < LEAST_AREA:
        return None
    box = surroundings(region, 4)
    found = echoes(grey[box], region[box], min(longest, int(region.sum() ** 0.5 / 2)), 3)
    return next((line for line in found if abs((line.angle - angle + 90) % 180 - 90) < 20), None)


def _grown(favour: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """The favourable islands that weigh most within the seed."""
    islands, _ = ndimage.label(favour > 0)
    weights = np.bincount(islands[seed], np.maximum(favour[seed], 0))
    return _closed(np.isin(islands, np.flatnonzero(weights > 0.1 * weights.max())))


def _closed(area: np.ndarray) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    return ndimage.binary_fill_holes(cv2.morphologyEx(area.view(np.uint8), cv2.MORPH_CLOSE, disc))


def _enlarged(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From patches to pixels."""
    return values.repeat(STRIDE, 0).repeat(STRIDE, 1)[: shape[0], : shape[1]]
