"""Checking and measuring a user's operator."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ..core import checks
from ..core.progress import Progress
from ..core.stopping import creep


def checked_operator(operator: Any, name: str = "operator") -> LinearOperator:
    """A real operator whose `rmatvec` is its adjoint. A wrong one would give a wrong picture, and no error."""
    try:
        linear = aslinearoperator(np.asarray(operator) if isinstance(operator, list) else operator)
        rng = np.random.default_rng(0)
        x, y = rng.normal(size=linear.shape[1]), rng.normal(size=linear.shape[0])
        forward, back = linear.matvec(x), linear.rmatvec(y)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(
            f"{name}: {error}; give a matrix, or a SciPy LinearOperator with matvec and rmatvec"
        ) from error
    for values in (forward, back):
        checks.real_array(f"{name}'s output", values)
    if not forward.any():
        raise ValueError(f"{name} gives 0 for every input; give one that sees something")
    if abs(forward @ y - x @ back) > 2e-3 * (np.linalg.norm(forward) + np.linalg.norm(back)):
        raise ValueError(
            f"{name}'s rmatvec is not the adjoint of its matvec: <Ax, y> is {forward @ y:.5g}, but <x, Aᵀy> is "
            f"{x @ back:.5g}; make it the exact transpose"
        )
    return linear


def checked_data(operator: LinearOperator, data: Any) -> np.ndarray:
    values = np.asarray(checks.real_array("data", data), np.float64).ravel()
    if len(values) != operator.shape[0]:
        raise ValueError(f"data has {len(values)} values; give the {operator.shape[0]} that the operator makes")
    return values


def checked_shape(operator: LinearOperator, shape: Sequence[int] | None) -> tuple[int, ...]:
    sides = np.atleast_1d(operator.shape[1] if shape is None else shape)
    if sides.dtype.kind not in "iu" or sides.min() < 1 or math.prod(sides.tolist()) != operator.shape[1]:
        raise ValueError(f"shape is {shape!r}; give one of {operator.shape[1]} pixels, which the operator takes")
    return tuple(sides.tolist())


def norm(operator: LinearOperator) -> float:
    """About the largest singular value, by power iteration."""
    x = np.random.default_rng(0).normal(1, 1, operator.shape[1])
    for _ in range(8):
        x = operator.rmatvec(operator.matvec(x / np.linalg.norm(x))).astype(np.float64)
    return math.sqrt(np.linalg.norm(x))


def reporting(operator: LinearOperator, progress: Progress, usual: int) -> LinearOperator:
    """The operator, telling `progress` of each use: SciPy's least-squares solvers have no callback."""
    uses = itertools.count()

    def forward(x: np.ndarray) -> np.ndarray:
        progress(creep(next(uses), usual))
        return operator.matvec(x)

    return LinearOperator(operator.shape, forward, operator.rmatvec, dtype=np.float64)
