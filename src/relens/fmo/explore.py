"""The first stage: patches of a frame that differ from the running background."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .clip import Clip

REACH = 4  # frames on each side that make the running background
MOST_BLOBS = 16
FAINTEST = 0.022  # of the clip's range: compression leaves changes about this large where there is no noise
SLACK = 0.35  # pixels by which an edge may shimmer


@dataclass(frozen=True, eq=False)
class Blob:
    """A connected change. Places are row + i·column; `spread` is the covariance of rows and columns."""

    index: int
    centre: complex
    spread: np.ndarray
    change: np.ndarray  # the sum of frame − background, for each channel
    mass: float
    energy: float

    def variance(self, direction: complex) -> float:
        unit = np.array([direction.real, direction.imag]) / (abs(direction) or 1)
        return float(unit @ self.spread @ unit)

    @property
    def axis(self) -> complex:
        """The direction in which it is longest."""
        (rows, both), (_, columns) = self.spread
        return complex(np.exp(0.5j * math.atan2(2 * both, rows - columns)))

    @property
    def width(self) -> float:
        return 4 * math.sqrt(self.variance(self.axis * 1j))

    @property
    def length(self) -> float:
        return 4 * math.sqrt(self.variance(self.axis))


def explore(clip: Clip, index: int) -> list[Blob]:
    """The strongest changes in a frame, strongest first."""
    return find_blobs(clip.small(index), running_background(clip, index), clip.shrink, index)


def running_background(clip: Clip, index: int) -> np.ndarray:
    """The median of five steadied frames, every other one, so that an object may linger for a few."""
    first = max(0, min(index - REACH, clip.length - 1 - 2 * REACH))
    last = min(first + 2 * REACH, clip.length - 1)
    a, b, c, *rest = (
        steadied(clip, other, index) for other in np.linspace(first, last, 5 if last > 3 else 3).round().astype(int)
    )
    if rest:
        d, e = rest
        a, b = np.maximum(np.minimum(a, b), np.minimum(d, e)), np.minimum(np.maximum(a, b), np.maximum(d, e))
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def find_blobs(picture: np.ndarray, background: np.ndarray, shrink: int, index: int = 0) -> list[Blob]:
    """The pictures are smaller than the frame by `shrink`; the blobs are in the frame's pixels."""
    mean = np.full((1, picture.shape[2]), 1 / picture.shape[2])
    change = np.atleast_3d(cv2.GaussianBlur(picture - background, (5, 5), 1.0))
    size = cv2.sqrt(cv2.transform(change * change, mean))
    edges = cv2.morphologyEx(cv2.transform(background, mean), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    floor = max(FAINTEST, 2.6 * float(np.quantile(size[::5, ::5], 0.8)))
    size -= cv2.blur(edges, (3, 3)) * (SLACK / 2 / shrink)
    joined = cv2.morphologyEx((size > floor).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5)))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    blobs = []
    for label in 1 + np.argsort(-boxes[1:, 4])[: 2 * MOST_BLOBS]:
        left, top, width, height, area = boxes[label]
        box = np.s_[top : top + height, left : left + width]
        weights = np.where(labels[box] == label, np.maximum(size[box], 0), 0)
        if area < 8 or weights.max() < 1.4 * floor:
            continue
        moments = cv2.moments(weights)
        mass = moments["m00"]
        centre = complex(top + moments["m01"] / mass + 0.5, left + moments["m10"] / mass + 0.5) * shrink - (0.5 + 0.5j)
        spread = np.array([[moments["mu02"], moments["mu11"]], [moments["mu11"], moments["mu20"]]]) / mass
        total, energy = change[box][weights > 0].sum(axis=0), float(np.vdot(weights, weights))
        cell = shrink**2
        blobs.append(Blob(index, centre, (spread + np.eye(2) / 12) * cell, total * cell, mass * cell, energy * cell))
    return sorted(blobs, key=lambda blob: -blob.energy)[:MOST_BLOBS]


def steadied(clip: Clip, other: int, index: int) -> np.ndarray:
    """The small picture of frame `other`, as frame `index` would have seen it."""
    picture, gain = clip.small(int(other)), clip.camera.gains[index] / clip.camera.gains[other]
    if abs(gain - 1) > 0.004:
        picture = picture * np.float32(gain)
    matrix = clip.camera.between(index, other)
    if matrix is None:
        return picture
    half = (clip.shrink - 1) / 2
    enlarge = np.array([[clip.shrink, 0, half], [0, clip.shrink, half], [0, 0, 1]])
    canvas = clip.small(index).copy()  # what the other frame does not see counts as unchanged
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    small = np.linalg.inv(enlarge) @ matrix @ enlarge
    return np.atleast_3d(
        cv2.warpPerspective(picture, small, picture.shape[1::-1], canvas, flags, cv2.BORDER_TRANSPARENT)
    )
