"""Pixels that no blur can have made, and that can be told without knowing it: specks and pasted patches."""

import cv2
import numpy as np

NORMAL_MAD = 0.6745
JUMP = 0.15  # of the contrast
HALO = 0.12  # of a speck's height
LARGEST_PATCH = 0.08  # of the picture
MOST_LEVEL = 0.25  # with more of it perfectly level, the picture is a drawing


def robust_deviation(residuals: np.ndarray) -> float:
    sample = residuals.reshape(-1)[:: max(residuals.size // 50_000, 1) | 1]
    return float(np.median(np.abs(sample))) / NORMAL_MAD


def despeckle(planes: np.ndarray, contrast: float) -> None:
    """Replace lone stray pixels of these float32 planes by their neighbours' median."""
    for plane in planes:
        for _ in range(2):  # clusters yield from the outside in
            median = cv2.medianBlur(plane, 3)
            distance = cv2.absdiff(plane, median)
            least = JUMP * contrast + 5 * robust_deviation(distance)
            if distance.max() <= least:
                break
            specks = distance > least + 5 * cv2.medianBlur(distance, 5)
            if not specks.any() or _have_halos(plane, specks):
                break
            np.copyto(plane, median, where=specks)


def _have_halos(plane: np.ndarray, specks: np.ndarray) -> bool:
    """A star or a glint came through the lens, and lifts its neighbours. A faulty pixel does not."""
    ground = cv2.medianBlur(plane, 5)[specks]
    neighbours = cv2.filter2D(plane, -1, np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32) / 4)[specks]
    own = plane[specks] - ground
    return float(np.mean((neighbours - ground) * own > HALO * own * own)) > 0.5


def pasted_patches(grey: np.ndarray, contrast: float) -> np.ndarray:
    """Perfectly level areas that end in a jump, in a picture that has grain: captions, masks and dead blocks."""
    square = np.ones((3, 3), np.uint8)
    level = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) == 0
    if not 0 < np.count_nonzero(level) < MOST_LEVEL * level.size:
        return np.zeros_like(level)
    count, labels = cv2.connectedComponents(cv2.dilate(level.view(np.uint8), square), connectivity=4)
    inside = labels > 0
    rim = inside & (cv2.erode(inside.view(np.uint8), square) == 0)
    # At a clipped light's rim the slope goes on outwards; at a patch's it is all in the one step.
    near, far = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((n, n)))[rim] for n in (3, 7))
    white = grey[rim] == grey.max()
    jumps = (near > JUMP * contrast) & (near > np.where(white, 0.9, 0.45) * far)
    pasted = np.bincount(labels[rim], jumps - np.where(white, 0.6, 0.4), count) > 0
    pasted &= np.bincount(labels[inside], minlength=count) < LARGEST_PATCH * level.size
    return pasted[labels]
