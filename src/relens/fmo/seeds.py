"""Telling the start of a track from the other changes: limbs, shadows, flicker and noise."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .clip import Clip
from .explore import Blob
from .streak import Leeway, Streak, with_colour
from .trails import Trail
from .verdict import Fit, fitted
from .views import Footprint, Footprints, View, cut_view

Chain = tuple[Blob, ...]


def chains(clip: Clip, recent: Sequence[Sequence[Blob]]) -> list[Chain]:
    """Blobs of the last three frames that move like one object, or two clear streaks in line. The likeliest first."""
    *older, middle, newest = recent
    found: list[tuple[float, Chain]] = []
    for second, third in itertools.product(middle, newest):
        step = _step(clip, second, third)
        if step is None:
            continue
        for first in older[-1] if older else ():
            before = _step(clip, first, second)
            if before is not None:
                surprise = abs(step - before) / max(abs(step), abs(before))
                streaky = (
                    _in_line(second, step + before) and _in_line(third, step, 0.85) and _in_line(first, before, 0.85)
                )
                if surprise < (1.55 if streaky else 0.9 if abs(step) < second.length else 0.4):
                    found.append(
                        (
                            min(first.energy, second.energy, third.energy)
                            / (0.3 + surprise + 2 * _skew(second, step + before)),
                            (first, second, third),
                        )
                    )
        if _in_line(second, step) and _in_line(third, step) and abs(step) < 3 * max(second.length, third.length):
            found.append((min(second.energy, third.energy) / (2 + 10 * _skew(second, step)), (second, third)))
    return [chain for _, chain in sorted(found, key=lambda item: -item[0])]


def sprout(clip: Clip, chain: Chain, known: Footprints) -> Trail | None:
    """A trail through the chain, if one compact, opaque object explains it."""
    centres = [clip.camera.carry(blob.centre, blob.index, chain[1].index) for blob in chain]
    velocities = np.gradient(centres, edge_order=2 if len(chain) > 2 else 1)
    steps = np.diff(centres)
    turn = float(np.angle(steps[-1] / steps[0])) if min(abs(steps)) > chain[1].width else 0.0
    streaks = {blob.index: first_guess(blob, step, clip.channels) for blob, step in zip(chain, velocities, strict=True)}

    def footprints(index: int) -> list[Footprint]:
        nearest = min(max(index, chain[0].index), chain[-1].index)
        own, frames = streaks[nearest].footprint, index - nearest
        if abs(turn) > 0.3 and frames:  # it circles, and soon comes by again
            pivot = centres[1] - (centres[2] - centres[1]) / (np.exp(1j * turn) - 1)
            own = Footprint(pivot + (own.points - pivot) * np.exp(1j * turn * frames), own.shape)
        elif frames:
            own = own.moved(velocities[nearest - chain[0].index] * frames)
        return [*known(index), own]

    fits = {}
    for blob in (chain[1], chain[0], *chain[2:]):
        guess = streaks[blob.index]
        view = cut_view(clip, blob.index, guess.window(), footprints, list(known(blob.index)))
        fit = fits[blob.index] = fit_unknown(view, guess)
        if (
            fit.explained < (0.7 if blob.divisible else 0.4)
            or fit.clarity < 5
            or fit.seen < 0.4
            or _unrest(fit) > (2.5 if len(fits) > 1 else 1.5)
        ):
            return None
        streaks[blob.index] = fit.streak
    radii = [fit.streak.radius for fit in fits.values()]
    colours = np.array([fit.streak.colour for fit in fits.values()])
    alike = max(radii) < 1.6 * min(radii) and np.ptp(colours, axis=0).mean() < 0.3
    return Trail(fits, chain[-1].index) if alike and not all(fit.shadow for fit in fits.values()) else None


def first_guess(blob: Blob, step: complex, channels: int) -> Streak:
    """The streak with the blob's spread. `step` is how far it moves in a frame."""
    direction = step / (abs(step) or 1) or blob.axis
    if _in_line(blob, step, 0.75) and abs(step) > 0.6 * blob.length:
        direction = blob.axis if (blob.axis / direction).real > 0 else -blob.axis
    along, across = blob.variance(direction), blob.variance(direction * 1j)
    length = math.sqrt(12 * max(along - across, 0))
    if abs(step) < 4 * math.sqrt(along):  # too slow for its outline to tell the streak from the object
        length = max(length, min(0.8 * abs(step), math.sqrt(6 * along)))
    thin = length > 4 * blob.width and abs(step) > 0.6 * length  # then the step is less sure than the streak
    chord = direction * (length if thin else min(length, abs(step)))
    vector = np.array([chord.real, chord.imag])
    squares, axes = np.linalg.eigh(4 * (blob.spread - np.outer(vector, vector) / 12))
    shape = axes * np.maximum(squares, max(1.5, blob.width / 3) ** 2) @ axes.T
    return Streak(blob.centre, chord, shape, np.zeros(channels, np.float32))


def fit_unknown(view: View, guess: Streak) -> Fit:
    """Fit an object that has not been seen before."""
    length, radius = abs(guess.chord), guess.radius
    leeway = Leeway(
        radius + 0.2 * length,
        0.15 * length + 0.2 * radius,
        (0.03 if guess.kink else 0.3) * length + 1,
        0.6,
        0.5,
        0.1,
        0.25,
    )
    return fitted(view, with_colour(view, guess), leeway, 8)


def is_fast_object(trail: Trail) -> bool:
    """Whether the trail is that of an opaque thing that flew clear of other motion, for a few frames on end."""
    indices = sorted(trail.fits)
    fits = [trail.fits[index] for index in indices]
    streaks = [fit.streak for fit in fits]
    longest = float(np.median([math.sqrt(np.linalg.eigvalsh(streak.shape)[1]) for streak in streaks]))
    middles = np.array([streak.middle for streak in streaks])
    travel = abs(complex(np.ptp(middles.real), np.ptp(middles.imag)))
    if len(fits) < 2 or np.mean([fit.shadow for fit in fits]) > 0.5 or travel < 2.5 * longest:
        return False
    speeds = np.abs(np.gradient(middles, indices)) / [streak.radius for streak in streaks]
    figures = np.array([(fit.explained, -_unrest(fit), fit.contrast, fit.clarity) for fit in fits])
    if len(fits) == 2:
        return bool(np.all(figures > (0.75, -0.3, 0.1, 20))) and min(s.length for s in streaks) > 3 * longest
    clear = np.all(figures > (0.7 if len(fits) == 3 else 0.55, -0.8, 0.05, 6), axis=1) & (speeds > 0.8)
    return bool(np.convolve(clear, np.ones(4)).max() >= 3)


def _unrest(fit: Fit) -> float:
    """No limb leaves a long, clean streak, so that may cross a busier background."""
    return fit.unrest / (3 if fit.explained > 0.8 and fit.streak.length > 4 * fit.streak.radius else 1)


def _step(clip: Clip, first: Blob, second: Blob) -> complex | None:
    """The motion between two blobs that could be one fast object."""
    step = second.centre - clip.camera.carry(first.centre, first.index, second.index)
    alike = 0.45 < first.width / second.width < 2.2 and 0.25 < first.mass / second.mass < 4
    return step if alike and 0.3 * min(first.width, second.width) < abs(step) < 10 * second.length else None


def _skew(blob: Blob, step: complex) -> float:
    """The sine of the angle between a streak and a step. A round blob points nowhere."""
    return abs((step / blob.axis).imag) / (abs(step) or 1) * min(blob.length / blob.width - 1, 1)


def _in_line(blob: Blob, step: complex, tolerance: float = 0.45) -> bool:
    return blob.length > 1.8 * blob.width and abs((step / blob.axis).imag) < tolerance * abs(step)
