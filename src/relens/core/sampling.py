"""Warp and decimation in one operator S: frames' pixels are samples, at any places, of a spline on a finer grid.

The spline is quadratic. Solvers need only SᵀWS, for weights W. However many frames there are, that is one 5×5 stencil
that changes from node to node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
from scipy import sparse

from .namespace import Array, Namespace
from .solvers.base import Inputs

# The weights of the nearest node's left neighbour, itself and its right neighbour, as polynomials in the distance.
TAPS = np.array([[0.125, -0.5, 0.5], [0.75, 0, -1], [0.125, 0.5, 0.5]], np.float32)
PAIRS = [(first, second) for first in range(3) for second in range(first, 3)]
PAIR_TAPS = np.array([np.convolve(TAPS[first], TAPS[second]) for first, second in PAIRS])
LINKS = [(down, across) for down in range(3) for across in range(-2, 3) if (down, across) >= (0, 0)]


def sample_spline(nodes: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """S: a 2-D spline's values at (row, column, 2) places, each an (x, y); and about its slopes along x and y.

    Along each axis the spline is the mean of two linear interpolations, which OpenCV does fast.
    """
    sides = []
    for place in cv2.split(places):
        nearest = np.rint(place)
        distance = place - nearest
        sides.append((nearest - np.square(0.5 - distance), nearest + np.square(0.5 + distance)))
    (left, right), (top, bottom) = sides
    first, second, third, fourth = (
        cv2.remap(nodes, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for y in (top, bottom)
        for x in (left, right)
    )
    upper, lower = first + second, third + fourth
    across = (second - first + fourth - third) / (2 * (right - left))
    return (upper + lower) * 0.25, across, (lower - upper) / (2 * (bottom - top))


class Scatter:
    """Weighted samples on a grid of nodes, at (count, 2) places that are 3 nodes or more inside it."""

    def __init__(self, places: np.ndarray, weights: np.ndarray, shape: Sequence[int]) -> None:
        self.shape = shape
        nearest = np.rint(places)
        columns, rows = nearest.astype(np.int32).T
        self._nodes = rows * shape[1] + columns
        across, down = (places - nearest).T
        self._across, self._down = _powers(across, np.ones_like(weights)), _powers(down, weights)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """SᵀW·values, from (channel, count) to (channel, *shape)."""
        spread = np.zeros((len(values), self.shape[0] * self.shape[1]), np.float32)
        summing = self._summing(3)
        for plane, channel in zip(spread, values, strict=True):
            parts = np.kron(TAPS, TAPS) @ (summing @ (self._across[:3] * channel).T).reshape(-1, 9).T
            for index, part in enumerate(parts):
                self._add(plane, part, *divmod(index, 3))
        return spread.reshape(-1, *self.shape)

    def stencil(self) -> np.ndarray:
        """SᵀWS as (link, *shape): what ties each node to the node that lies at each of `LINKS` from it.

        Its entries are polynomials in the samples' distances from their nodes, so sums of powers are all it needs.
        """
        products = np.kron(PAIR_TAPS, PAIR_TAPS) @ (self._summing(5) @ self._across.T).reshape(-1, 25).T
        stencil = np.zeros((len(LINKS), products.shape[1]), np.float32)
        for index, product in enumerate(products):
            (top, bottom), (left, right) = PAIRS[index // 6], PAIRS[index % 6]
            self._add(stencil[LINKS.index((bottom - top, right - left))], product, top, left)
            if top != bottom and left != right:
                self._add(stencil[LINKS.index((bottom - top, left - right))], product, top, right)
        return stencil.reshape(-1, *self.shape)

    def _summing(self, terms: int) -> Any:
        """The matrix that sums each node's samples, times each power of their distance down."""
        rows = np.empty((len(self._nodes), terms), np.int32)
        for power in range(terms):
            rows[:, power] = self._nodes * terms + power
        starts = np.arange(0, rows.size + 1, terms, dtype=np.int32)
        size = (self.shape[0] * self.shape[1] * terms, len(self._nodes))
        return sparse.csc_array((self._down[:terms].T.ravel(), rows.ravel(), starts), size)

    def _add(self, plane: np.ndarray, part: np.ndarray, row: int, column: int) -> None:
        """Add what each node's samples give to its neighbour at this place of its 3×3."""
        rim, offset = self.shape[1] + 1, (row - 1) * self.shape[1] + column - 1
        plane[rim + offset : len(plane) - rim + offset] += part[rim:-rim]


def _powers(distance: np.ndarray, factor: np.ndarray) -> np.ndarray:
    powers = np.empty((5, len(distance)), np.float32)
    powers[0] = factor
    for power in range(1, 5):
        np.multiply(powers[power - 1], distance, out=powers[power])
    return powers


class FrameOperator(Protocol):
    """How frames sample splines that are held as (group, channel, row, column)."""

    def prepare(self, xp: Namespace, inputs: Inputs) -> tuple[Array, Any]:
        """SᵀW·1, and the arrays that `pull` needs."""

    def pull(self, xp: Namespace, operands: Any, nodes: Array) -> Array:
        """SᵀW(f − S·nodes)."""


@dataclass(frozen=True)
class ScatteredFrames:
    """Any motion. Inputs, from a `Scatter` for each group: `stencil` and `spread`."""

    def prepare(self, xp: Namespace, inputs: Inputs) -> tuple[Array, Any]:
        stencil = inputs["stencil"]
        links = stencil.reshape(*stencil.shape[:2], -1)
        return self.normal(xp, links, xp.ones_like(stencil[:, :1])), (links, inputs["spread"])

    def pull(self, xp: Namespace, operands: Any, nodes: Array) -> Array:
        links, spread = operands
        return spread - self.normal(xp, links, nodes)

    @staticmethod
    def normal(xp: Namespace, links: Array, nodes: Array) -> Array:
        """SᵀWS·nodes, on flattened planes, where every neighbour is one slice away. No link leaves the inner part."""
        width = nodes.shape[-1]
        flat, rim = nodes.reshape(*nodes.shape[:2], -1), 2 * width + 2

        def inner(planes: Array, offset: int) -> Array:
            return planes[..., rim + offset : flat.shape[-1] - rim + offset]

        result = inner(links[:, :1], 0) * inner(flat, 0)
        for index, (down, across) in enumerate(LINKS[1:], 1):
            link, offset = links[:, index : index + 1], down * width + across
            result += inner(link, 0) * inner(flat, offset)
            result += inner(link, -offset) * inner(flat, -offset)
        return xp.pad(result, [(0, 0), (0, 0), (rim, rim)]).reshape(nodes.shape)


@dataclass(frozen=True)
class ShiftedFrames:
    """Translations alone, as matrix products, so that the shifts may be traced values.

    Inputs: `frames` (frame, channel, row, column); `rows` and `columns` (frame, pixel), the places of each frame's
    rows and columns among the nodes; and `trust`, which broadcasts to (frame, 1, row, column).
    """

    def prepare(self, xp: Namespace, inputs: Inputs) -> tuple[Array, Any]:
        frames, (height, width) = inputs["frames"], inputs["guess"].shape[1:]
        down, across = _spline_matrix(xp, inputs["rows"], height), _spline_matrix(xp, inputs["columns"], width)
        up, back = (xp.transpose(matrix, (0, 1, 3, 2)) for matrix in (down, across))
        trust = xp.ones_like(frames[:, :1]) * inputs["trust"]
        return xp.sum(up @ (trust @ across), axis=0, keepdims=True), (frames, trust, down, across, up, back)

    def pull(self, xp: Namespace, operands: Any, nodes: Array) -> Array:
        frames, trust, down, across, up, back = operands
        return xp.sum(up @ (((frames - down @ nodes @ back) * trust) @ across), axis=0, keepdims=True)


def _spline_matrix(xp: Namespace, places: Array, size: int) -> Array:
    distance = xp.abs(places[:, None, :, None] - np.arange(size, dtype=np.float32))
    outer, inner = xp.maximum(1.5 - distance, 0.0), xp.maximum(0.5 - distance, 0.0)
    return 0.5 * outer * outer - 1.5 * inner * inner
