"""Least-squares solutions with no weight to choose: exact on clean data, and as unstable as the operator on noisy."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsmr

from ..core import checks
from ..core.derivatives import DERIVATIVES
from ..core.engines import NUMPY
from ..core.progress import Progress, Report
from .operators import checked_data, checked_operator, checked_shape, norm, reporting

LARGEST_MATRIX = 25_000_000
TOLERANCE = 1e-9
MOST_STEPS = 5000
MOST_ROUNDS = 40


def pseudo_inverse(operator: Any, *, cutoff: float = 1e-10) -> np.ndarray:
    """The Moore-Penrose inverse H†, as a float64 matrix. Where H has full column rank, it is (HᵀH)⁻¹Hᵀ.

    Parameters
    ----------
    operator
        A matrix or a SciPy `LinearOperator`, of up to 25 million entries.
    cutoff
        Singular values below this share of the largest count as 0. Raising it truncates the noisy ones.
    """
    checks.positive("cutoff", cutoff, or_zero=True)
    linear = checked_operator(operator)
    rows, columns = linear.shape
    if rows * columns > LARGEST_MATRIX:
        raise ValueError(f"operator has {rows}×{columns} entries, over {LARGEST_MATRIX}; use `minimum_norm`")
    matrix = linear @ np.eye(columns) if columns <= rows else (linear.H @ np.eye(rows)).T
    return np.linalg.pinv(matrix, rtol=cutoff)


def minimum_norm(
    operator: Any, data: Any, *, shape: Sequence[int] | None = None, progress: Report | None = None
) -> np.ndarray:
    """Of all the x that minimise ‖Hx − data‖, the one of least ‖x‖: H†·data, without forming H†.

    `operator` is a matrix or a SciPy `LinearOperator`, and `shape` is the float32 result's.
    """
    linear = checked_operator(operator)
    values, sides = checked_data(linear, data), checked_shape(linear, shape)
    solution, reason, *_ = _least_squares(reporting(linear, Progress.of(progress), 200), values)
    _warn_unless(reason not in (3, 6, 7))
    return solution.reshape(sides).astype(np.float32)


def constraint_norm(
    operator: Any, data: Any, constraint: Any, *, shape: Sequence[int] | None = None, progress: Report | None = None
) -> np.ndarray:
    """Of all the x that minimise ‖Hx − data‖, the one of least ‖Cx‖: the C-generalised solution.

    `constraint` is C: a matrix, a `LinearOperator`, or a `stabiliser`. The method of multipliers solves a lightly
    regularised problem again and again, each time with what it failed to fit added to the data.
    """
    linear, penalty = checked_operator(operator), checked_operator(constraint, "constraint")
    values, sides = checked_data(linear, data), checked_shape(linear, shape)
    if penalty.shape[1] != linear.shape[1]:
        raise ValueError(f"constraint takes {penalty.shape[1]} values; give one that takes {linear.shape[1]}")
    rows, penalty = len(values), penalty * (0.02 * norm(linear) / norm(penalty))
    both = LinearOperator(
        (rows + penalty.shape[0], linear.shape[1]),
        lambda x: np.concatenate([linear.matvec(x), penalty.matvec(x)]),
        lambda y: linear.rmatvec(y[:rows]) + penalty.rmatvec(y[rows:]),
        dtype=np.float64,
    )
    both, target, solution = (
        reporting(both, Progress.of(progress), 2000),
        np.zeros(both.shape[0]),
        np.zeros(both.shape[1]),
    )
    missed, enough = values, 1e-7 * np.linalg.norm(linear.rmatvec(values))
    for _ in range(MOST_ROUNDS):
        target[:rows] += missed
        solution = _least_squares(both, target, solution)[0]
        missed = values - linear.matvec(solution)
        if settled := np.linalg.norm(linear.rmatvec(missed)) <= enough:
            break
    _warn_unless(bool(settled))
    return solution.reshape(sides).astype(np.float32)


def stabiliser(shape: Sequence[int], weights: Sequence[Any] = (0, 1), *, spacing: Any = None) -> LinearOperator:
    """Tikhonov's stabiliser: the C with ‖Cx‖² = Σ c₀x² + c₁|∇x|² + c₂|∇²x|², for pictures of this shape.

    `weights` holds c₀ and, if wanted, c₁ and c₂: each a number, or a map of that shape.
    """
    sides = tuple(shape)
    sizes = checks.relative_spacing(spacing, len(sides))
    maps = [np.asarray(weight, float) for weight in weights]
    usable = all(each.shape in ((), sides) and np.all((each >= 0) & np.isfinite(each)) for each in maps)
    if not (usable and len(maps) <= 3 and any(each.any() for each in maps)):
        raise ValueError(f"weights must be up to three numbers or maps of shape {sides}, 0 or more and not all 0")
    terms = [(DERIVATIVES[order](sizes), np.sqrt(each)) for order, each in enumerate(maps) if each.any()]
    counts = [len(derivative(NUMPY, np.zeros((1, *sides)))) for derivative, _ in terms]

    def forward(x: np.ndarray) -> np.ndarray:
        planes = x.reshape(1, *sides).astype(float)
        return np.concatenate([part * root for derivative, root in terms for part in derivative(NUMPY, planes)]).ravel()

    def back(y: np.ndarray) -> np.ndarray:
        fields = zip(terms, np.split(y.reshape(-1, 1, *sides), np.cumsum(counts)[:-1]), strict=True)
        return np.sum(
            [derivative.adjoint(NUMPY, tuple(field * root)) for (derivative, root), field in fields], 0
        ).ravel()

    return LinearOperator((sum(counts) * math.prod(sides), math.prod(sides)), forward, back, dtype=np.float64)


def _least_squares(operator: LinearOperator, values: np.ndarray, start: np.ndarray | None = None) -> tuple[Any, ...]:
    return lsmr(operator, values, atol=TOLERANCE, btol=TOLERANCE, maxiter=MOST_STEPS, x0=start)


def _warn_unless(converged: bool) -> None:
    if not converged:
        message = "the operator is too ill-conditioned for this solution to be reached; `solve` regularises it"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
