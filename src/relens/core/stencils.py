"""div(D∇u) for a field of tensors D, as weights on each pixel's nearest neighbours."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from .namespace import Array, Namespace
from .operators import total

Offset = tuple[int, ...]
Stencil = Mapping[Offset, Array]
Tensor = Mapping[tuple[int, int], Array]  # a symmetric matrix at each pixel: the entries (i, j) with i ≤ j


def pairs(ndim: int) -> list[tuple[int, int]]:
    """The keys of a `Tensor`."""
    return list(itertools.combinations_with_replacement(range(ndim), 2))


def conduction(xp: Namespace, tensor: Tensor, spacing: Sequence[float]) -> Stencil:
    """The stencil of div(D∇u), with borders that nothing crosses.

    It is the gradient of −½Σ(cᵀDc + hᵀQh), where c and 2h are the central first and second differences, and Q is D
    with −|Dᵢⱼ|/(N − 1) off its diagonal. Q is positive semidefinite wherever D is, so the stencil is symmetric and
    never feeds energy in; and Q cancels most of the blur across a slanted edge that plain differences would add.
    """
    ndim = len(spacing)

    def offset(*moves: tuple[int, int]) -> Offset:
        return tuple(dict(moves).get(axis, 0) for axis in range(ndim))

    straight = [tensor[axis, axis] * (0.5 / size**2) for axis, size in enumerate(spacing)]
    weights = {}
    for i, j in itertools.combinations(range(ndim), 2):
        mixed = tensor[i, j] * (interior(xp, tensor[i, j], i + 1) * (0.25 / (spacing[i] * spacing[j])))
        mixed = mixed * interior(xp, mixed, j + 1)
        borrowed = xp.abs(mixed) * (1 / (ndim - 1))
        straight[i], straight[j] = straight[i] - 2 * borrowed, straight[j] - 2 * borrowed
        slanted = {1: borrowed + mixed, -1: borrowed - mixed}
        for s, t in itertools.product((-1, 1), repeat=2):
            weights[offset((i, s), (j, t))] = xp.shift(slanted[s * t], i + 1, s) + xp.shift(slanted[s * t], j + 1, t)
    for axis, by in itertools.product(range(ndim), (-1, 1)):
        weights[offset((axis, by))] = straight[axis] + xp.shift(straight[axis], axis + 1, by)
    return weights | {offset(): -total(weights.values())}


@functools.singledispatch
def interior(xp: Namespace, planes: Array, axis: int) -> Array:
    """1 at the pixels that have both their neighbours along this axis, else 0."""
    place = np.arange(planes.shape[axis]).reshape(-1, *[1] * (planes.ndim - axis - 1))
    return ((place > 0) & (place < len(place) - 1)).astype(np.float32)


@functools.singledispatch
def operator_of(xp: Namespace, stencil: Stencil) -> Callable[[Array], Array]:
    """The function that applies a stencil to planes."""

    def apply(planes: Array) -> Array:
        around = neighbourhood(xp, planes)
        return total(weight * around(*offset) for offset, weight in stencil.items())

    return apply


def neighbourhood(xp: Namespace, planes: Array) -> Callable[..., Array]:
    """A function from an offset of −1, 0 or 1 along each axis to the planes moved by it, their border repeated."""
    padded = planes
    for axis in range(1, planes.ndim):
        whole = (slice(None),) * axis
        padded = xp.concatenate([padded[(*whole, slice(1))], padded, padded[(*whole, slice(-1, None))]], axis)

    def moved(*offset: int) -> Array:
        region = (slice(1 + by, 1 + by + size) for by, size in zip(offset, planes.shape[1:], strict=True))
        return padded[(slice(None), *region)]

    return moved


def laplacian(spacing: Sequence[float]) -> Stencil:
    """The stencil of Δu."""
    axes = np.eye(len(spacing), dtype=int)
    weights = {
        tuple((axis * by).tolist()): size**-2 for axis, size in zip(axes, spacing, strict=True) for by in (-1, 1)
    }
    return weights | {(0,) * len(spacing): -sum(weights.values())}
