"""Smoothing by diffusion."""

from .task import diffuse, plan_diffuse

__all__ = ["diffuse", "plan_diffuse"]
