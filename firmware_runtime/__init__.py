"""Runs Relens's exported models patch by patch, with NumPy and onnxruntime alone."""

from .restorer import Restorer

__all__ = ["Restorer"]
