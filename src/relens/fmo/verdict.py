"""How well a streak explains what a view shows, and what else it could be."""

import math
from typing import NamedTuple

import numpy as np

from .streak import CORRELATED, Leeway, Streak, fit_streak, streak_alpha
from .views import View


class Fit(NamedTuple):
    """A streak, and how well it explains a view."""

    streak: Streak
    explained: float  # the share of the change on and round the streak
    saved: float  # the squared change that it explains, summed over the frame's pixels
    strength: float  # the change that is there, as a multiple of the change that the streak predicts
    clarity: float  # the predicted change as a multiple of the noise
    seen: float  # the share of the streak that lies on trusted cells
    shadow: bool
    unrest: float  # how much the background changes there anyway, as a share of the streak's change
    contrast: float  # between the object and the background


def fitted(view: View, guess: Streak, leeway: Leeway, steps: int = 5) -> Fit:
    return judge(view, fit_streak(view, guess, leeway, steps))


def judge(view: View, streak: Streak, model: np.ndarray | None = None) -> Fit:
    """`model` is the change that the object makes, if more is known of it than one colour."""
    alpha = streak_alpha(view.window, streak)
    weights = view.trust * view.window.fill(streak.footprint.polygons(1.0, 0.8 * streak.radius + 2))
    model = alpha * (streak.colour[:, None, None] - view.background) if model is None else model

    def dot(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.vdot(first * weights, second))

    total, shared, predicted = dot(view.change, view.change), dot(view.change, model), dot(model, model) + 1e-12
    saved, area = 2 * shared - predicted, float(weights.sum()) * len(model)
    return Fit(
        streak,
        explained=(saved + _patterned(view, streak, alpha, view.change - model, weights))
        / max(total - area * view.noise**2, 0.5 * total, 1e-12),
        saved=saved * view.window.scale**2,
        strength=shared / predicted,
        clarity=math.sqrt(predicted / CORRELATED) / view.noise,
        seen=float(np.vdot(alpha, view.trust) / max(alpha.sum(), 1e-6)),
        shadow=_is_shadow(view, alpha / streak.opacity, weights, streak.opacity < 0.75, saved),
        unrest=float(np.vdot(view.unrest - 4 * view.noise**2, weights)) * len(model) / predicted,
        contrast=math.sqrt(predicted / (dot(alpha, alpha) * len(model) + 1e-9)),
    )


def _patterned(view: View, streak: Streak, alpha: np.ndarray, residual: np.ndarray, weights: np.ndarray) -> float:
    """How much more it explains if its colour may vary smoothly over the streak."""
    inside = (alpha > 0.02 * alpha.max()) & (weights > 0)
    places = (view.window.places[inside] - streak.middle) * np.exp(-1j * np.angle(streak.chord))
    along, across = places.real / (streak.length / 2 + streak.radius), places.imag / streak.radius
    root = np.sqrt(weights[inside])
    terms = np.stack([along, across, along * across, across**2 - 0.25, across**3]) * (alpha[inside] * root)
    pulls, normal = terms @ (residual[:, inside] * root).T, terms @ terms.T
    return float(np.sum(pulls * np.linalg.solve(normal + (0.01 * np.trace(normal) + 1e-9) * np.eye(5), pulls)))


def _is_shadow(view: View, alpha: np.ndarray, weights: np.ndarray, sheer: bool, saved: float) -> bool:
    """Whether dimming the background explains as much as a veil of any colour and opacity would.

    On a plain grey wall a dark grey object does the same, so there only what is faint counts as a shadow.
    """
    change, shade = view.change, -alpha * view.background
    shared, power = float(np.vdot(change * weights, shade)), float(np.vdot(shade * weights, shade)) + 1e-12
    veil = alpha * weights / math.sqrt(np.vdot(alpha * weights, alpha) + 1e-12)
    tint, mean = (change * veil).sum(axis=(1, 2)), (shade * veil).sum(axis=(1, 2))
    veiled = tint @ tint + (shared - tint @ mean) ** 2 / (1.0001 * power - mean @ mean)
    dimming, shaded = shared / power, shared**2 / power
    telling = (sheer or np.ptp(mean) > 0.3 * np.abs(mean).max()) and shaded > 0.99 * veiled
    return bool(0 < dimming < 0.7 and shaded > 0.97 * veiled and (dimming < 0.3 or telling or shaded > 1.03 * saved))
