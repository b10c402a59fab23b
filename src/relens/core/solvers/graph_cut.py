"""The exact minimiser of a quantised energy, by minimum cuts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..engines import NUMPY
from ..fidelities import Fidelity
from ..namespace import Array, Namespace, along
from .base import Inputs

MOST_ROUNDS = 24
LINK_CAPACITY = 1 << 20  # SciPy's capacities are 32-bit whole numbers


class State(NamedTuple):
    """Each pixel's level is known to lie from `low` to `high`."""

    low: np.ndarray
    high: np.ndarray


def only_on_numpy(xp: Namespace, solver: str) -> None:
    if xp is not NUMPY:
        raise ValueError(f"solver {solver!r} runs on NumPy alone, and cannot be exported; use engine 'auto'")


@dataclass(frozen=True)
class GraphCut:
    """Minimises Σ trust·D(u, f) + weight·Σᵢ|∂ᵢu| for a convex D, over u = origin + quantum·(whole numbers).

    Whether each pixel lies above a level is a binary problem, and the answers for all levels nest. So one cut
    halves every pixel's range at once (Darbon and Sigelle 2006). Channels do not interact.
    Inputs: `observed`, `weight`, `data_knee`, `origin`, `quantum`; optionally `trust`.
    """

    fidelity: Fidelity
    spacing: tuple[float, ...]

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Inputs, State]:
        only_on_numpy(xp, "graph-cut")
        levels = (inputs["observed"] - inputs["origin"]) / inputs["quantum"]
        ends = np.floor(levels.min() + 0.01), np.ceil(levels.max() - 0.01)
        return inputs, State(*(np.full(levels.shape, end, np.int64) for end in ends))

    def step(self, xp: Namespace, problem: Inputs, state: State) -> State:
        only_on_numpy(xp, "graph-cut")
        undecided = state.low < state.high
        if not undecided.any():
            return state
        middle, quantum = (state.low + state.high) // 2, float(problem["quantum"])
        lower, upper = (
            self.fidelity.value(xp, problem["origin"] + quantum * level, problem["observed"], problem["data_knee"])
            for level in (middle, middle + 1)
        )
        rise = (upper - lower) * problem.get("trust", 1.0) / quantum  # what lying above `middle` costs a pixel
        weight, index = np.broadcast_to(problem["weight"], rise.shape), np.arange(rise.size).reshape(rise.shape)
        links = []
        for axis, size in enumerate(self.spacing, 1):
            here, there = along(axis, 0, -1), along(axis, 1, None)
            cost, order = weight[here] / size, np.sign(state.low[here] - state.low[there])
            rise[here] += cost * order  # a neighbour in another range pulls one way only
            rise[there] -= cost * order
            tied = (order == 0) & undecided[here]
            links.append((index[here][tied], index[there][tied], cost[tied]))
        above = _cut((rise * undecided).ravel(), *map(np.concatenate, zip(*links, strict=True))).reshape(rise.shape)
        above &= undecided
        return State(np.where(above, middle + 1, state.low), np.where(above, state.high, middle))

    def result(self, xp: Namespace, problem: Inputs, state: State) -> Array:
        return (problem["origin"] + problem["quantum"] * ((state.low + state.high) // 2)).astype(np.float32)


def _cut(rise: np.ndarray, first: np.ndarray, second: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The set that minimises the sum of its `rise` and of the `cost` of the links that leave it."""
    if not cost.any():
        return rise < 0
    source, sink, scale = len(rise), len(rise) + 1, LINK_CAPACITY / float(cost.max())
    pixels, falls = np.arange(len(rise)), rise < 0
    tails = np.concatenate([first, second, np.where(falls, source, pixels)])
    heads = np.concatenate([second, first, np.where(falls, pixels, sink)])
    # A terminal link that outweighs all of a pixel's others is never cut, however much larger it is.
    capacity = np.rint(np.minimum(np.concatenate([cost, cost, np.abs(rise)]) * scale, 64 * LINK_CAPACITY))
    graph = sparse.csr_array((capacity.astype(np.int32), (tails, heads)), (sink + 1,) * 2)
    spare = graph - csgraph.maximum_flow(graph, source, sink).flow
    spare.eliminate_zeros()
    chosen = np.zeros(sink + 1, bool)
    chosen[csgraph.breadth_first_order(spare, source, return_predecessors=False)] = True
    return chosen[:source]
