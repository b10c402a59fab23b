"""One pass over a clip that finds and follows all its fast objects."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..core.progress import Progress
from .clip import Clip
from .explore import REACH, Blob, explore
from .follow import follow
from .lone import streak_at_stroke
from .seeds import chains, is_fast_object, sprout
from .streak import Streak
from .trails import Heading, Trail
from .verdict import Fit
from .views import Footprint

LOOK_BACK = 12  # frames through which a new trail is followed backwards
TRIES = 3  # new trails that may fail in a frame
PROBATION = 4  # frames in which a new trail must prove itself
MOST_MISSES = 3
MOST_AT_ONCE = 24


class Localiser:
    """Holds the trails that are under way, and the changes in the last few frames."""

    def __init__(self, clip: Clip, progress: Progress) -> None:
        self.clip, self.progress = clip, progress
        self.active: list[Trail] = []
        self.finished: list[Trail] = []
        self.blobs: dict[int, list[Blob]] = {}

    def run(self, strokes: Sequence[np.ndarray], stabilise: bool) -> list[Trail]:
        """The trails in order of their start. With `strokes`, only those that they point at."""
        clip = self.clip

        def changes(index: int) -> list[Blob]:
            clip.follow_camera(max(index + REACH, 2 * REACH), stabilise)
            return explore(clip, index)

        with ThreadPoolExecutor(1) as explorer:  # it works a frame ahead
            coming = explorer.submit(changes, 0)
            for index in range(clip.length):
                self.progress(index / clip.length)
                self.blobs[index] = coming.result()
                self.blobs.pop(index - LOOK_BACK - PROBATION - 3, None)
                if index + 1 < clip.length:
                    coming = explorer.submit(changes, index + 1)
                self._advance(index)
                for stroke in (stroke for stroke in strokes if stroke[0, 0] == index):
                    self._point(index, stroke[:, 1] + 1j * stroke[:, 2])
                self._explore(index)
        while self.active:
            self._finish(self.active[0])
        trails = _joined(sorted(self.finished, key=lambda trail: trail.first))
        return [trail for trail in trails if trail.pointed or not strokes]

    def _advance(self, index: int) -> None:
        headings = {trail: Heading.of(self.clip, trail, 1) for trail in self.active}
        expected = {t: heading.predict(self.clip, index).footprint for t, heading in headings.items() if t.proven}
        for trail in sorted(headings, key=lambda trail: not trail.proven):
            self.progress(index / self.clip.length)
            if trail in self.active:
                self._extend(
                    trail,
                    headings[trail],
                    index,
                    [place for t, place in expected.items() if t is not trail and index not in t.fits],
                )
                self._review(trail, index)

    def _review(self, trail: Trail, index: int) -> None:
        if not trail.proven and is_fast_object(trail):
            self._prove(trail)
        lost = index - trail.last > min(MOST_MISSES, len(trail.fits) - 2 + 3 * trail.pointed)
        if lost or trail.ends(1) or (not trail.proven and index - trail.found_at >= PROBATION):
            self._finish(trail)

    def _explore(self, index: int) -> None:
        if index == 0 or len(self.active) >= MOST_AT_ONCE:
            return
        tried: set[Blob] = set()
        failures = 0
        for chain in chains(self.clip, [self._free(other) for other in range(max(0, index - 2), index + 1)]):
            if failures < TRIES and not tried.issuperset(chain) and all(b in self._free(b.index) for b in chain):
                trail = sprout(self.clip, chain, self._footprints)
                tried.update(chain)
                if trail is None:
                    failures += 1
                else:
                    self.active.append(trail)
                    self._go_back(trail, 2)
                    self._review(trail, index)

    def _point(self, index: int, stroke: np.ndarray) -> None:
        fit = streak_at_stroke(self.clip, index, stroke, self._footprints)
        trail = next((t for t in self.active if index in t.fits and _overlap(t.fits[index].streak, fit.streak)), None)
        if trail is None:
            both = [Trail({index: way}, index) for way in (fit, fit._replace(streak=fit.streak.reversed()))]
            trail = max(both, key=self._support)
            self.active.append(trail)
        trail.pointed = True
        self._prove(trail)

    def _support(self, trail: Trail) -> float:
        """How much of the frames on either side a single streak explains, if it runs this way."""
        sides = [(sign, trail.last + sign) for sign in (-1, 1) if 0 <= trail.last + sign < self.clip.length]
        fits = [
            follow(self.clip, trail, Heading.of(self.clip, trail, sign), index, [], self._footprints, [])
            for sign, index in sides
        ]
        return sum(fit.saved for fit in fits if fit is not None)

    def _prove(self, trail: Trail) -> None:
        trail.proven = True
        self._go_back(trail, LOOK_BACK)
        for rival in [other for other in self.active if not other.proven]:
            if any(_overlap(fit.streak, trail.fits[at].streak) for at, fit in rival.fits.items() if at in trail.fits):
                self.active.remove(rival)

    def _go_back(self, trail: Trail, frames: int) -> None:
        for index in range(trail.first - 1, max(trail.first - frames, min(self.blobs)) - 1, -1):
            if trail.first - index > 1 + trail.proven or trail.ends(-1):
                break
            self._extend(trail, Heading.of(self.clip, trail, -1), index, [])

    def _extend(self, trail: Trail, heading: Heading, index: int, expected: Iterable[Footprint]) -> None:
        def known(other: int) -> list[Footprint]:
            return [fit.streak.footprint for fit in self._fits(other, trail)]

        blobs = self._free(index, trail)
        fit = follow(self.clip, trail, heading, index, blobs, known, [*known(index), *expected])
        if fit is not None:
            trail.fits[index] = fit

    def _finish(self, trail: Trail) -> None:
        self.active.remove(trail)
        trail.trim()
        if trail.pointed or is_fast_object(trail):
            self.finished.append(trail)

    def _fits(self, index: int, viewer: Trail | None = None) -> list[Fit]:
        """The fits in a frame. A trail heeds only itself, and those that have proved themselves."""
        trails = (*self.active, *self.finished[-MOST_AT_ONCE:])
        return [t.fits[index] for t in trails if index in t.fits and (t.proven or viewer in (None, t))]

    def _footprints(self, index: int) -> list[Footprint]:
        return [fit.streak.footprint for fit in self._fits(index)]

    def _free(self, index: int, viewer: Trail | None = None) -> list[Blob]:
        """The blobs that no trail explains."""
        blobs = self.blobs[index]
        for fit in self._fits(index, viewer):
            points, reach = fit.streak.at(), 1.3 * np.sqrt(np.trace(fit.streak.shape) / 2)
            blobs = [blob for blob in blobs if np.abs(points - blob.centre).min() > reach]
        return blobs


def _overlap(first: Streak, second: Streak) -> bool:
    return abs(first.middle - second.middle) < max(first.radius, second.radius) + 0.2 * first.length


def _joined(trails: list[Trail]) -> list[Trail]:
    """Trails that take up where another broke off become one. `trails` are in order of their start."""
    joined: list[Trail] = []
    for trail in trails:
        before = min(joined[-MOST_AT_ONCE:], key=lambda other: other.gap_to(trail), default=None)
        if before is not None and before.gap_to(trail) < 1:
            before.fits |= trail.fits
            before.pointed |= trail.pointed
        else:
            joined.append(trail)
    return joined
