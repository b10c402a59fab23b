"""The surroundings of an object in one frame, with the background that lies behind it.

Places are complex numbers, row + i·column, in the frame's pixels.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from .clip import Clip

NEAR = (-3, -2, -1, 1, 2, 3)
FARTHER = ((-5, -4, 4), (-9, -7), (-16, -12))
DOUBT = 0.04  # of the clip's range: where frames disagree by this much, the background is half trusted
CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


class Footprint(NamedTuple):
    """What an ellipse sweeps along a path. The ellipse is xᵀ·shape⁻¹·x ≤ 1."""

    points: np.ndarray
    shape: np.ndarray

    def outline(self, grow: float = 1.0, margin: float = 0.0) -> np.ndarray:
        squares, axes = np.linalg.eigh(self.shape)
        first, second = (axes[0] + 1j * axes[1]) * (np.sqrt(np.maximum(squares, 0)) * grow + margin)
        return first * CIRCLE.real + second * CIRCLE.imag

    def moved(self, by: complex) -> "Footprint":
        return Footprint(self.points + by, self.shape)


Footprints = Callable[[int], Iterable[Footprint]]  # where objects are in each frame


@dataclass(frozen=True)
class Window:
    """A grid of `shape` cells, each `scale` pixels wide, whose first pixel is `origin`."""

    origin: complex
    shape: tuple[int, int]
    scale: int

    @staticmethod
    def around(footprints: Sequence[Footprint], scale: int, margin: float) -> list["Window"]:
        """Windows of one size with fast transforms, each round its footprint."""
        boxes = []
        for footprint in footprints:
            points, reach = footprint.points, np.sqrt(np.diag(footprint.shape)) + margin
            places = np.stack([points.real, points.imag], axis=1)
            boxes.append((places.min(axis=0) - reach, places.max(axis=0) + reach))
        sides = np.max([high - low for low, high in boxes], axis=0) / scale + 2
        rows, columns = (fft.next_fast_len(int(side), real=True) for side in sides)
        corners = [np.round((low + high - np.array([rows, columns]) * scale) / 2) for low, high in boxes]
        return [Window(complex(*corner), (rows, columns), scale) for corner in corners]

    def cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin + (0.5 + 0.5j)) / self.scale - (0.5 + 0.5j)

    def places(self) -> np.ndarray:
        rows, columns = ((np.arange(side) + 0.5) * self.scale - 0.5 for side in self.shape)
        return self.origin + rows[:, None] + 1j * columns

    def cover(self, footprints: Iterable[Footprint], grow: float = 1.15, margin: float = 2.0) -> np.ndarray:
        """Which cells the footprints touch."""
        mask = np.zeros(self.shape, np.uint8)
        for footprint in footprints:
            corners = footprint.points[np.linspace(0, len(footprint.points) - 1, 5).astype(int)]
            rims = self.cells(corners[:, None] + footprint.outline(grow, margin))
            polygons = (np.stack([rims.imag, rims.real], axis=-1).clip(-2000, 30000) * 8).astype(np.int32)
            for pair in itertools.pairwise(polygons):
                cv2.fillConvexPoly(mask, cv2.convexHull(np.concatenate(pair)), 1, shift=3)
        return mask.view(bool)


@dataclass(frozen=True)
class View:
    """`change` is frame − background. Both are (channel, row, column) in the clip's levels."""

    index: int
    window: Window
    change: np.ndarray
    background: np.ndarray
    trust: np.ndarray
    noise: float
    unrest: np.ndarray  # the squared amount by which the background differs between frames


def cut_view(clip: Clip, index: int, window: Window, footprints: Footprints, others: Iterable[Footprint] = ()) -> View:
    """The background is the median of the nearest frames in which no object covers it. `others` are not trusted."""
    picture, inside = _cut(clip, index, index, window)
    needed = window.cover(footprints(index)) & inside
    layers, count = [], np.zeros(window.shape, int)
    for offsets in (NEAR, *FARTHER):
        for other in (index + offset for offset in offsets if 0 <= index + offset < len(clip.camera.gains)):
            layer, clear = _cut(clip, other, index, window)
            carried = [Footprint(clip.camera.carry(f.points, other, index), f.shape) for f in footprints(other)]
            clear = clear & ~window.cover(carried)
            layers.append(np.where(clear, layer, np.inf))
            count += clear
        if count[needed].min(initial=3) >= min(3, clip.length - 1):
            break
    ranked = np.sort(np.stack(layers, axis=-1), axis=-1)
    ranks = np.stack(
        [(count - 1) // 2, count // 2, count // 7, count - 1 - count // 7, count // 3, count - 1 - count // 3], axis=-1
    ).clip(0)
    ranked = np.take_along_axis(ranked, ranks[None], axis=-1)
    ranked[:, count == 0] = 0
    background = (ranked[..., 0] + ranked[..., 1]) / 2
    unrest, doubt = (((ranked[..., low + 1] - ranked[..., low]) ** 2).mean(axis=0) for low in (2, 4))
    hidden = count == 0
    if hidden.any():
        background = _filled(np.where(hidden, picture, background), hidden & needed)
    change = (picture - background) * inside
    trusted = inside & ~window.cover(others)
    calm = change[:, trusted & ~needed & ~hidden]
    noise = 1.48 * float(np.median(np.abs(calm))) if calm.size else 0.0
    trust = (trusted * np.where(hidden, 0.1, 1.0) / (1 + doubt / (DOUBT**2 + 4 * noise**2))).astype(np.float32)
    return View(index, window, change, background, trust, max(noise, 0.002), unrest)


def _cut(clip: Clip, source: int, index: int, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """A window of frame `index` as frame `source` saw it, and where it did."""
    rows, columns = window.shape
    shift = np.array([[1, 0, window.origin.imag], [0, 1, window.origin.real], [0, 0, 1]])
    motion, size = clip.camera.between(index, source), (columns * window.scale, rows * window.scale)
    flags, border = cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    if motion is None:
        crop = cv2.warpAffine(clip.frame(source), shift[:2], size, None, flags | cv2.INTER_NEAREST, border)
    else:
        crop = cv2.warpPerspective(clip.frame(source), motion @ shift, size, None, flags | cv2.INTER_CUBIC, border)
    small = clip.levels(cv2.resize(crop.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA))
    places = clip.camera.carry(window.places(), index, source)
    inside = (np.abs(places.real + 0.5 - clip.shape[0] / 2) < clip.shape[0] / 2) & (
        np.abs(places.imag + 0.5 - clip.shape[1] / 2) < clip.shape[1] / 2
    )
    gain = np.float32(clip.camera.gains[index] / clip.camera.gains[source])
    return np.ascontiguousarray(np.moveaxis(small, -1, 0)) * gain, inside


def _filled(planes: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Holes take the mean of what lies round them."""
    if not holes.any() or holes.all():
        return planes
    known = (~holes).astype(np.float32)
    reach = float(cv2.distanceTransform(holes.view(np.uint8), cv2.DIST_L2, 3).max())
    weight, *sums = (cv2.GaussianBlur(plane * known, (0, 0), reach / 2 + 0.5) for plane in (1, *planes))
    return np.where(holes, np.stack(sums) / np.maximum(weight, 1e-12), planes)
