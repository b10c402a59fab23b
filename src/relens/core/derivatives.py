"""Derivatives of order 0 and 2, which any solver takes in place of the gradient."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .engines import NUMPY
from .namespace import Array, Namespace
from .operators import Field, Gradient, total
from .stencils import interior, pairs


class Values(Gradient):
    """The picture itself."""

    def __call__(self, xp: Namespace, planes: Array) -> Field:
        return (planes,)

    def divergence(self, xp: Namespace, field: Field) -> Array:
        return -field[0]

    @staticmethod
    def inside(field: Field) -> Field:
        return field

    @property
    def squared_bound(self) -> float:
        return 1.0

    def power(self, shape: Sequence[int]) -> np.ndarray:
        return np.ones_like(super().power(shape))


class Hessian(Gradient):
    """The second differences, scaled so that their length is the Frobenius norm. It is 0 on any plane."""

    def __call__(self, xp: Namespace, planes: Array) -> Field:
        slopes, field = [xp.forward_difference(planes, axis, True) for axis in range(1, planes.ndim)], []
        for i, j, scale in self._entries():
            twice = (
                xp.backward_difference(slopes[i], j + 1) if i == j else xp.forward_difference(slopes[i], j + 1, True)
            )
            field.append(twice * scale)
        return tuple(field) if self.periodic else self.inside(tuple(field))

    def divergence(self, xp: Namespace, field: Field) -> Array:
        terms = []
        for (i, j, scale), part in zip(self._entries(), field, strict=True):
            once = xp.forward_difference(part, j + 1, True) if i == j else xp.backward_difference(part, j + 1)
            terms.append(xp.backward_difference(once, i + 1) * -scale)
        return total(terms)

    @staticmethod
    def inside(field: Field) -> Field:
        ndim = field[0].ndim - 1
        links = Gradient.inside((np.ones((1, *field[0].shape[1:]), np.float32),) * ndim)
        masks = (interior(NUMPY, field[0], i + 1) if i == j else links[i] * links[j] for i, j in pairs(ndim))
        return tuple(part * mask for part, mask in zip(field, masks, strict=True))

    @property
    def squared_bound(self) -> float:
        return super().squared_bound ** 2

    def power(self, shape: Sequence[int]) -> np.ndarray:
        return super().power(shape) ** 2

    def _entries(self) -> list[tuple[int, int, float]]:
        sizes = self.spacing
        return [(i, j, (1 if i == j else 2**0.5) / (sizes[i] * sizes[j])) for i, j in pairs(len(sizes))]


DERIVATIVES = {0: Values, 1: Gradient, 2: Hessian}


def zero_field(xp: Namespace, derivative: Gradient, planes: Array) -> Field:
    """A field of zeros, with as many components as this derivative has."""
    corner = np.zeros((1,) * planes.ndim, np.float32)
    return (xp.zeros_like(planes),) * len(replace(derivative, periodic=True)(NUMPY, corner))
