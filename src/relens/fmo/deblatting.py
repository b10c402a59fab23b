"""Deblurring and matting of one frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import checks
from ..core.engines import EngineName, check_engine
from ..core.progress import Progress, Report
from .clip import Clip, colour_axis
from .explore import find_blobs, steadied
from .flights import footprints_of
from .lone import checked_stroke, streak_at_blob, streak_at_stroke
from .polish import Stretch
from .portraits import appearance_and_mask, portrait
from .tracks import Flight
from .trajectory import Trajectory
from .verdict import Fit

CANDIDATES = 6
ROUNDS = 4
POINTS = 64


@dataclass(frozen=True, eq=False)
class Deblatted:
    """One object, such that frame ≈ (1 − blur∗mask)·background + blur∗(mask·appearance).

    Attributes
    ----------
    appearance
        Its colours, in the frame's units, centred at `shape // 2`.
    mask
        The share of each pixel of `appearance` that it covers.
    blur
        The share of the exposure that its centre spent at each pixel of the frame.
    trajectory
        Its (row, column) at 64 even times. One frame does not tell which end came first.
    """

    appearance: np.ndarray
    mask: np.ndarray
    blur: np.ndarray
    trajectory: np.ndarray


def deblat(
    frame: Any,
    background: Any,
    *,
    stroke: Any = None,
    channel_axis: int | None = None,
    engine: EngineName = "numpy",
    progress: Report | None = None,
) -> Deblatted:
    """Recover a fast object's appearance, mask and path from its streak in one frame.

    Parameters
    ----------
    frame
        A picture with a streak.
    background
        The same view without the object.
    stroke
        A line of (row, column) points along the streak, from its start. Left out, the clearest streak is taken.
    channel_axis
        The axis that holds colour channels, if there is one.
    engine
        What runs the steps.
    progress
        Is called with the fraction done, and may raise `Cancelled`.
    """
    check_engine(engine)
    clip, report = _pair(frame, background, channel_axis), Progress.of(progress)
    line = None if stroke is None else checked_stroke(stroke, clip.shape)
    clip.follow_camera(1)
    fit = _clearest(clip) if line is None else streak_at_stroke(clip, 0, line @ [1, 1j], lambda _: [])
    streaks, still = {0: fit.streak}, Trajectory(0.0, np.zeros(2, complex))
    stretch, footprints = Stretch.of(streaks, still, 1.0), footprints_of([streaks])
    views = stretch.views(clip, footprints)
    for _ in report.part(0.2, 0.6).each(range(ROUNDS)):
        stretch.learn(views)
        stretch.refit(views)
    flight = Flight(streaks, stretch.trajectory, still, stretch.exposure, {})
    appearance, mask = appearance_and_mask(clip, portrait(clip, flight, 0, footprints, engine, report.part(0.6, 1)))

    def path(count: int) -> np.ndarray:
        return flight.places(flight.times(0, (np.arange(count) + 0.5) / count))[:, None].view(float)

    return Deblatted(appearance, mask, _blur(path(POINTS + 8 * int(fit.streak.length)), clip.shape), path(POINTS))


def _pair(frame: Any, background: Any, channel_axis: int | None) -> Clip:
    pictures = np.asarray(checks.real_array("frame", frame)), np.asarray(checks.real_array("background", background))
    shape = pictures[0].shape
    if shape != pictures[1].shape:
        raise ValueError(f"frame has shape {shape}, but background has {pictures[1].shape}; they must be one size")
    axis = colour_axis(2, shape, channel_axis)
    if len(shape) != 2 + (axis is not None) or axis not in (None, *range(-3, 3)):
        raise ValueError(
            f"frame has shape {shape} and channel_axis is {channel_axis!r}; pass one flat picture, and name its "
            "colour axis if it has one"
        )
    return Clip(np.stack(pictures), None if axis is None else axis % 3 + 1, least=2, name="frame")


def _clearest(clip: Clip) -> Fit:
    blobs = find_blobs(clip.small(0), steadied(clip, 1, 0), clip.shrink)[:CANDIDATES]
    fits = [streak_at_blob(clip, blob) for blob in blobs]
    fits = [fit for fit in fits if fit.explained > 0.2 and fit.clarity > 5]
    if not fits:
        raise ValueError("frame shows no object against this background; check the pair, or point with a stroke")

    def merit(fit: Fit) -> float:
        """People change more of a picture than a ball does, but no blurred ellipse explains them as well."""
        visible = min(fit.contrast, 0.2) * min(fit.clarity, 150) * max(fit.saved, 0) ** 0.1 * fit.seen**2
        return min(fit.explained, 1) ** 8 * visible * (0.5 if fit.shadow else 1)

    return max(fits, key=merit)


def _blur(path: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    blur = np.zeros(shape, np.float32)
    corners, fractions = np.divmod(path, 1)
    for offset in np.ndindex(2, 2):
        pixels, weights = corners.astype(int) + offset, np.where(offset, fractions, 1 - fractions).prod(axis=1)
        inside = np.all((pixels >= 0) & (pixels < shape), axis=1)
        np.add.at(blur, tuple(pixels[inside].T), weights[inside] / len(path))
    return blur
