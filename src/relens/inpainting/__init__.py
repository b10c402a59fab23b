"""Filling holes, pasting without seams, and compressing by diffusion."""

from .compression import Compressed, compress
from .editing import poisson_edit
from .plans import NotLocal, plan_inpaint
from .task import inpaint

__all__ = ["Compressed", "NotLocal", "compress", "inpaint", "plan_inpaint", "poisson_edit"]
