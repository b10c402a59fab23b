"""Depth and an all-in-focus picture from a focal stack."""

from .files import save_surface
from .optics import Optics
from .result import FocusResult
from .task import depth_from_defocus

__all__ = ["FocusResult", "Optics", "depth_from_defocus", "save_surface"]
