"""The same steps, fused by JAX's compiler, and on a GPU where there is one."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..namespace import Namespace
from ..operators import Canvas
from ..solvers.base import Solver
from .base import Engine

JAX = Namespace(jnp)
jax.tree_util.register_static(Canvas)


@functools.partial(jax.jit, static_argnums=0)
def _steps(solver: Solver, problem: Any, state: Any, count: int) -> Any:
    return jax.lax.fori_loop(0, count, lambda _, current: solver.step(JAX, problem, current), state)


class JaxEngine(Engine):
    def steps(self, solver: Solver, problem: Any, state: Any, count: int) -> Any:
        # Plain numbers become arrays now, as they would after one call: either way there is one compilation.
        state = jax.tree.map(lambda leaf: np.float32(leaf) if isinstance(leaf, float) else leaf, state)
        return jax.tree.map(np.asarray, _steps(solver, problem, state, count))
