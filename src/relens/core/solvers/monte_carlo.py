"""Metropolis sampling of the Markov random field that an energy defines."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..fidelities import Fidelity
from ..namespace import Array, Namespace, along
from ..operators import Gradient, squared_norm, total
from ..potentials import Potential
from .base import Inputs
from .graph_cut import only_on_numpy

ACCEPTANCE = 0.4


class State(NamedTuple):
    sample: np.ndarray
    stride: np.ndarray
    first: Array
    second: Array
    done: int


@dataclass(frozen=True)
class Annealing:
    """Draws from exp(−E/T), E = Σ trust·D(u, f) + weight·Σφ(|∇u|), as T falls (Geman and Geman 1984).

    A step is one sweep. The pixels fall into N + 1 classes, of which every term of the energy holds one pixel each,
    so a whole class moves at once. For the first `settling` sweeps each pixel learns how far to stride; the later
    ones are summed. Inputs: `observed`, `weight`, `knee`, `data_knee`, `temperature`, `cooling` (T falls by
    exp(−cooling) a sweep), `stride`; optionally `trust` and `guess`.
    """

    prior: Potential
    fidelity: Fidelity
    gradient: Gradient
    settling: int
    seed: int = 0

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[tuple[Inputs, tuple[np.ndarray, ...]], State]:
        only_on_numpy(xp, "monte-carlo")
        sample = inputs.get("guess", inputs["observed"])
        places = np.indices(sample.shape, sparse=True)
        classes = total(axis * place for axis, place in enumerate(places))[:1] % sample.ndim
        masks = tuple((classes == each).astype(np.float32) for each in range(sample.ndim))
        return (inputs, masks), State(sample, np.full_like(sample[:1], inputs["stride"]), 0.0, 0.0, 0)

    def step(self, xp: Namespace, problem: tuple[Inputs, tuple[np.ndarray, ...]], state: State) -> State:
        only_on_numpy(xp, "monte-carlo")
        (inputs, classes), sample = problem, state.sample
        rng = np.random.default_rng([self.seed, state.done])
        temperature = inputs["temperature"] * max(np.exp(-inputs["cooling"] * state.done), np.float32(1e-6))
        moves = (rng.random(sample.shape, np.float32) - 0.5) * state.stride
        allowance = np.log(1 - rng.random(state.stride.shape, np.float32)) * -temperature

        def misfit(planes: np.ndarray) -> np.ndarray:
            cost = self.fidelity.value(xp, planes, inputs["observed"], inputs["data_knee"])
            return (cost * inputs.get("trust", 1.0)).sum(axis=0, keepdims=True)

        def roughness(planes: np.ndarray) -> np.ndarray:
            return self.prior.value(xp, squared_norm(xp, self.gradient(xp, planes)), inputs["knee"]) * inputs["weight"]

        allowance -= misfit(sample + moves) - misfit(sample)
        accepted = np.zeros_like(allowance)
        for chosen in classes:
            change = roughness(sample + moves * chosen) - roughness(sample)
            felt = change.copy()
            for axis in range(1, sample.ndim):
                felt[along(axis, 1, None)] += change[along(axis, 0, -1)]
            taken = (felt < allowance) * chosen
            sample, accepted = sample + moves * taken, accepted + taken
        if state.done < self.settling:
            return State(sample, state.stride * np.exp(0.25 * (accepted - ACCEPTANCE)), 0.0, 0.0, state.done + 1)
        offset = sample - inputs["observed"]
        return State(sample, state.stride, state.first + offset, state.second + offset * offset, state.done + 1)

    def result(self, xp: Namespace, problem: tuple[Inputs, tuple[np.ndarray, ...]], state: State) -> Array:
        return state.sample


class Sampling(Annealing):
    """The same chain, for a steady T. Its result is the samples' mean, and then their standard deviation."""

    def result(self, xp: Namespace, problem: tuple[Inputs, tuple[np.ndarray, ...]], state: State) -> Array:
        mean, square = (moment / (state.done - self.settling) for moment in (state.first, state.second))
        return np.concatenate([problem[0]["observed"] + mean, np.sqrt(np.maximum(square - mean * mean, 0))])
