"""Following a hand-held camera, and the brightness of the light."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from ..core.alignment import Aligner, Motion, warp
from ..core.noise import estimate_noise

CELLS = (8, 6)
STILL = 0.12  # of a small picture's pixel: less motion than this is not worth the blur of resampling
KEY_DRIFT = 0.03  # of the picture's side
KEY_AGE = 30


@dataclass
class Camera:
    """For each frame, the homography from the scene's (x, y) to the frame's, and the brightness of the light."""

    matrices: list[np.ndarray] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)

    def between(self, source: int, target: int) -> np.ndarray | None:
        """The homography from one frame to another, or None if the camera stood still."""
        if self.matrices[source] is self.matrices[target]:
            return None
        return self.matrices[target] @ np.linalg.inv(self.matrices[source])

    def carry(self, points: Any, source: int, target: int) -> Any:
        """Where points of the scene, as row + i·column, lie in another frame."""
        matrix = self.between(source, target)
        if matrix is None:
            return points
        x, y, w = (row[0] * points.imag + row[1] * points.real + row[2] for row in matrix)
        return (y + 1j * x) / w


class Stabiliser:
    """Extends a `Camera` frame by frame, by comparing small grey pictures with a recent key picture.

    The camera counts as moved only if most edges have, and aligning puts them back. So neither an object on a blank
    wall, nor a person or a shadow that fills much of the picture, passes for the scene.
    """

    def __init__(self, first: np.ndarray, shrink: int, align: bool) -> None:
        self.camera = Camera([np.eye(3)], [1.0])
        self.shrink, self.align = shrink, align and min(first.shape) >= 32
        self.noise = estimate_noise(first).sigma
        self.aligner: Aligner | None = None
        self.jitter = 0.0  # how far edges have lately seemed to move when the camera had not
        self._set_key(first)

    def add(self, picture: np.ndarray) -> None:
        matrix, key_gain = self.camera.matrices[self.key_index], self.camera.gains[self.key_index]
        gain = float(np.clip(np.median((_cells(picture) + 0.02) / np.maximum(_cells(self.key) + 0.02, 0.01)), 0.5, 2))
        stale = len(self.camera.gains) - self.key_index >= KEY_AGE
        if self.align and (before := self._displacement(picture / gain)) > max(STILL, self.jitter):
            self.aligner = self.aligner or Aligner(self.key, "homography", points=3000)
            found = self.aligner(picture)
            if found.ok and self._displacement(warp(picture, found.motion, "cubic") / gain) < 0.75 * before:
                height, width = (side * self.shrink for side in picture.shape)
                matrix, gain = found.motion.resized((height, width)).matrix @ matrix, float(np.clip(found.gain, 0.5, 2))
                stale |= _reach(found.motion) > KEY_DRIFT * max(picture.shape)
            else:
                stale, self.jitter = True, min(1.3 * before, 3 * STILL)
        self.jitter *= 0.99
        self.camera.matrices.append(matrix)
        self.camera.gains.append(gain * key_gain)
        if stale:
            self._set_key(picture)

    def _set_key(self, picture: np.ndarray) -> None:
        self.key, self.key_index = picture, len(self.camera.gains) - 1
        self.aligner = None
        self.detail = _detail(picture)
        self.edges = _cells(sum(cv2.Sobel(self.detail, -1, *order, scale=1 / 8) ** 2 for order in ((0, 1), (1, 0))))
        self.textured = self.edges > max(0.15 * self.noise**2, 0.01 * self.edges.max(), 1e-7)

    def _displacement(self, picture: np.ndarray) -> float:
        """By about how many pixels most of the key's edges have moved."""
        if self.textured.mean() < 0.2:
            return 0.0
        change = _cells((_detail(picture) - self.detail) ** 2) - 0.1 * self.noise**2
        return float(np.sqrt(max(np.quantile(change[self.textured] / self.edges[self.textured], 0.3), 0)))


def _detail(picture: np.ndarray) -> np.ndarray:
    """Without the finest noise, and without soft shadows."""
    return cv2.GaussianBlur(picture, (5, 5), 1.0) - cv2.blur(picture, (9, 9))


def _cells(picture: Any) -> np.ndarray:
    return cv2.resize(picture, CELLS, interpolation=cv2.INTER_AREA)


def _reach(motion: Motion) -> float:
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], float) * motion.shape[::-1]
    return float(np.abs(motion(corners) - corners).max())
