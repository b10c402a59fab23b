"""Plans that use the learned prior."""

from ..core.plan import Plan
from .energy import Energy


def plan_learned_deconvolve(energy: Energy) -> Plan:
    raise ValueError("prior 'learned' has no trained weights yet; use 'tv'")
