"""Any prior, with the user's own operator."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsmr

from ..core import checks
from ..core.derivatives import DERIVATIVES
from ..core.engines import NUMPY, NumpyEngine
from ..core.namespace import Array, Namespace
from ..core.operators import squared_norm
from ..core.potentials import Quadratic
from ..core.progress import Progress, Report
from ..core.solvers.base import Inputs
from ..core.solvers.descent import Indirect, LaggedDiffusivity
from ..core.weight_rules import Family, Rule, apply_rule, check_rule
from ..restore.choices import PRIORS, EnergyPriorName
from .operators import checked_data, checked_operator, checked_shape, norm, reporting

FIRST_STEPS = 12


class Through(Indirect):
    """The scene seen through an operator on flat arrays."""

    def __init__(self, operator: LinearOperator, shape: tuple[int, ...]) -> None:
        self.operator, self.shape = operator, shape

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Any, Array, Array]:
        return (), inputs["guess"], inputs["weight"]

    def observe(self, xp: Namespace, lens: Any, scene: Array) -> Array:
        return self.operator.matvec(scene.ravel().astype(np.float64))

    def spread(self, xp: Namespace, lens: Any, seen: Array) -> Array:
        return self.operator.rmatvec(seen).reshape(1, *self.shape)


def solve(
    operator: Any,
    data: Any,
    *,
    shape: Sequence[int] | None = None,
    prior: EnergyPriorName = "tv",
    weight: float | None = None,
    sigma: float | None = None,
    rule: Rule | None = None,
    bound: float | None = None,
    order: int = 1,
    knee: float | None = None,
    iterations: int = 30,
    spacing: Sequence[float] | None = None,
    progress: Report | None = None,
) -> np.ndarray:
    """Recover a picture from any linear measurements of it, by minimising ½‖Hu − data‖² + weight·Σφ(|∇u|).

    Parameters
    ----------
    operator
        H: a matrix, or a SciPy `LinearOperator` with `matvec` and `rmatvec`, on the flattened picture.
    data
        The measurements, in any shape.
    shape
        The picture's shape. Left out, it is a line.
    prior
        What the picture is like, as for `denoise`; any but "tgv".
    weight
        λ. Left out, `rule` finds it, at the cost of about ten solves.
    sigma
        The standard deviation of the noise in `data`, if you know it.
    rule
        As for `choose_weight`. Left out, it is "discrepancy" if `sigma` is given, and else "cross-validation".
    bound
        For the rules "bound" and "ratio": the prior's mean over the pixels of a clean picture.
    order
        The derivative that the prior acts on: 1 favours flat areas, 2 planes, and 0 small values.
    knee
        The slope at which a prior that has a knee starts to keep edges. Left out, it follows from the contrast.
    iterations
        The number of steps of lagged diffusivity, each of which uses the operator and its adjoint nine times.
    spacing
        The pixel size along each axis.
    progress
        Is called with the fraction done, and may raise `Cancelled`. A `Progress` is also shown the "weight".

    Returns
    -------
    The float32 picture.

    Examples
    --------
    >>> steps = np.repeat([0.0, 1.0, 0.0], 20)
    >>> mixing = np.random.default_rng(0).normal(size=(25, 60))
    >>> bool(np.abs(solve(mixing, mixing @ steps, weight=0.1) - steps).max() < 0.1)
    True
    """
    checks.choice("prior", prior, [name for name, each in PRIORS.items() if not each.generalised])
    checks.choice("order", order, DERIVATIVES)
    checks.count("iterations", iterations)
    checks.positive("weight", weight, or_zero=True)
    for name, value in (("sigma", sigma), ("knee", knee)):
        checks.positive(name, value)
    if weight is not None and rule is not None:
        raise ValueError(f"weight is {weight!r} and rule is {rule!r}; give one of them")
    rule = rule or ("cross-validation" if sigma is None else "discrepancy")
    check_rule(rule, bound)
    if sigma is None and rule in ("discrepancy", "ratio"):
        raise ValueError(f"sigma is None, but rule {rule!r} needs it; give the noise's standard deviation")
    linear, report = checked_operator(operator), Progress.of(progress)
    values, sides = checked_data(linear, data), checked_shape(linear, shape)
    potential, gradient = PRIORS[prior].potential, DERIVATIVES[order](checks.relative_spacing(spacing, len(sides)))

    # The solver works in units in which the operator's norm and the picture's contrast are 1.
    gain = norm(reporting(linear, report.part(0, 0.02), 8))
    guess, _, _, missed, *_ = lsmr(reporting(linear, report.part(0.02, 0.05), FIRST_STEPS), values, maxiter=FIRST_STEPS)
    contrast = float(guess.std() or np.abs(guess).max()) or 1.0
    probe = linear.matvec(np.random.default_rng(0).choice([-1.0, 1.0], len(guess))) / gain
    diagonal = float(probe @ probe) / len(guess)
    unit = (gain * contrast) ** 2 / contrast**potential.degree
    bend = knee / contrast if knee else PRIORS[prior].knee * (0.1 if potential.convex else 0.35)
    solver = LaggedDiffusivity(potential, Quadratic(), gradient, Through(linear * (1 / gain), sides))
    fixed = {"guess": guess.reshape(1, *sides) / contrast, "knee": bend, "data_knee": 1, "data_curvature": 1}
    fixed |= {"data_diagonal": diagonal, "heat": 0.2, "cooling": max(4.6 / iterations, 0.18)}

    def run(weight: float, data: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray, float]:
        inputs = fixed | {"observed": data / (gain * contrast), "weight": weight / unit}
        scene = NumpyEngine().solve(solver, inputs, iterations, progress)
        rough = potential.value(NUMPY, squared_norm(NUMPY, gradient(NUMPY, scene)), bend).mean()
        picture = scene[0].astype(np.float64) * contrast
        return picture, linear.matvec(picture.ravel()) - data, float(rough) * contrast**potential.degree

    if weight is None:
        noise = sigma or max(missed / math.sqrt(len(values)), 1e-2 * float(values.std()), 1e-30)
        # It starts too smooth, since with fewer data than pixels all small weights fit alike, and give no lead.
        start = unit * max(noise / (gain * contrast) * math.sqrt(diagonal), 0.5 * diagonal)
        family = Family(run, values, start, len(values) / len(guess))
        weight, picture, *_ = apply_rule(family, rule, noise, bound, report.part(0.05, 1))
    else:
        picture = run(weight, values, report.part(0.05, 1))[0]
    report.show("weight", weight)
    return picture.astype(np.float32)
