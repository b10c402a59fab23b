"""Rendering a picture through an aperture, from its radiance and each pixel's blur."""

import math

import cv2
import numpy as np

from ..core.progress import Progress
from .aperture import Aperture, kernel
from .filters import resized, weighted

RATIO = math.sqrt(2)  # between the radii that are rendered; those in between are mixed from them
WIDEST_KERNEL = 4.0  # wider blurs are rendered on a shrunken picture


def refocused(picture: np.ndarray, radii: np.ndarray, aperture: Aperture, progress: Progress) -> np.ndarray:
    """Blur each pixel of a (row, column, channel) picture by its own radius.

    A pixel gathers little light from sharper pixels, so that a subject in focus does not glow into its background.
    """
    radii = np.minimum(radii, max(radii.shape))
    levels = [0.0, 0.8]
    while levels[-1] < radii.max():
        levels.append(levels[-1] * RATIO)
    place = np.interp(np.square(radii), np.square(levels), np.arange(len(levels))).astype(np.float32)
    result = weighted(picture, np.maximum(1 - place, 0))
    for index, radius in enumerate(levels[1:], 1):
        progress(index / len(levels))
        share = np.maximum(1 - np.abs(place - index), 0)
        if not share.any():
            continue
        shrink = math.ceil(radius / WIDEST_KERNEL)
        small = tuple(max(side // shrink, 1) for side in radii.shape)
        giving = resized(np.clip(radii * (2 / radius), 1e-3, 1), small)
        light, cover = (
            cv2.filter2D(part, -1, kernel(aperture, radius / shrink)).reshape(part.shape)
            for part in (weighted(resized(picture, small), giving), giving)
        )
        result += weighted(resized(weighted(light, 1 / cover), radii.shape), share)
    return result
