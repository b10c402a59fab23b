"""Tracks as a table, with a row for each object in each frame."""

import math

import numpy as np

from .tracks import Track, Tracks

Row = tuple[float | None, ...]


def track_table(tracks: Tracks) -> tuple[list[str], list[Row]]:
    """The column names, with their units, and the rows. Places are those at the middle of the exposure."""
    per = "s" if tracks and tracks[0].fps else "frame"
    names = [
        "track",
        "frame",
        f"time ({per})",
        "row",
        "column",
        f"speed ({tracks[0].speed_unit if tracks else 'px/frame'})",
    ]
    names += [f"spin (turns/{per})", "axis row", "axis column", "axis towards camera"]
    names += ["bounce", "seen", "radius (px)", "exposure"]
    return names, [(number, *_row(track, frame)) for number, track in enumerate(tracks, 1) for frame in track.frames]


def _row(track: Track, frame: int) -> Row:
    spin, time = track.spin(frame), (frame + track.exposure / 2) / (track.fps or 1)
    turning = [None] * 4 if spin is None else [math.hypot(*spin), *(spin / np.linalg.norm(spin)).tolist()]
    flags = int(any(int(bounce) == frame for bounce in track.bounces)), int(frame in track.flight.streaks)
    return (
        frame,
        time,
        *track.positions(frame)[0].tolist(),
        track.speed(frame),
        *turning,
        *flags,
        track.radius,
        track.exposure,
    )
