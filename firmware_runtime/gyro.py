"""From a gyroscope's log to the blur at any place in the frame.

The camera's axes are x to the right, y down and z into the scene. Rates are right-handed turns of the camera.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .gyro_log import GyroLog

LARGEST_PSF = 513
MOMENTS = 512  # orientations kept, over the whole frame time


@dataclass(frozen=True)
class Shake:
    """A camera's turning while it took a frame of `shape` (rows, columns). Times are in seconds.

    Row r is exposed from `readout * r / (rows - 1)`. `turns` are the camera's orientations at `times`.
    """

    times: np.ndarray
    turns: np.ndarray
    shape: tuple[int, int]
    exposure: float
    focal_length: float
    readout: float = 0.0

    @staticmethod
    def from_log(
        log: GyroLog,
        shape: Sequence[int],
        *,
        exposure: float,
        focal_length: float,
        start: float | None = None,
        readout: float = 0.0,
        axes: str = "x,y,z",
    ) -> "Shake":
        """`focal_length` is in pixels. `start` is when the first row's exposure began, on the log's clock.

        `readout` is negative if the bottom row comes first. `axes` names the log's axes along the camera's: "-y,x,z".
        """
        for name, value in (("exposure", exposure), ("focal_length", focal_length)):
            if value is None or not 0 < value < math.inf:
                raise ValueError(f"{name} is {value!r}; a gyroscope log needs it, as a number above 0")
        if not math.isfinite(readout):
            raise ValueError(f"readout is {readout!r}; give the rolling shutter's time in seconds, or 0")
        check_focal_length(focal_length, shape)
        span = exposure + abs(readout)
        times, rates = log.during(start, span)
        moments = np.linspace(0, span, MOMENTS + 1)
        knots = np.union1d(moments, times[(times > 0) & (times < span)])
        speeds = np.stack([np.interp(knots, times, rate) for rate in _mounting(axes) @ rates.T], 1)
        steps = (speeds[1:] + speeds[:-1]) / 2 * np.diff(knots)[:, None]
        turns = np.concatenate([np.eye(3)[None], rotation(steps)])
        for doubling in range(len(steps).bit_length()):  # a running product, in log n passes
            turns[2**doubling :] = turns[: -(2**doubling)] @ turns[2**doubling :]
        turns = turns[np.searchsorted(knots, moments)]
        return Shake(moments + min(readout, 0), turns, (shape[0], shape[1]), exposure, focal_length, readout)

    def path(self, row: float, col: float, count: int = 64) -> np.ndarray:
        """The (row, column) offsets from its mean place of the point seen here, at `count` even moments."""
        centre = (np.array(self.shape) - 1) / 2
        ray = np.array([col - centre[1], row - centre[0], self.focal_length])

        def moments(rows: np.ndarray | float) -> np.ndarray:
            began = self.readout * np.clip(rows / max(self.shape[0] - 1, 1), 0, 1)
            return began + (np.arange(count) + 0.5) / count * self.exposure

        middle = self.turns[np.abs(self.times - moments(row).mean()).argmin()]
        seen = (middle @ ray) @ self.turns
        track = seen[:, 1::-1] / np.maximum(seen[:, 2:], 1e-9) * self.focal_length
        offsets = np.zeros((count, 2))
        for _ in range(2):  # a point that moves to another row is exposed at that row's time
            when = moments(row + offsets[:, 0])
            offsets = np.stack([np.interp(when, self.times, along) for along in track.T], 1)
            offsets -= offsets.mean(0)
        return offsets

    @property
    def psf_size(self) -> int:
        """The odd side that holds the PSF anywhere in the frame."""
        places = [(row, col) for row in np.linspace(0, self.shape[0], 17) for col in (0, self.shape[1])]
        return 2 * max(_reach(self.path(*place, 256)) for place in places) + 1

    def psf(self, row: float, col: float, size: int | None = None) -> np.ndarray:
        """The square float32 convolution kernel at this place, with its centre of mass at `size // 2`."""
        needed = 2 * _reach(self.path(row, col, 256)) + 1
        size = size or needed
        if size < needed:
            raise ValueError(f"the shake needs a PSF of {needed} pixels, and there is room for {size}; allow more")
        corner, fraction = np.divmod(self.path(row, col, 16 * needed) + size // 2, 1)
        psf = np.zeros((size, size))
        for offset in np.ndindex(2, 2):
            cells = np.clip(corner.astype(int) + offset, 0, size - 1)
            np.add.at(psf, tuple(cells.T), np.where(offset, fraction, 1 - fraction).prod(1))
        return (psf / psf.sum()).astype(np.float32)


def check_focal_length(length: float | None, shape: Sequence[int]) -> None:
    if length is not None and length < max(shape[:2]) / 5:
        raise ValueError(f"focal_length is {length:g}; give it in pixels: millimetres / pixel pitch")


def rotation(vectors: np.ndarray) -> np.ndarray:
    """Matrices for (n, 3) rotation vectors, by Rodrigues's formula."""
    angle = np.linalg.norm(vectors, axis=1)[:, None, None] / np.pi
    cross = np.cross(np.eye(3), vectors[:, None])
    return np.eye(3) + np.sinc(angle) * cross + np.sinc(angle / 2) ** 2 / 2 * cross @ cross


def _reach(path: np.ndarray) -> int:
    reach = math.ceil(np.abs(path).max() + 0.1)
    if 2 * reach + 1 > LARGEST_PSF:
        raise ValueError(f"the log gives a blur of over {LARGEST_PSF} pixels; check its units, and the exposure")
    return reach


def _mounting(axes: str) -> np.ndarray:
    parts = re.findall(r"(-?)([xyz])", axes.lower())
    if sorted(name for _, name in parts) != list("xyz") or re.search(r"[^-+xyz, ]", axes.lower()):
        raise ValueError(f"axes is {axes!r}; name x, y and z once each, with signs, such as '-y,x,z'")
    return np.array([np.eye(3)["xyz".index(name)] * (-1 if sign else 1) for sign, name in parts])
