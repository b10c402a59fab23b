"""Maximising the enhanced correlation coefficient (Evangelidis and Psarakis 2008) at one resolution.

The steps are inverse compositional (Baker and Matthews 2004), so the reference's derivatives are worked out once for
all frames. They use a bounded number of well-textured pixels, and weigh down those that do not follow the rest.
"""

import math

import numpy as np

from .motion import project, sample

# Each model's directions, as changes to the first eight entries of a 3×3 matrix.
_ENTRY = np.eye(8, dtype=np.float32)
DIRECTIONS = {
    "translation": _ENTRY[[2, 5]],
    "similarity": np.stack([_ENTRY[2], _ENTRY[5], _ENTRY[0] + _ENTRY[4], _ENTRY[3] - _ENTRY[1]]),
    "affine": _ENTRY[:6],
    "homography": _ENTRY,
}
MOST_STEPS = 25
SLACK = 0.15  # pixels: an edge that is this far out of place is not yet an outlier


class Template:
    """One level of the reference's pyramid, at no more than about `points` pixels."""

    def __init__(self, image: np.ndarray, mask: np.ndarray | None, points: int) -> None:
        self.shape = height, width = image.shape
        rim = 2 if min(image.shape) > 12 else 1
        stride = max(1, math.ceil(math.sqrt(image.size / (4 * points))))

        def grid(source: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
            return source[rim + down : height - rim + down : stride, rim + across : width - rim + across : stride]

        across, down = (grid(image, 0, 1) - grid(image, 0, -1)) / 2, (grid(image, 1) - grid(image, -1)) / 2
        strength = across * across + down * down
        if mask is not None:
            strength = np.where(grid(mask), strength, -1)
        rows, columns = _strongest_of_four(strength) if strength.size > points else np.indices(strength.shape)
        usable = strength[rows, columns] >= 0
        rows, columns = rows[usable], columns[usable]
        self.points = (np.stack([columns, rows], -1) * stride + rim).astype(np.float32)
        self.values = grid(image)[rows, columns]
        self.slack = SLACK**2 * strength[rows, columns]
        self.radius, self.centring = max(height, width) / 2, centring(image.shape)
        self.jacobian = jacobian(
            image.shape, self.points[:, 0], self.points[:, 1], across[rows, columns], down[rows, columns]
        )

    def fit(self, frame: np.ndarray, matrix: np.ndarray, model: str, tolerance: float) -> tuple[np.ndarray, float]:
        """The matrix at which steps move no pixel by `tolerance`, and the typical misfit as a share of the contrast."""
        if len(self.points) < 16:
            return matrix, math.inf
        directions = DIRECTIONS[model]
        # The last two rows take up a change of gain and of offset.
        basis = np.vstack([directions @ self.jacobian, self.values - self.values.mean(), np.ones_like(self.values)])
        uncentring = np.linalg.inv(self.centring)
        robust, misfit, length = np.ones_like(self.values), math.inf, 1.0
        previous = None
        for _ in range(MOST_STEPS):
            places = project(matrix, self.points)
            x, y = places.T
            inside = (x >= 1) & (y >= 1) & (x <= frame.shape[1] - 2) & (y <= frame.shape[0] - 2)
            if np.count_nonzero(inside) < max(16, len(inside) // 10):
                return matrix, math.inf
            seen, wanted = (_standard(values, robust * inside) for values in (sample(frame, places), self.values))
            if seen is None or wanted is None:
                return matrix, math.inf
            contrast = wanted[1]
            residual = (seen[0] - wanted[0]) * contrast
            sizes = np.abs(residual[inside][:: 1 + len(inside) // 2000])
            spread = 1.5 * float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) + 1e-3 * contrast
            misfit = float(np.minimum(sizes, 0.5 * contrast).mean()) / contrast
            robust = 1 / (1 + residual * residual / (9 * (spread**2 + self.slack)))
            robust *= robust
            weighted = basis * (robust * inside)
            normal = (weighted @ basis.T).astype(float)
            # Damping leaves alone what the picture does not determine, such as a slide along stripes.
            moving = np.arange(len(directions))
            normal[moving, moving] += 1e-5 * normal[moving, moving].max()
            step = np.linalg.lstsq(normal, weighted @ residual)[0][:-2]
            if previous is not None and previous @ previous > 0:
                # Noise and unequal blur make steps too short; the share that the last one left says by how much.
                length = float(np.clip(length / max(1 - step @ previous / (previous @ previous), 0.25), 0.5, 4))
            previous = step
            change = np.append(step * length @ directions, 0).reshape(3, 3)
            change /= max(self.radius, 4 * np.abs(change).max())
            matrix = matrix @ uncentring @ np.linalg.inv(np.eye(3) + change) @ self.centring
            matrix /= matrix[2, 2]
            if np.abs(change).sum() * self.radius < tolerance:
                break
        return matrix, misfit


def centring(shape: tuple[int, ...]) -> np.ndarray:
    """The matrix to coordinates that run from −1 to 1 along the longer side."""
    radius = max(shape) / 2
    return np.array([[1, 0, -shape[1] / 2], [0, 1, -shape[0] / 2], [0, 0, radius]]) / radius


def jacobian(shape: tuple[int, ...], x: np.ndarray, y: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """How values at x, y with slopes dx, dy change with each entry of a centred matrix, per pixel at the rim."""
    x, y = (2 * x - shape[1]) / max(shape), (2 * y - shape[0]) / max(shape)
    outward = -(dx * x + dy * y)
    return np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy, outward * x, outward * y])


def _standard(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The values at a weighted mean of 0 and deviation of 1, and the deviation that they had. None if they are flat."""
    total = float(weights.sum())
    centred = values - float(weights @ values) / total
    deviation = math.sqrt(float(weights @ (centred * centred)) / total)
    return (centred / deviation, deviation) if deviation > 1e-5 else None


def _strongest_of_four(strength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of the largest value in each 2×2 cell."""
    height, width = strength.shape[0] // 2, strength.shape[1] // 2
    cells = strength[: 2 * height, : 2 * width].reshape(height, 2, width, 2).swapaxes(1, 2).reshape(height, width, 4)
    best = cells.argmax(2)
    return 2 * np.arange(height)[:, None] + best // 2, 2 * np.arange(width) + best % 2
