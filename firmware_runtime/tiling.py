"""Cutting an array into overlapping tiles of one size. Needs nothing but the standard library."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

Shape = tuple[int, ...]
Region = tuple[slice, ...]


class Tile(NamedTuple):
    """`result[target] = restore(frame[source])[keep]`."""

    source: Region
    keep: Region
    target: Region


def spans(length: int, side: int, halo: int, grid: int = 1) -> list[tuple[slice, slice, slice]]:
    """One axis's (source, keep, target) slices.

    The outer tiles end on the frame's own border, so that they see the same border as the whole frame does.
    With a `grid`, they start on its multiples, and may be up to one cell shorter than `side`.
    """
    if length <= side:
        return [(slice(0, length),) * 3]
    if grid > 1:
        cells = spans(-(-length // grid), side // grid, -(-halo // grid))
        edges = [[min(edge * grid, length) for edge in (s.start, s.stop, t.start, t.stop)] for s, _, t in cells]
        return [
            (slice(start, stop), slice(low - start, high - start), slice(low, high)) for start, stop, low, high in edges
        ]
    if side <= 2 * halo:
        raise ValueError(f"a tile of {side} leaves nothing inside its halo of {halo}; use a tile over {2 * halo}")
    count = math.ceil((length - 2 * halo) / (side - 2 * halo))
    starts = [index * (length - side) // (count - 1) for index in range(count)]
    cuts = [0, *((first + side + second) // 2 for first, second in itertools.pairwise(starts)), length]
    return [
        (slice(start, start + side), slice(low - start, high - start), slice(low, high))
        for start, (low, high) in zip(starts, itertools.pairwise(cuts), strict=True)
    ]


def tiles(shape: Sequence[int], tile: Sequence[int], halo: Sequence[int], grid: int = 1) -> list[Tile]:
    """Tiles in row order, whose targets cover `shape` exactly once."""
    axes = (spans(*axis, grid) for axis in zip(shape, tile, halo, strict=True))
    return [Tile(*zip(*parts, strict=True)) for parts in itertools.product(*axes)]


def fitting_tile(shape: Sequence[int], halo: Sequence[int], pixels: int) -> Shape:
    """A tile that divides `shape` evenly and holds at most `pixels`, unless its halo would then outweigh its inside."""
    counts = [1] * len(shape)

    def side(axis: int, count: int) -> int:
        return math.ceil((shape[axis] - 2 * halo[axis]) / count) + 2 * halo[axis]

    while True:
        tile = tuple(side(axis, count) for axis, count in enumerate(counts))
        divisible = [axis for axis, count in enumerate(counts) if side(axis, count + 1) >= 4 * halo[axis] + 8]
        if math.prod(tile) <= pixels or not divisible:
            return tile
        counts[max(divisible, key=lambda axis: tile[axis] / (halo[axis] + 1))] += 1
