"""What is known of the lens: it turns slice numbers into distances, and distances into blur."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..core import checks


@dataclass(frozen=True, kw_only=True)
class Optics:
    """A camera that changes its focus, or a microscope or rail that moves in steps. Use one unit for all lengths.

    Give either `focus_distances` or `z_step`. With the focal length, the f-number and the pixel size as well, a
    camera's blur follows from the thin-lens law; otherwise it is estimated from the slices.

    Parameters
    ----------
    focus_distances
        The distance from the lens at which each slice is sharp. Depth is then the distance from the lens.
    focal_length
        The lens's focal length.
    f_number
        The focal length divided by the aperture's diameter.
    pixel_size
        The side of a pixel: on the sensor for a camera, and on the specimen with `z_step`.
    z_step
        How far the focus moves from one slice to the next. Depth is then the way travelled from the first slice.

    Examples
    --------
    >>> Optics(z_step=2.5).distance(np.array([0.0, 1.5])).tolist()
    [0.0, 3.75]
    """

    focus_distances: Sequence[float] | None = None
    focal_length: float | None = None
    f_number: float | None = None
    pixel_size: float | None = None
    z_step: float | None = None

    def __post_init__(self) -> None:
        for name in ("focal_length", "f_number", "pixel_size"):
            checks.positive(name, getattr(self, name))
        if (self.focus_distances is None) == (self.z_step is None):
            raise ValueError("optics needs one of focus_distances (a camera) and z_step (a microscope or a rail)")
        if self.focus_distances is None:
            if not (isinstance(self.z_step, Real) and math.isfinite(self.z_step) and self.z_step != 0):
                raise ValueError(f"z_step is {self.z_step!r}; use a finite number other than 0")
            return
        distances = checks.real_array("focus_distances", self.focus_distances, finite=False).astype(float)
        nearest = self.focal_length or 0
        if distances.ndim != 1 or len(distances) < 2 or not np.all(np.isfinite(distances) & (distances > nearest)):
            raise ValueError(
                f"focus_distances is {self.focus_distances!r}; give one finite distance a slice, each above "
                f"{f'the focal length of {nearest:g}' if nearest else 0}"
            )
        if abs(np.sign(np.diff(distances)).sum()) != len(distances) - 1:
            raise ValueError(f"focus_distances is {self.focus_distances!r}; they must only rise, or only fall")
        object.__setattr__(self, "focus_distances", tuple(distances.tolist()))

    def distance(self, slices: np.ndarray) -> np.ndarray:
        """The physical depth of fractional slice numbers. Blur is linear in 1/distance, so that is interpolated."""
        if self.focus_distances is None:
            return (slices * self.z_step).astype(np.float32)
        nearness = 1 / np.array(self.focus_distances)
        return (1 / np.interp(slices, np.arange(len(nearness)), nearness)).astype(np.float32)

    def stations(self, count: int) -> np.ndarray:
        """Each slice's place, from 0 to `count` − 1, on the axis along which blur grows evenly."""
        if self.focus_distances is None:
            return np.arange(count, dtype=float)
        if len(self.focus_distances) != count:
            raise ValueError(f"optics has {len(self.focus_distances)} focus_distances; give {count}, one a slice")
        nearness = 1 / np.array(self.focus_distances)
        return (nearness - nearness[0]) / (nearness[-1] - nearness[0]) * (count - 1)

    def blur(self, reference: int) -> float | None:
        """The blur radius, in the reference slice's pixels, that one unit of `stations` adds, if it is known.

        A point at z, with the focus at s and the sensor at v, spreads over the radius f/(2N) · v · |1/s − 1/z|.
        """
        distances = self.focus_distances
        if distances is None or self.focal_length is None or self.f_number is None or self.pixel_size is None:
            return None
        sensor = 1 / (1 / self.focal_length - 1 / distances[reference])
        sweep = abs(1 / distances[0] - 1 / distances[-1]) / (len(distances) - 1)
        return self.focal_length / (2 * self.f_number) * sensor * sweep / self.pixel_size

    def footprint(self, reference: int) -> float | None:
        """The side of a pixel on the subject, where the reference slice is sharp, if it is known."""
        if self.focus_distances is None or self.pixel_size is None:
            return self.pixel_size
        if self.focal_length is None:
            return None
        return self.pixel_size * (self.focus_distances[reference] / self.focal_length - 1)
