"""What tracking returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import checks
from .camera import Camera
from .sphere import Sphere
from .streak import Streak
from .trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Flight:
    """The fitted model of one object. Its times count frames from the middle of frame 0's exposure."""

    streaks: Mapping[int, Streak]
    trajectory: Trajectory  # in the scene
    drift: Trajectory  # what the camera's motion adds
    exposure: float
    spheres: Mapping[int, Sphere]

    def places(self, times: np.ndarray) -> np.ndarray:
        return self.trajectory(times) + self.drift(times)

    def times(self, index: int, moments: np.ndarray) -> np.ndarray:
        return index + self.exposure * (moments - 0.5)


@dataclass(frozen=True, eq=False)
class Track:
    """One object's flight. Times count frames from the start of frame 0's exposure.

    Attributes
    ----------
    frames
        The frames from its first sighting to its last.
    radius
        In pixels, of the disc with the object's area.
    exposure
        The share of a frame's period for which the shutter was open.
    bounces
        The times at which its velocity jumped.
    appearance, mask
        The sharp object: its colours, in the video's units, and how much of each pixel it covers.
    texture
        A turning ball's surface by latitude and longitude, or None.
    fps
        Frames a second. Speeds and spin rates are per second if it is known, and otherwise per frame.
    pixel_size
        The length of a pixel at the object, in metres, if its diameter was given.
    """

    frames: range
    radius: float
    exposure: float
    bounces: tuple[float, ...]
    appearance: np.ndarray = field(repr=False)
    mask: np.ndarray = field(repr=False)
    texture: np.ndarray | None = field(repr=False)
    fps: float | None
    pixel_size: float | None
    flight: Flight = field(repr=False)

    @property
    def seen(self) -> tuple[int, ...]:
        """The frames in which it was seen. Through the others, its path is interpolated."""
        return tuple(self.flight.streaks)

    def positions(self, frame: int, n: int = 1) -> np.ndarray:
        """The (n, 2) rows and columns at the middles of `n` equal parts of a frame's exposure."""
        checks.count("n", n)
        return _pairs(self.flight.places(self.flight.times(self._checked(frame), (np.arange(n) + 0.5) / n)))

    def at(self, times: Any) -> np.ndarray:
        """The row and column at any times within its frames, whether the shutter was open or not."""
        moments = np.asarray(times, float)
        if not np.all((moments >= self.frames.start) & (moments <= self.frames.stop)):
            raise ValueError(f"times is {times!r}; this track runs from {self.frames.start} to {self.frames.stop}")
        return _pairs(self.flight.places(moments - self.exposure / 2))

    def speed(self, frame: int) -> float:
        """The mean speed across the scene during a frame's exposure."""
        path = self.flight.trajectory(self.flight.times(self._checked(frame), np.linspace(0, 1, 33)))
        return float(np.abs(np.diff(path)).sum()) / self.exposure * (self.pixel_size or 1) * (self.fps or 1)

    def spin(self, frame: int | None = None) -> np.ndarray | None:
        """The axis times the turns a second (or a frame): in one frame, or typically. None if no turning shows.

        Its components run down the rows, along the columns and towards the camera, by the right-hand rule.
        """
        frames = self.frames if frame is None else [self._checked(frame)]
        spins = np.array([self.flight.spheres[index].spin for index in frames if index in self.flight.spheres])
        if not len(spins):
            return None
        typical = spins[np.linalg.norm(spins - np.median(spins, axis=0), axis=1).argmin()]
        return typical * (self.fps or 1) / math.tau

    @property
    def spin_rate(self) -> float | None:
        spin = self.spin()
        return None if spin is None else float(np.linalg.norm(spin))

    @property
    def spin_axis(self) -> np.ndarray | None:
        spin = self.spin()
        return None if spin is None else spin / np.linalg.norm(spin)

    @property
    def speed_unit(self) -> str:
        return f"{'px' if self.pixel_size is None else 'm'}/{'frame' if self.fps is None else 's'}"

    def _checked(self, frame: int) -> int:
        if frame not in self.frames:
            raise ValueError(f"frame is {frame!r}; this track has frames {self.frames[0]} to {self.frames[-1]}")
        return frame


@dataclass(frozen=True, eq=False, repr=False)
class Tracks(Sequence[Track]):
    """A clip's tracks, in order of their start. Printed, it says what was found."""

    tracks: tuple[Track, ...]
    shape: tuple[int, ...]  # of the clip: frames, rows, columns
    camera: Camera

    def __getitem__(self, index: Any) -> Any:
        return self.tracks[index]

    def __len__(self) -> int:
        return len(self.tracks)

    def __repr__(self) -> str:
        if not self:
            return f"No fast moving object was found in {self.shape[0]} frames."
        lines = [f"{len(self)} fast moving object{'s' * (len(self) > 1)} in {self.shape[0]} frames:"]
        for number, track in enumerate(self, 1):
            spin = f", {track.spin_rate:.3g} turns a {'second' if track.fps else 'frame'}" if track.spin_rate else ""
            fastest = f"{max(map(track.speed, track.frames)):.4g} {track.speed_unit}"
            lines.append(f"{number}: frames {track.frames[0]} to {track.frames[-1]}, up to {fastest}{spin}")
        return "\n".join(lines)


def _pairs(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], axis=-1)
