"""The choices that `denoise` makes."""

from dataclasses import replace
from typing import Any, get_args

from ..core import checks
from ..core.plan import Plan
from .choices import PriorName, SolverName
from .energy import Energy
from .planners import plan_energy


def plan_denoise(
    planes: Any, *, prior: PriorName | None, solver: SolverName | None, iterations: int | None, **terms: Any
) -> Plan:
    """`terms` are the other options of `denoise` that shape the energy."""
    checks.choice("prior", prior, (None, *get_args(PriorName)))
    checks.count("iterations", iterations)
    plan = plan_energy(Energy.of(planes, None, prior=prior or "tv", **terms), solver)
    return plan if iterations is None else replace(plan, stop=int(iterations))
