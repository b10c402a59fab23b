"""A task's plan, traced and unrolled into one ONNX file for `firmware_runtime`."""

from .export import TRACERS, export
from .trial import DeviceRun, run_as_device

__all__ = ["TRACERS", "DeviceRun", "export", "run_as_device"]
