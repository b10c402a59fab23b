"""The second and third stages: an object is followed by its model, and looked for again where that fails."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from .clip import Clip
from .explore import Blob
from .spectra import ellipse_spectra, pictures
from .sprites import learn_sprite, pull_on_path, sprite_change
from .streak import MOMENTS, Leeway, Streak
from .trails import Heading, Trail, turned
from .verdict import Fit, fitted, judge
from .views import Footprint, Footprints, View, Window, cut_view


def follow(
    clip: Clip,
    trail: Trail,
    heading: Heading,
    index: int,
    blobs: Sequence[Blob],
    known: Footprints,
    others: Sequence[Footprint],
) -> Fit | None:
    """The object in frame `index`, if it is there. `known` are all objects' footprints in other frames."""
    guess, gap = heading.predict(clip, index), abs(index - heading.index)
    radius, speed = guess.radius, abs(heading.velocity)

    @functools.cache
    def footprints(other: int) -> list[Footprint]:
        ahead = 0 <= (other - index) * heading.sign <= 4
        return [*known(other), *([heading.predict(clip, other).footprint] if ahead else [])]

    def look(window: Window) -> View:
        return cut_view(clip, index, window, footprints, others)

    def fits(fit: Fit) -> bool:
        return (
            fit.explained > max(0.25, 0.45 * heading.typical)
            and 0.6 < fit.strength < 1.7
            and fit.clarity > 3
            and fit.seen > 0.25
            and 0.65 < fit.streak.radius / radius < 1.5
            and np.linalg.norm(fit.streak.colour - guess.colour) < 0.35 * np.sqrt(clip.channels)
        )

    least, most = np.linalg.eigvalsh(guess.shape)
    leeway = Leeway(gap * (0.15 * speed + 0.4 * radius), 0.15 * abs(guess.chord) + 0.4 * radius, 0.1 * speed + 1)
    leeway = leeway._replace(oval=0.15) if least > 0.4 * most else leeway
    view = look(guess.window())
    tilts = (0, -0.2, 0.2) if least < 0.05 * most else (0,)  # a rod's streak tells its tilt only from close by
    starts = [replace(guess, shape=turned(guess.shape, tilt)) for tilt in tilts]
    best = max((fitted(view, start, leeway) for start in starts), key=lambda fit: fit.saved)
    crossing = any(np.abs(other.points - guess.centre).min() < 2 * radius for other in others)
    if crossing and best.seen < 0.3 and gap == 1 and heading.sign > 0 and trail.fits[heading.index].seen > 0.3:
        return trail.fits[heading.index]._replace(
            streak=best.streak, seen=best.seen
        )  # among others, it keeps its course
    surprise = abs(best.streak.centre - guess.centre) + abs(best.streak.chord - guess.chord) / 2
    allowed = 0.2 * speed + 0.4 * radius if best.explained > 0.96 * heading.typical else 0.08 * speed + 0.3 * radius
    calm = best.explained > 0.8 * heading.typical and surprise < allowed
    if not (fits(best) and calm) and (best.seen > 0.5 or (gap == 1 and not others)):
        first, score = best, best.saved * 1.08 if fits(best) else 0.0
        sound = fits(first) and first.explained > 0.85 * heading.typical
        for fit in _second_looks(heading, guess, gap, blobs, look, leeway, score):
            # Few things speed up. And a sound fit gives way only to a better account of the same streak.
            faster = heading.sign > 0 and fit.streak.length > 1.5 * guess.length + radius
            elsewhere = sound and np.abs(fit.streak.at() - first.streak.middle).min() > 1.5 * radius
            clean = fit.explained > (0.6 if fit.unrest < 3 else 0.9) * heading.typical and fit.unrest < 8
            worth = fit.saved * (0.7 if faster else 1)
            if fits(fit) and clean and not elsewhere and worth > score:
                best, score = fit, worth
    something_there = best.seen > 0.4 and best.explained > -5 and best.unrest < 3
    if not fits(best) and something_there and gap == 1 and len(trail.fits) > 2:
        best = _recognise(clip, trail, heading, guess, leeway, look, footprints)
    if not fits(best):
        return None
    return best if heading.sign > 0 else best._replace(streak=best.streak.reversed())


def _recognise(
    clip: Clip,
    trail: Trail,
    heading: Heading,
    guess: Streak,
    leeway: Leeway,
    look: Callable[[Window], View],
    footprints: Footprints,
) -> Fit:
    """Follow the appearance that the last frames show, where one colour in an ellipse will not do."""
    earlier = {index: fit.streak for index, fit in trail.latest(heading.sign, 3)}
    places = [guess.footprint, *(streak.footprint for streak in earlier.values())]
    window, *windows = Window.around(places, guess.scale, guess.radius + 3)
    views = [cut_view(clip, index, at, footprints) for index, at in zip(earlier, windows, strict=True)]
    sprite = learn_sprite(views, [streak.at() for streak in earlier.values()], guess, steps=12)
    view, basis = look(window), guess.basis(MOMENTS)[:3]
    precision, moves = np.repeat(leeway[:3], 2) ** -2.0, np.zeros(6)
    for _ in range(6):
        found = pull_on_path(view, sprite, guess.at() + moves.view(complex) @ basis, basis)
        moves += np.linalg.solve(found.normal + np.diag(precision), found.pull - precision * moves)
    centre, chord, bend = moves.view(complex).tolist()
    streak = replace(guess, centre=guess.centre + centre, chord=guess.chord + chord, bend=guess.bend + bend)
    return judge(view, streak, sprite_change(view, sprite, streak.at()))


def _second_looks(
    heading: Heading,
    guess: Streak,
    gap: int,
    blobs: Sequence[Blob],
    look: Callable[[Window], View],
    leeway: Leeway,
    rival: float,
) -> Iterable[Fit]:
    """Fits that start from the best bounces, and from the changes that lie near the prediction."""
    speed, radius = abs(heading.velocity), guess.radius
    leeway = leeway._replace(shape=0.08)
    start = guess.centre - guess.chord / 2
    if gap == 1 and speed > 0.5 * radius:
        reach = Footprint(start + 1.15 * speed * np.array([-1 - 1j, 1 + 1j]), guess.shape)
        wide = look(Window.around([reach], max(round(radius / 3), round(speed / 25), 1), radius)[0])
        for bounce in _bounces(wide, guess, heading.exposure, rival):
            yield fitted(look(bounce.window()), bounce, leeway._replace(bend=0.03 * speed + 1), 6)
    reach_of_hit = gap * 1.5 * speed + 3 * radius
    near = [blob for blob in blobs if abs(blob.centre - start) < reach_of_hit and 0.5 < blob.width / radius < 5]
    for blob in sorted(near, key=lambda blob: abs(blob.centre - guess.centre))[:1]:
        squares, axes = np.linalg.eigh(blob.spread - guess.shape / 4)
        length, axis = np.sqrt(12 * max(squares[1], 0)), complex(*axes[:, 1])
        chord = axis * length * (1 if ((blob.centre - start) / axis).real > 0 else -1)
        found = replace(guess, centre=blob.centre, chord=chord, bend=0j)
        loose = leeway._replace(chord=0.25 * length + 0.5 * radius, bend=0.2 * length + 1)
        fit = fitted(look(found.window()), found, loose)
        begins = fit.streak.at(np.zeros(1))[0]
        doubt = 0.4 if fit.explained > 0.95 * heading.typical and fit.unrest < 0.5 else 0.1  # of the start, in frames
        if abs(begins - start) < radius * 1.2 + (gap - heading.exposure + doubt) * 1.5 * speed:
            yield fit


def _bounces(view: View, guess: Streak, exposure: float, rival: float) -> list[Streak]:
    """The most likely path with a bounce in the exposure, and the most likely with one just before it.

    They are left out if they promise to save far less than `rival`.
    """
    window, radius = view.window, guess.radius
    contrast = guess.colour[:, None, None] - view.background
    maps = np.stack([(view.change * contrast).sum(axis=0), (contrast * contrast).sum(axis=0)]) * view.trust
    spectra = np.fft.rfft2(maps) * ellipse_spectra(window, guess.shape)[0]
    match, power = pictures(window, spectra).astype(np.float32)
    moments = (np.arange(10) + 0.5) / 10
    times = np.concatenate([np.linspace(1 - 1 / exposure, 0, 3).clip(-2), np.arange(0.1, 0.9, 0.1)])
    turns = np.outer([0.35, 0.65, 1.0], np.exp(2j * np.pi * np.arange(1, 24) / 24)).ravel()
    at, kink = (grid.ravel() for grid in np.meshgrid(times, guess.chord * (turns - 1)))
    paths = guess.centre + guess.chord * (moments - 0.5) + kink[:, None] * np.maximum(moments - at[:, None], 0)
    cells = window.cells(paths).astype(np.complex64)
    along, powers = (
        cv2.remap(plane, cells.imag.copy(), cells.real.copy(), cv2.INTER_LINEAR) for plane in (match, power)
    )
    apart = np.abs(cells[:, :, None] - cells[:, None]) * (window.scale / 2 / radius)
    overlap = np.maximum(1 - apart, 0) ** 1.3  # close to the share that two discs have in common
    scores = 2 * along.mean(axis=1) - (overlap.mean(axis=2) * powers).mean(axis=1)
    found = []
    for group in (at > 0, at <= 0):
        best = np.flatnonzero(group)[scores[group].argmax()]
        if scores[best] > max(0.8 * scores.max(), 0.75 * rival / window.scale**2, 0):
            straight = replace(guess, centre=paths[best].mean(), chord=guess.chord + kink[best], bend=0j)
            found.append(replace(guess, bend=0j, kink=kink[best], kink_at=at[best]) if at[best] > 0 else straight)
    return found
