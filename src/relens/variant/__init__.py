"""Undoing blur that changes across the picture: camera shake, a lens's aberrations, and objects that moved."""

from firmware_runtime.gyro_log import GyroLog, read_gyro

from .deblur import VariantResult, deblur_variant
from .grid import PsfGrid
from .lines import Line

__all__ = ["GyroLog", "Line", "PsfGrid", "VariantResult", "deblur_variant", "read_gyro"]
