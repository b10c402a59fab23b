"""Finding and tracking fast moving objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import checks
from ..core.parallel import one_blas_thread
from ..core.planes import from_planes
from ..core.progress import Progress, Report
from .clip import Clip
from .flights import fit_flights, footprints_of
from .localise import Localiser
from .lone import checked_stroke
from .portraits import appearance_and_mask, portrait
from .tracks import Flight, Track, Tracks
from .trails import Trail
from .trajectory import find_bounces
from .views import Footprints


@one_blas_thread
def track_fmos(
    video: Any,
    *,
    fps: float | None = None,
    diameter: float | None = None,
    spin: bool = True,
    stabilise: bool = True,
    strokes: Sequence[Any] | None = None,
    channel_axis: int | None = None,
    progress: Report | None = None,
) -> Tracks:
    """Find the objects that move so fast that they are streaks, and track them within each exposure.

    Parameters
    ----------
    video
        At least three frames, frame axis first. It may be lazy: only a few frames are held at a time.
    fps
        Frames a second, for speeds per second. Left out, it is that of a video opened from a file.
    diameter
        The object's size in metres, for speeds in metres.
    spin
        Search for the rotation of patterned balls.
    stabilise
        Follow the motion of a hand-held camera.
    strokes
        Lines of (frame, row, column) points, each drawn along a streak. Only the objects pointed at are tracked.
    channel_axis
        The axis that holds colour channels, if there is one.
    progress
        Is called with the fraction done, and may raise `Cancelled`.

    Returns
    -------
    A sequence of `Track`, which is empty if there is no fast object.
    """
    checks.positive("fps", fps)
    checks.positive("diameter", diameter)
    clip, report = Clip(video, channel_axis), Progress.of(progress)
    lines = [checked_stroke(stroke, (clip.length, *clip.shape)) for stroke in (() if strokes is None else strokes)]
    trails = Localiser(clip, report.part(0, 0.7)).run(lines, stabilise)
    flights = fit_flights(clip, trails, spin, report.part(0.7, 0.95))
    footprints, fps = footprints_of(flight.streaks for flight in flights), fps or getattr(video, "fps", None)
    pairs = report.part(0.95, 1).each(list(zip(trails, flights, strict=True)))
    tracks = tuple(_track(clip, trail, flight, footprints, fps, diameter) for (trail, flight), _ in pairs)
    clip.forget()
    report(1)
    return Tracks(tracks, (clip.length, *clip.shape), clip.camera)


def _track(
    clip: Clip, trail: Trail, flight: Flight, footprints: Footprints, fps: float | None, diameter: float | None
) -> Track:
    fits = {index: trail.fits[index] for index in flight.spheres or trail.fits}
    best = max(fits, key=lambda index: fits[index].explained ** 5 * fits[index].seen * fits[index].clarity ** 0.3)
    if flight.spheres:
        sphere, radius = flight.spheres[best], float(np.median([ball.radius for ball in flight.spheres.values()]))
        sprite = sphere.sprites(np.array([best]), 1)[0]
        texture = from_planes(np.moveaxis(sphere.map() * clip.range + clip.black, -1, 0).astype(np.float32), clip.axis)
    else:
        radius = float(np.median([streak.radius for streak in flight.streaks.values()]))
        sprite, texture = portrait(clip, flight, best, footprints, reach=2), None
    frames, times = range(trail.first, trail.last + 1), find_bounces(flight.trajectory, radius) + flight.exposure / 2
    bounces = tuple(float(time) for time in times if {int(time - 0.2), int(time + 0.2)} <= trail.fits.keys())
    pixel_size = diameter and diameter / (2 * radius)
    appearance, mask = appearance_and_mask(clip, sprite)
    return Track(frames, radius, flight.exposure, bounces, appearance, mask, texture, fps, pixel_size, flight)
