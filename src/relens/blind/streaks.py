"""The kernel as small lights draw it. At night their streaks say more than the edges do."""

import cv2
import numpy as np
from scipy import ndimage

from .kernels import NEIGHBOURS, centred, centroid, compact, enlarged, odd, unit_sum

WIDEST = 11  # a streak's width, in pixels
SHORTEST = 13
THICKEST = 0.4  # the share of its square that a streak may fill
SURROUND = 6
ISOLATION = 5.0  # how many times brighter than its surround
CANDIDATES = 24
AGREEMENT = 0.85
WITNESSES = 3


def streak_kernel(picture: np.ndarray, trust: np.ndarray, side: int) -> np.ndarray | None:
    """The shape, at most `side` across, that several separate thin bright objects share, if there is one."""
    streaks = _isolated_streaks(picture, trust, side)
    if len(streaks) < WITNESSES:
        return None
    size = max(len(shape) for shape, _, _ in streaks)
    shapes = np.stack([enlarged(shape[None], 1, 2 * size + 1, centroid(shape))[0] for shape, _, _ in streaks])
    soft = np.stack([cv2.GaussianBlur(shape, (0, 0), 1.5).ravel() for shape in shapes])
    soft /= np.linalg.norm(soft, axis=1, keepdims=True)
    groups = [np.flatnonzero(alike) for alike in soft @ soft.T > AGREEMENT]
    group = max(groups, key=len)
    if len({streaks[index][1] for index in group}) < WITNESSES:
        return None
    # Clipping and a light's own size both widen its streak, so the thinnest unclipped one is nearest the kernel.
    best = max(group, key=lambda index: np.sum(shapes[index] ** 2) * streaks[index][2])
    return centred(compact(shapes[best][None]), 0)[0]


def _isolated_streaks(picture: np.ndarray, trust: np.ndarray, side: int) -> list[tuple[np.ndarray, tuple, float]]:
    """Each one's shape, its brightest place, and its trust; the most isolated first."""
    ridges = cv2.morphologyEx(cv2.GaussianBlur(picture, (0, 0), 0.7), cv2.MORPH_TOPHAT, np.ones((WIDEST, WIDEST)))
    found = []
    for level in ridges.max() * np.array([0.4, 0.2, 0.1], np.float32):
        labels, _ = ndimage.label(ridges > level, NEIGHBOURS)
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            inside = all(
                part.start >= SURROUND and part.stop + SURROUND <= n for part, n in zip(box, picture.shape, strict=True)
            )
            length = max(part.stop - part.start for part in box)
            if not (inside and SHORTEST <= length <= side):
                continue
            around = tuple(slice(part.start - SURROUND, part.stop + SURROUND) for part in box)
            own, patch = ndimage.binary_dilation(labels[around] == label), ridges[around]
            isolation = patch[own].mean() / (patch[~own].mean() + 0.01 * level)
            thin = np.sum(labels[box] == label) < THICKEST * length**2
            if thin and isolation > ISOLATION and patch.max() > 2 * level:
                shape = np.maximum(patch - max(level / 2, patch.max() / 6), 0) * own
                shape = np.pad(shape, [(0, odd(max(shape.shape)) - size) for size in shape.shape])
                peak = np.add(np.unravel_index(shape.argmax(), shape.shape), [part.start for part in around])
                found.append((isolation, unit_sum(shape[None])[0], tuple(peak), float(trust[around][own].mean())))
    return [streak[1:] for streak in sorted(found, key=lambda streak: -streak[0])[:CANDIDATES]]
