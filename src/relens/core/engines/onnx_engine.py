"""The same steps, traced into a static ONNX graph: for export, and to run here as the device would."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from firmware_runtime.session import Session, open_session

from ..namespace import Array, Namespace
from ..solvers.base import Inputs, Solver
from .base import Engine
from .onnx_arrays import OnnxNamespace
from .onnx_tensor import Recording, Spectrum, Tensor


def unroll(xp: Namespace, solver: Solver, inputs: Inputs, iterations: int) -> Array:
    """A whole solve, written out step by step."""
    problem, state = solver.start(xp, inputs)
    for _ in range(iterations):
        state = solver.step(xp, problem, state)
    return solver.result(xp, problem, state)


class OnnxEngine(Engine):
    """Runs a graph of one step over and over. Plain numbers in the state, such as counters, become its inputs."""

    def __init__(self) -> None:
        self._sessions: dict[Any, Session] = {}
        self._lock = threading.Lock()

    def steps(self, solver: Solver, problem: Any, state: Any, count: int) -> Any:
        fixed = list(_leaves(problem))
        for _ in range(count):
            arrays = [np.asarray(leaf, np.float32, order="C") for leaf in (*fixed, *_leaves(state))]
            key = (solver, *(array.shape for array in arrays))
            with self._lock:
                if key not in self._sessions:
                    self._sessions[key] = _one_step(solver, problem, state, arrays)
            outputs = self._sessions[key].run(None, {f"in{index}": array for index, array in enumerate(arrays)})
            state = _refill(state, iter(outputs))
        return state


def _one_step(solver: Solver, problem: Any, state: Any, arrays: list[np.ndarray]) -> Session:
    recording = Recording()
    tensors = iter([recording.input(f"in{index}", array.shape) for index, array in enumerate(arrays)])
    after = solver.step(OnnxNamespace(recording), _refill(problem, tensors), _refill(state, tensors))
    return open_session(recording.model({f"out{index}": leaf for index, leaf in enumerate(_leaves(after))}))


def _is_complex(tree: Any) -> bool:
    return isinstance(tree, Spectrum) or (isinstance(tree, np.ndarray) and tree.dtype.kind == "c")


def _is_leaf(tree: Any) -> bool:
    return isinstance(tree, Tensor | np.ndarray | np.number | float | int)


def _leaves(tree: Any) -> Iterator[Any]:
    """The real arrays in nested tuples."""
    if isinstance(tree, tuple):
        for branch in tree:
            yield from _leaves(branch)
    elif _is_complex(tree):
        yield from (tree.real, tree.imag)
    elif _is_leaf(tree):
        yield tree


def _refill(tree: Any, leaves: Iterator[Any]) -> Any:
    """`tree` with its leaves replaced, in order."""
    if isinstance(tree, tuple):
        branches = [_refill(branch, leaves) for branch in tree]
        return type(tree)(*branches) if hasattr(tree, "_fields") else tuple(branches)
    if _is_complex(tree):
        real, imag = next(leaves), next(leaves)
        return Spectrum(real, imag) if isinstance(real, Tensor) else real + 1j * imag
    return next(leaves) if _is_leaf(tree) else tree
