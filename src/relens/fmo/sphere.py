"""A turning, patterned ball. Vectors are (down the rows, along the columns, towards the camera): right-handed."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation


@dataclass(frozen=True, eq=False)
class Sphere:
    """`texture` holds the spherical harmonics of each channel at time `epoch`; `light` does not turn with it."""

    radius: float
    spin: np.ndarray  # the axis times radians a frame
    epoch: float
    texture: np.ndarray
    light: np.ndarray

    def sprites(self, times: np.ndarray, scale: int) -> np.ndarray:
        """How it looks at these times, in cells of `scale` pixels."""
        _, normals, mask = visible_half(self.radius / scale)
        inside = mask > 0
        turns = Rotation.from_rotvec(np.outer(np.asarray(times) - self.epoch, self.spin)).as_matrix()
        colours = self.colours(normals[inside] @ turns) + normals[inside] @ self.light
        sprites = np.zeros((len(turns), colours.shape[-1] + 1, *mask.shape), np.float32)
        sprites[:, :-1, inside], sprites[:, -1] = colours.transpose(0, 2, 1) * mask[inside], mask
        return sprites

    def colours(self, points: np.ndarray) -> np.ndarray:
        return harmonics(points, math.isqrt(len(self.texture)) - 1) @ self.texture

    def map(self, rows: int = 48) -> np.ndarray:
        """The surface by latitude and longitude, with the side that faced the camera at `epoch` in the middle."""
        down, round_ = np.meshgrid(
            *((np.arange(n) + 0.5 - n / 2) * np.pi / rows for n in (rows, 2 * rows)), indexing="ij"
        )
        points = np.stack([np.sin(down), np.cos(down) * np.sin(round_), np.cos(down) * np.cos(round_)], axis=-1)
        return self.colours(points) + self.light[2]


def visible_half(radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On a square of cells round a ball: each cell's place, its surface normal, and the share that the ball covers."""
    offsets = np.arange(-math.ceil(radius + 0.5), math.ceil(radius + 0.5) + 1)
    places = offsets[:, None] + 1j * offsets
    flat = places / np.maximum(np.abs(places) + 0.25, radius)
    normals = np.stack([flat.real, flat.imag, np.sqrt(1 - np.abs(flat) ** 2)], axis=-1)
    return places, normals, np.clip(radius + 0.5 - np.abs(places), 0, 1)


def harmonics(points: np.ndarray, degree: int) -> np.ndarray:
    """Real spherical harmonics with a mean square of 1, for unit vectors. Degree l and order m are at l² + l + m."""
    x, y, z = np.moveaxis(points.astype(np.float32), -1, 0)
    values = np.empty(((degree + 1) ** 2, *z.shape), np.float32)
    wave, first = np.ones(z.shape, np.complex64), 1.0
    for order in range(degree + 1):
        before, legendre = np.zeros_like(z), np.full_like(z, first * (math.sqrt(2) if order else 1))
        for level in range(order, degree + 1):
            values[level**2 + level - order] = legendre * wave.imag
            values[level**2 + level + order] = legendre * wave.real
            up = math.sqrt((4 * (level + 1) ** 2 - 1) / ((level + 1) ** 2 - order**2))
            down = math.sqrt((level**2 - order**2) / abs(4 * level**2 - 1))
            before, legendre = legendre, up * (z * legendre - down * before)
        wave, first = wave * (x + 1j * y), first * math.sqrt((2 * order + 3) / (2 * order + 2))
    return np.moveaxis(values, 0, -1)


def degrees_and_orders(degree: int) -> tuple[np.ndarray, np.ndarray]:
    indices = np.arange((degree + 1) ** 2)
    degrees = np.sqrt(indices).astype(int)
    return degrees, indices - degrees**2 - degrees


def about_axes(axes: np.ndarray, degree: int) -> np.ndarray:
    """For each unit axis, the matrix that turns harmonics into those whose pole is that axis."""
    tilt = np.cross([0, 0, 1], axes) + np.array([1e-9, 0, 0])
    tilt *= (np.arccos(np.clip(axes[:, 2], -1, 1)) / np.linalg.norm(tilt, axis=1))[:, None]
    points, inverse = _samples(degree)
    return inverse @ harmonics(points @ Rotation.from_rotvec(tilt).as_matrix(), degree)


def even_points(count: int) -> np.ndarray:
    """A Fibonacci lattice, from the pole that faces the camera."""
    heights, angles = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - math.sqrt(5))
    return np.stack([np.sqrt(1 - heights**2) * np.cos(angles), np.sqrt(1 - heights**2) * np.sin(angles), heights], 1)


@functools.cache
def _samples(degree: int) -> tuple[np.ndarray, np.ndarray]:
    points = even_points(2 * (degree + 1) ** 2)
    return points, np.linalg.pinv(harmonics(points, degree))
