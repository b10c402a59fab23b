"""Running a plan lazily on a dask array, chunk by chunk."""

import functools
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import dask.array
import numpy as np
from dask.callbacks import Callback

from firmware_runtime.tiling import fitting_tile

from . import checks
from .engines import EngineName
from .progress import Progress

if TYPE_CHECKING:
    from .plan import Plan

CHUNK_SAMPLES = 4_000_000


def run_lazily(plan: "Plan", planes: Any, engine: EngineName) -> Any:
    """`plan` is counted. Chunks are cut anew: stored ones are often single planes, thinner than the halo."""
    halo = plan.halo(plan.steps)
    channels, *shape = planes.shape
    tile = fitting_tile(shape, halo, CHUNK_SAMPLES // channels)
    sides = [size if side >= size else side - 2 * reach for size, side, reach in zip(shape, tile, halo, strict=True)]
    chunks = (-1, *(_even_parts(size, math.ceil(size / side)) for size, side in zip(shape, sides, strict=True)))
    depth = {
        axis: reach if side < size else 0
        for axis, (reach, side, size) in enumerate(zip(halo, sides, shape, strict=True), 1)
    }
    arrays = [dask.array.asarray(layer).rechunk(chunks) for layer in (planes, *plan.maps.values())]
    restore = functools.partial(_restore_chunk, replace(plan, maps={}), list(plan.maps), engine)
    meta = np.empty((0,) * planes.ndim, np.float32)
    return dask.array.map_overlap(restore, *arrays, depth=depth, boundary="none", align_arrays=False, meta=meta)


def _even_parts(size: int, count: int) -> tuple[int, ...]:
    return tuple((index + 1) * size // count - index * size // count for index in range(count))


def _restore_chunk(plan: "Plan", names: list[str], engine: EngineName, chunk: Any, *maps: Any) -> np.ndarray:
    if not names:  # a map may mark NaN pixels as missing
        checks.real_array("image", chunk)
    return replace(plan, maps=dict(zip(names, maps, strict=True))).run(chunk, engine, cores=1)


def watching(progress: Progress) -> Callback:
    """A context in which dask's local computations report to `progress`, and can be cancelled by it."""

    def report(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        done = len(state["finished"])
        progress(done / (done + sum(len(state[name]) for name in ("ready", "waiting", "running"))))

    return Callback(posttask=report)
