"""A streak in one frame, with no help from its neighbours: where a blob lies, or where the user drew a stroke."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import checks
from .clip import Clip
from .explore import Blob
from .seeds import first_guess, fit_unknown
from .streak import MOMENTS, Streak
from .verdict import Fit
from .views import Footprints, cut_view


def streak_at_blob(clip: Clip, blob: Blob) -> Fit:
    """What a smooth path does not explain is tried as a bounce, in each of the four ways that a V can lie."""
    guess = first_guess(blob, 2 * blob.length * blob.axis, clip.channels)
    best = _fit(clip, blob.index, guess, lambda _: ())
    if best.explained > 0.8 and abs(best.streak.bend) < 3 * best.streak.radius:
        return best
    round_ = np.eye(2) * 0.6 * blob.variance(blob.axis * 1j)
    vees = []
    for along in blob.axis * 1j ** np.arange(4):
        span, depth = (way * math.sqrt(10 * blob.variance(way)) for way in (along, along * 1j))
        vee = Streak(blob.centre + depth / 2, span + 2 * depth, round_, guess.colour, kink=-4 * depth)
        vees.append(_fit(clip, blob.index, vee, lambda _: (), again=0))
    fit = _fit(clip, blob.index, max(vees, key=lambda fit: fit.saved).streak, lambda _: ())
    return fit if fit.explained > max(0.85, best.explained) and fit.saved > 1.03 * best.saved else best


def streak_at_stroke(clip: Clip, index: int, stroke: np.ndarray, known: Footprints) -> Fit:
    """The object whose streak a line (of row + i·column) runs along. A sharp corner in the line is a bounce."""
    travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(stroke)))])
    points, length = np.interp(MOMENTS * travelled[-1], travelled, stroke), travelled[-1]

    def through_points(kink_at: float, terms: list[int]) -> tuple[float, Streak]:
        line, values = (
            Streak(0j, 0j, np.eye(2), np.zeros(clip.channels, np.float32), kink_at=kink_at),
            np.zeros(4, complex),
        )
        values[terms] = np.linalg.lstsq(line.basis(MOMENTS)[terms].T, points)[0]
        line = replace(line, **dict(zip(("centre", "chord", "bend", "kink"), values.tolist(), strict=True)))
        return float(np.abs(line.at() - points).mean()), line

    error, line = through_points(0.5, [0, 1, 2])
    kinked = min((through_points(at, [0, 1, 3]) for at in np.arange(0.15, 0.9, 0.05)), key=lambda found: found[0])
    line = kinked[1] if kinked[0] + 0.01 * length < error else line
    radii = np.maximum(length * np.array([0.05, 0.12, 0.3]), (2, 4, 8))
    fits = [_fit(clip, index, replace(line, shape=np.eye(2) * radius**2), known) for radius in radii]
    best = max(fits, key=lambda fit: fit.saved * max(fit.explained, 0))
    if best.explained < 0.15 or best.clarity < 3:
        middle = f"row {line.middle.real:.0f}, column {line.middle.imag:.0f}"
        raise ValueError(f"nothing moves under the stroke at {middle}; draw it along a streak")
    return best


def checked_stroke(stroke: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A stroke's points in a picture, or in a frame of a clip, of this shape."""
    points = np.array(checks.real_array("a stroke", stroke), float)
    axes = "frame, row, column" if len(shape) == 3 else "row, column"
    if points.ndim != 2 or points.shape[1] != len(shape) or len(points) < 2:
        raise ValueError(f"a stroke has shape {points.shape}; give two or more ({axes}) points")
    points[:, :-2] = np.round(points[:, :-2])
    margins = np.array([0, *np.divide(shape[-2:], 4)])[-len(shape) :]
    if np.any((points < -margins) | (points >= shape + margins)) or np.ptp(points[:, :-2], axis=0).any():
        raise ValueError(f"a stroke runs from {points[0]} to {points[-1]}; keep it within one frame of shape {shape}")
    return points


def _fit(clip: Clip, index: int, guess: Streak, known: Footprints, again: int = 4) -> Fit:
    """Again while that helps, since a fit may leave the window that its guess needed."""

    def once(streak: Streak) -> Fit:
        view = cut_view(clip, index, streak.window(), lambda at: [streak.footprint] if at == index else known(at))
        return fit_unknown(view, streak)

    fit = once(guess)
    for _ in range(again):
        before, fit = fit, once(fit.streak)
        if fit.saved < 1.02 * before.saved:
            break
    return fit
