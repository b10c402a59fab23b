"""Looking over a frame before its tiles are restored."""

import itertools
from collections.abc import Sequence

import numpy as np

MOST_PLACES = 9  # along each axis


def informative_patch(planes: np.ndarray, size: Sequence[int], white: float) -> np.ndarray:
    """The grey patch that says most of the blur: strong edges in every direction, and no clipped lights."""
    places = (
        np.unique(np.linspace(0, max(length - side, 0), min(2 * length // side + 1, MOST_PLACES)).astype(int))
        for length, side in zip(planes.shape[1:], size, strict=True)
    )
    patches = (planes[:, top : top + size[0], left : left + size[1]] for top, left in itertools.product(*places))
    return max(patches, key=lambda patch: _information(patch, white)).mean(0, np.float32, keepdims=True)


def shrunk(grey: np.ndarray, factor: int) -> np.ndarray:
    """The means of square blocks."""
    height, width = (side // factor for side in grey.shape)
    return grey[: height * factor, : width * factor].reshape(height, factor, width, factor).mean((1, 3), np.float32)


def _information(patch: np.ndarray, white: float) -> float:
    """The smaller eigenvalue of the structure tensor, at a scale that noise does not reach."""
    if min(patch.shape[1:]) < 8:
        return 0.0
    coarse = shrunk(patch.mean(0, np.float32), 4).astype(float)
    slopes = np.stack([np.diff(coarse, axis=0)[:, 1:].ravel(), np.diff(coarse, axis=1)[1:].ravel()])
    (down, both), (_, across) = slopes @ slopes.T
    return ((down + across) - np.hypot(down - across, 2 * both)) / (1 + 200 * np.mean(patch >= white))
