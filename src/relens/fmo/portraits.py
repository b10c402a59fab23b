"""An object's sharp picture round one frame, at the video's own resolution."""

import math

import cv2
import numpy as np

from ..core.engines import EngineName
from ..core.planes import from_planes
from ..core.progress import SILENT, Progress
from .clip import Clip
from .sprites import learn_sprite
from .streak import moments_for
from .tracks import Flight
from .views import Footprint, Footprints, View, Window, cut_view

NEIGHBOUR = 0.4  # the weight of the frames on either side
CELLS_A_RADIUS = 9
STEPS = 30


def view_of(clip: Clip, flight: Flight, index: int, window: Window, footprints: Footprints) -> View:
    """A view that does not trust what other objects cover."""
    own = flight.streaks[index].shape
    return cut_view(clip, index, window, footprints, [other for other in footprints(index) if other.shape is not own])


def portrait(
    clip: Clip,
    flight: Flight,
    index: int,
    footprints: Footprints,
    engine: EngineName = "numpy",
    progress: Progress = SILENT,
    reach: int = 1,
) -> np.ndarray:
    """The sprite in whole pixels, from this frame and from its neighbours, if the object has not tumbled."""
    model = flight.streaks[index]
    likeness = {
        other: _likeness(model.shape, flight.streaks[other].shape) * (1 if other == index else NEIGHBOUR)
        for other in sorted(range(index - reach, index + reach + 1), key=lambda other: other != index)
        if other in flight.streaks
    }
    shares = {other: share for other, share in likeness.items() if share > 0.05}
    thinnest = math.sqrt(np.linalg.eigvalsh(model.shape)[0])
    scale = max(1, round(math.sqrt(model.radius * thinnest) / CELLS_A_RADIUS), round(model.length / 200))
    moments = moments_for(model.length / scale)
    paths = [flight.places(flight.times(other, moments)) for other in shares]
    windows = Window.around([Footprint(path, model.shape) for path in paths], scale, 0.5 * model.radius + 3 * scale)
    views = [view_of(clip, flight, other, window, footprints) for other, window in zip(shares, windows, strict=True)]
    sprite = learn_sprite(views, paths, model, shares=[*shares.values()], steps=STEPS, engine=engine, progress=progress)
    return enlarged(sprite, scale)


def enlarged(sprite: np.ndarray, scale: int) -> np.ndarray:
    """A sprite in whole pixels, with the same centre."""
    if scale == 1:
        return sprite
    reach = (sprite.shape[-1] // 2 + 1) * scale
    zoom = np.array([[scale, 0, scale], [0, scale, scale]], float)
    planes = np.stack([cv2.warpAffine(plane, zoom, (2 * reach + 1,) * 2, flags=cv2.INTER_CUBIC) for plane in sprite])
    return planes * (planes[-1] > 0) / np.maximum(planes[-1], 1)


def appearance_and_mask(clip: Clip, sprite: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sprite's colours in the video's units and layout, and its mask. Off the mask they fade to the mean colour."""
    mask, mean = sprite[-1], sprite[:-1].sum(axis=(1, 2), keepdims=True) / (sprite[-1].sum() + 1e-6)
    floor = np.maximum(0.02 - mask, 0)
    colours = (sprite[:-1] + floor * mean) / (mask + floor) * clip.range + clip.black
    return from_planes(colours.astype(np.float32), clip.axis), mask


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """1 for equal ellipses, and near 0 for a rod that has turned by more than its width."""
    return float(np.linalg.det(first @ second) ** 0.5 / np.linalg.det((first + second) / 2)) ** 6
