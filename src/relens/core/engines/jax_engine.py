"""The same steps, fused by JAX's compiler, and on a GPU where there is one."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..namespace import Array, Namespace
from ..operators import Canvas
from ..solvers.base import Solver
from .base import Engine


class JaxNamespace(Namespace):
    def filter_bank(self, x: Array, filters: Array, bias: Array = None, mode: str = "constant") -> Array:
        margins = [(len(filters) // 2,) * 2] * 2
        if mode != "constant":
            x, margins = jnp.pad(x, [(0, 0), *margins, (0, 0)], mode), [(0, 0)] * 2
        layout = ("NHWC", "HWIO", "NHWC")
        result = jax.lax.conv_general_dilated(x, filters, (1, 1), margins, None, None, layout, precision="highest")
        return result if bias is None else result + bias[:, None, None]


JAX = JaxNamespace(jnp)
jax.tree_util.register_static(Canvas)


@functools.partial(jax.jit, static_argnums=0)
def _steps(solver: Solver, problem: Any, state: Any, count: int) -> Any:
    return jax.lax.fori_loop(0, count, lambda _, current: solver.step(JAX, problem, current), state)


class JaxEngine(Engine):
    def steps(self, solver: Solver, problem: Any, state: Any, count: int) -> Any:
        # Plain numbers become arrays now, as they would after one call: either way there is one compilation.
        state = jax.tree.map(lambda leaf: np.float32(leaf) if isinstance(leaf, float) else leaf, state)
        return jax.tree.map(np.asarray, _steps(solver, problem, state, count))
