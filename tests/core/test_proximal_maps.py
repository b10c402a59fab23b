import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relens.core.engines import NUMPY
from relens.core.fidelities import Poisson
from relens.core.potentials import Absolute, Cauchy, Huber, Quadratic

GRID = np.linspace(0, 12, 120_001)
FORMULAS = [
    (Quadratic(), lambda t: t**2 / 2),
    (Absolute(), lambda t: t),
    (Huber(), lambda t: np.where(t < 2, t**2 / 4, t - 1)),
    (Cauchy(), lambda t: 2 * np.log1p(t**2 / 4)),
]


@pytest.mark.parametrize(("potential", "formula"), FORMULAS)
@given(st.floats(0.01, 10), st.floats(0.01, 1))
def test_shrinkage_finds_the_minimum(potential, formula, length, step):
    np.testing.assert_allclose(potential.value(NUMPY, GRID**2, 2.0), formula(GRID), atol=1e-9)
    best = GRID[np.argmin((GRID - length) ** 2 / 2 + step * formula(GRID))]
    shrunk = length * (1 - potential.shrinkage(NUMPY, length**2, step, 2.0))
    assert shrunk == pytest.approx(best, abs=2e-4 if potential.convex else 0.03)


@given(st.floats(-3, 9), st.floats(0, 9), st.floats(0.01, 3))
def test_poisson_prox_finds_the_minimum(predicted, observed, step):
    grid = GRID + 1e-9
    best = grid[np.argmin((grid - predicted) ** 2 / 2 + step * (grid - observed * np.log(grid)))]
    assert predicted - Poisson().excess(NUMPY, predicted, observed, step, 0) == pytest.approx(best, abs=2e-4)
