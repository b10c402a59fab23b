"""A task's plan, traced and unrolled into one ONNX file for `firmware_runtime`."""

from .export import export

__all__ = ["export"]
