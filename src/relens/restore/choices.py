"""The names by which users choose a prior, a fidelity and a solver."""

from typing import Literal

from ..core.fidelities import LEAST_SQUARES, Fidelity, Poisson, Residual
from ..core.potentials import Absolute, Cauchy, Huber, Potential, Quadratic

PriorName = Literal["tv", "huber", "tikhonov", "learned"]
FidelityName = Literal["l2", "l1", "cauchy", "poisson"]
SolverName = Literal["dual", "primal-dual", "admm"]

POTENTIALS: dict[str, Potential] = {"tv": Absolute(), "huber": Huber(), "tikhonov": Quadratic()}
FIDELITIES: dict[str, Fidelity] = {
    "l2": LEAST_SQUARES,
    "l1": Residual(Absolute()),
    "cauchy": Residual(Cauchy()),
    "poisson": Poisson(),
}

_SUITED_PRIORS: dict[str | None, PriorName] = {}


def default_prior(solver: str | None) -> PriorName:
    """The prior that a solver gets when it is named alone."""
    return _SUITED_PRIORS.get(solver, "tv")
