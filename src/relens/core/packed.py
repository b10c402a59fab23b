"""Running a local solver on a few scattered pixels, at a cost that follows their number and not the picture's."""

import functools
from collections.abc import Callable

import numpy as np
from scipy import sparse

from .namespace import Array, Namespace, along
from .stencils import Offset, Stencil, interior, operator_of


def grown(mask: np.ndarray, by: int = 1) -> np.ndarray:
    """A boolean mask, dilated by a box that reaches this far."""
    for axis in range(mask.ndim):
        reached = 0
        while reached < by:
            move, before, mask = min(reached + 1, by - reached), mask, mask.copy()
            mask[along(axis, move, None)] |= before[along(axis, 0, -move)]
            mask[along(axis, 0, -move)] |= before[along(axis, move, None)]
            reached += move
    return mask


class Packed(Namespace):
    """The array vocabulary on (channel, pixel) arrays: the `chosen` pixels, and then those within `margin` of them.

    A neighbour that is not held is stood in for by the pixel itself, as at a picture's border. Stencils give
    values at the chosen pixels alone, and 0 elsewhere.
    """

    def __init__(self, chosen: np.ndarray, margin: int) -> None:
        super().__init__(np)
        self.grid, self.count = chosen.shape, int(np.count_nonzero(chosen))
        flat = np.concatenate([np.flatnonzero(chosen), np.flatnonzero(grown(chosen, margin) ^ chosen)])
        self.places = np.unravel_index(flat, self.grid)
        own, number = np.arange(len(flat)), np.full(chosen.size, -1, np.int32)
        number[flat] = own
        self._next = {}
        for axis, (place, size) in enumerate(zip(self.places, self.grid, strict=True), 1):
            stride = int(np.prod(self.grid[axis:]))
            for by, inside in ((1, place < size - 1), (-1, place > 0)):
                found = number[flat + inside * (by * stride)]
                self._next[axis, by] = np.where(found < 0, own, found)
        self._columns = functools.cache(self._neighbours)

    def pack(self, planes: np.ndarray) -> np.ndarray:
        return np.stack([plane[self.places] for plane in planes]).astype(np.float32, copy=False)

    def unpack(self, values: np.ndarray, planes: np.ndarray) -> None:
        """Write the chosen pixels into `planes`."""
        chosen = tuple(place[: self.count] for place in self.places)
        for plane, row in zip(planes, values, strict=True):
            plane[chosen] = row[: self.count]

    def shift(self, x: Array, axis: int, by: int) -> Array:
        for _ in range(abs(by)):
            x = x.take(self._next[axis, by // abs(by)], axis=-1, mode="wrap")  # the mode that checks least
        return x

    def matrix(self, stencil: Stencil) -> sparse.csr_array:
        """The stencil as a matrix from all the pixels to the chosen ones."""
        size = len(self.places[0])
        weights = np.empty((self.count, len(stencil)), np.float32)
        for column, weight in zip(weights.T, stencil.values(), strict=True):
            column[:] = weight[0, : self.count] if np.ndim(weight) else weight
        starts = np.arange(0, weights.size + 1, len(stencil), dtype=np.int32)
        return sparse.csr_array((weights.ravel(), self._columns(tuple(stencil)), starts), (self.count, size))

    def _neighbours(self, offsets: tuple[Offset, ...]) -> np.ndarray:
        columns = np.empty((self.count, len(offsets)), np.int32)
        for column, offset in zip(columns.T, offsets, strict=True):
            index = np.arange(self.count)
            for axis, by in enumerate(offset, 1):
                index = self._next[axis, by][index] if by else index
            column[:] = index
        return columns.ravel()


@interior.register
def _(xp: Packed, planes: Array, axis: int) -> Array:
    place = xp.places[axis - 1]
    return ((place > 0) & (place < xp.grid[axis - 1] - 1)).astype(np.float32)


@operator_of.register
def _(xp: Packed, stencil: Stencil) -> Callable[[Array], Array]:
    matrix = xp.matrix(stencil)

    def apply(values: Array) -> Array:
        result = np.zeros_like(values)
        for row, channel in zip(result, values, strict=True):
            row[: xp.count] = matrix @ channel
        return result

    return apply
