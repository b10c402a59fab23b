"""Engines run solvers. JAX and ONNX are imported only when they are chosen."""

import collections
import importlib.util
import sys
from typing import Literal, get_args

from .. import checks
from ..solvers.base import Solver
from .base import Engine, NumpyEngine, Run
from .numpy_arrays import NUMPY

__all__ = ["NUMPY", "Engine", "EngineName", "NumpyEngine", "Run", "check_engine", "choose_engine"]

EngineName = Literal["auto", "numpy", "jax", "onnx"]

# What JAX's start costs, in the pixel-steps that NumPy would take meanwhile.
IMPORT_WORK = 100_000_000
COMPILE_WORK = 50_000_000

_work_seen: collections.Counter[tuple[Solver, tuple[int, ...]]] = collections.Counter()


def check_engine(name: EngineName) -> None:
    checks.choice("engine", name, get_args(EngineName))
    if name == "jax" and not _has_jax():
        raise ValueError("engine is 'jax', but JAX is not installed; install Relens's `fast` extra, or use 'auto'")


def choose_engine(name: EngineName, solver: Solver, shape: tuple[int, ...], work: int) -> Engine:
    """The engine for `work` pixel-steps of this solver on arrays of this shape.

    "auto" takes JAX once the work asked of one solver and shape, in this call and earlier ones, repays its start.
    So one small job never waits for the compiler, and a series of them does not stay slow.
    """
    check_engine(name)
    if name == "auto":
        _work_seen[solver, shape] += work
        start = COMPILE_WORK + (0 if "jax" in sys.modules else IMPORT_WORK)
        name = "jax" if _work_seen[solver, shape] >= start and _has_jax() else "numpy"
    if name == "jax":
        from .jax_engine import JaxEngine

        return JaxEngine()
    if name == "onnx":
        from .onnx_engine import OnnxEngine

        return OnnxEngine()
    return NumpyEngine()


def _has_jax() -> bool:
    return importlib.util.find_spec("jax") is not None
