"""Running a plan lazily on a dask array, chunk by chunk."""

import functools
import math
import sys
import uuid
from dataclasses import replace
from typing import Any

import dask.array
import numpy as np
from dask.callbacks import Callback

from firmware_runtime.tiling import fitting_tile

from . import checks
from .engines import EngineName
from .plan import Plan, with_halo
from .progress import Progress

CHUNK_SAMPLES = 4_000_000
SHARED_SAMPLES = 50_000_000  # up to this size, chunks share their inputs


def run_lazily(plan: Plan, planes: Any, engine: EngineName) -> Any:
    """`plan` is counted. Chunks are cut anew: stored ones are often single planes, thinner than the halo."""
    channels, *shape = planes.shape
    halo = [math.ceil(reach / plan.grid) * plan.grid for reach in plan.halo(plan.steps)]
    tile = fitting_tile(shape, halo, CHUNK_SAMPLES // channels)
    chunks, depth = [], {}
    for axis, (size, side, reach) in enumerate(zip(shape, tile, halo, strict=True), 1):
        count = 1 if side >= size else math.ceil((size - 2 * reach) / (side - 2 * reach))
        cuts = [index * size // count // plan.grid * plan.grid for index in range(count)]
        chunks.append(tuple(np.diff([*cuts, size]).tolist()))
        depth[axis] = reach if count > 1 else 0
    layers = [dask.array.asarray(layer) for layer in (planes, *plan.maps.values())]
    restore = functools.partial(_restore_chunk, replace(plan, maps={}), list(plan.maps), engine)
    meta = np.empty((0,) * planes.ndim, np.float32)
    if planes.size <= SHARED_SAMPLES or any(map(_lives_on_a_cluster, layers)):
        arrays = [layer.rechunk((-1, *chunks)) for layer in layers]
        return dask.array.map_overlap(restore, *arrays, depth=depth, boundary="none", align_arrays=False, meta=meta)
    work = functools.partial(_read_and_restore, restore, layers, halo)
    return dask.array.map_blocks(work, chunks=((channels,), *chunks), meta=meta, name=f"restore-{uuid.uuid4().hex}")


def _lives_on_a_cluster(array: Any) -> bool:
    return "distributed" in sys.modules and bool(sys.modules["distributed"].futures_of(array))


def _read_and_restore(restore: Any, layers: list[Any], halo: list[int], block_info: Any = None) -> np.ndarray:
    """A chunk that reads its own halo. Were neighbours to share their inputs, a whole slab would stay in memory."""
    region = tuple(slice(*ends) for ends in block_info[None]["array-location"][1:])
    source, keep = with_halo(region, layers[0].shape[1:], halo)
    pieces = dask.compute(*(layer[*source] for layer in layers), scheduler="synchronous", callbacks=())
    return restore(*pieces)[*keep]


def _restore_chunk(plan: Plan, names: list[str], engine: EngineName, chunk: Any, *maps: Any) -> np.ndarray:
    if not names:  # a map may mark NaN pixels as missing
        checks.real_array("image", chunk)
    return replace(plan, maps=dict(zip(names, maps, strict=True))).run(chunk, engine, cores=1)


def watching(progress: Progress) -> Callback:
    """A context in which dask's local computations report to `progress`, and can be cancelled by it."""

    def report(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        done = len(state["finished"])
        progress(done / (done + sum(len(state[name]) for name in ("ready", "waiting", "running"))))

    return Callback(posttask=report)
