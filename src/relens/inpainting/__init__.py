"""Filling holes, pasting without seams, and compressing by diffusion."""

from .plans import NotLocal, plan_inpaint
from .task import inpaint

__all__ = ["NotLocal", "inpaint", "plan_inpaint"]
