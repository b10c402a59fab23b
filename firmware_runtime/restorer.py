"""Restoring frames of any size with an exported model."""

import itertools
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from .inputs import Inputs
from .layout import empty_planes, from_planes, to_planes
from .manifest import Manifest, asks_to_be_optimised, check_file
from .memory import memory_needed, needs_whole_frame
from .pixels import to_type
from .registration import RegisteredStack
from .rows import RowWindow
from .survey import informative_patch
from .tiling import Region, Tile

# Without a budget or a thread count, threads are added only while the process stays under these megabytes.
MODEST_WHOLE, MODEST_STREAMED = 256, 128

Planes = dict[str, np.ndarray]
Cutter = Callable[[Region], Planes]  # from a region of the frame to the graph's inputs for it


class Restorer:
    """An exported model, ready to run.

    Parameters
    ----------
    path
        The `.onnx` file that `relens export` wrote.
    threads
        How many tiles to restore at once. Left out, one for each core, as far as the memory goes: the
        budget, or else 256 MB for whole frames and 128 MB for streams.
    memory
        A budget in megabytes for the process: Python, the model, and the frame with its result. Fewer threads run
        where that helps, and a frame that cannot fit is refused before any work.
    providers
        onnxruntime's execution providers, the most wanted first. Left out, the processor runs the model.

    Attributes
    ----------
    manifest
        What the model says of itself.
    reserved
        Megabytes of the budget that the rest of your program takes.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        memory: float | None = None,
        providers: Sequence[str] | None = None,
    ) -> None:
        from . import session  # not at the top, so that the tiler can be used without onnxruntime

        if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
            raise ValueError(f"threads is {threads!r}; use a whole number of 1 or more")
        if memory is not None and not (isinstance(memory, Real) and memory > 0):
            raise ValueError(f"memory is {memory!r}; use a number of megabytes above 0")
        chosen = session.checked_providers(providers)
        began = time.perf_counter()
        model = Path(path).read_bytes()
        check_file(model, str(path))
        try:
            self._session = session.open_session(model, providers=chosen, optimise=asks_to_be_optimised(model))
        except Exception as error:  # onnxruntime's errors have no narrower common class
            raise ValueError(f"{path} is damaged, cut short or not an ONNX model; export or copy it again") from error
        self.manifest = Manifest.from_metadata(self._session.get_modelmeta().custom_metadata_map, str(path))
        self.load_seconds = time.perf_counter() - began
        self.providers: list[str] = self._session.get_providers()
        self.threads, self._modest = threads or os.cpu_count() or 1, threads is None and memory is None
        self.memory, self.reserved = memory, 0.0
        self.threads_for([1] * len(self.manifest.tile), streamed=True)

    def run(self, frames: Any, **inputs: Any) -> np.ndarray:
        """The restored picture, in the type of `frames`: one frame, or a stack where the task takes one.

        `inputs` replace the model's defaults. They are `sigma`, `mask`, and `psf`: a kernel, a grid of kernels
        (rows, columns, height, width), or a function that gives the kernel at a row and a column.
        """
        return self.outputs(frames, **inputs)["picture"]

    def outputs(self, frames: Any, **inputs: Any) -> dict[str, np.ndarray]:
        """Every named output, each in its own type."""
        manifest = self.manifest
        planes = to_planes(np.asarray(frames), manifest)
        size = planes.shape[-len(manifest.tile) :]
        threads, given = self.threads_for(size, streamed=False), Inputs(manifest, inputs, size)
        cut, found = self._survey(planes, given)
        results = self._empty_results(size, planes.dtype)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(partial(self._restore, cut, given, results, 0), manifest.tiles(size)))
        axes = {"picture": manifest.channel_axis}
        return {name: from_planes(result, axes.get(name)) for name, result in results.items()} | found

    def stream(self, rows: Iterable[Any], height: int, **inputs: Any) -> Iterator[np.ndarray]:
        """Rows in, rows out: the same picture as `run` gives, in bands, without holding the frame.

        `rows` gives single rows or blocks of rows from the top down. Exactly `height` of them are read, so one
        iterator can serve frame after frame. Models that look over their whole input first hold it, in its own type.
        """
        if not (isinstance(height, Integral) and height >= 1):
            raise ValueError(f"height is {height!r}; give the number of rows in the frame")
        manifest = self.manifest
        window = RowWindow(rows, height, manifest)
        threads, given = self.threads_for(window.size, streamed=True), Inputs(manifest, inputs, window.size)
        whole = self._survey(window(0, height), given)[0] if needs_whole_frame(manifest) else None
        bands = itertools.groupby(manifest.tiles(window.size), lambda t: (t.source[0], t.target[0]))
        with ThreadPoolExecutor(threads) as pool:
            for (source, target), band in bands:
                results = self._empty_results((target.stop - target.start, *window.size[1:]), window.dtype)
                cut = whole or self._cutter(window(source.start, source.stop), source.start, given)
                list(pool.map(partial(self._restore, cut, given, results, target.start), band))
                del cut
                yield from_planes(results["picture"], manifest.channel_axis)

    def threads_for(self, size: Sequence[int], *, streamed: bool) -> int:
        """How many threads the budget allows for frames of this size, such as (height, width)."""

        def needed(threads: int) -> float:
            return self.reserved + memory_needed(self.manifest, size, threads=threads, streamed=streamed)

        limit = self.memory or math.inf
        if self._modest:
            limit = MODEST_STREAMED if streamed else MODEST_WHOLE
            limit = limit if needed(1) <= limit else 1.5 * needed(1)  # a large job is not held to one thread
        if needed(1) <= limit:
            return max(threads for threads in range(1, self.threads + 1) if needed(threads) <= limit)
        remedy = "export with a smaller tile" if streamed else "stream the frame, export with a smaller tile"
        raise ValueError(
            f"memory is {self.memory:g} MB, and this needs {math.ceil(needed(1))} MB; {remedy}, or allow more"
        )

    def _survey(self, planes: np.ndarray, given: Inputs) -> tuple[Cutter, dict[str, np.ndarray]]:
        """Look over a whole input: register a stack, or have a blind model find the blur and add that to `given`."""
        manifest = self.manifest
        if manifest.stack is not None:
            stack = RegisteredStack(planes, **manifest.stack)
            return lambda region: stack.cut(region, manifest.tile), {}
        cut, port = self._cutter(planes, 0, given), manifest.input("patch")
        if port is None:
            return cut, {}
        blank = {port.name: np.zeros(port.shape, np.float32) for port in manifest.inputs}
        if "psf" not in given.fixed | given.varying:
            patch = _filled(informative_patch(planes, port.shape[1:], manifest.value_range[1]), port.shape[1:])
            feed = blank | given.fixed | {port.name: patch, "estimate": np.ones((), np.float32)}
            given.fixed["psf"] = self._evaluate(["found_psf"], feed)[0]
        given.fixed |= {name: blank[name] for name in (port.name, "estimate")}
        return cut, {"psf": given.at([(side - 1) / 2 for side in planes.shape[1:]])["psf"][0]}

    def _cutter(self, planes: np.ndarray, top: int, given: Inputs) -> Cutter:
        """For a single frame, of which `planes` are the rows from `top` on."""
        tile = self.manifest.tile

        def cut(region: Region) -> Planes:
            part, feed = planes[:, *_raised(region, top)], {"valid": np.zeros((1, *tile), np.float32)}
            feed["valid"][:, *map(slice, part.shape[1:])] = 1
            for name, mask in given.masks.items():
                part = np.where(mask[:, *region], 0, part)  # what is missing may well be NaN
                feed[name] = _filled(mask[:, *region], tile)
            return feed | {"frame": _filled(part, tile)}

        return cut

    def _empty_results(self, size: Sequence[int], dtype: np.dtype) -> Planes:
        manifest = self.manifest
        size = [side * manifest.scale for side in size]
        kinds: dict[str, Any] = {"picture": (dtype, manifest.channel_axis), "map": ("float32", None)}
        ports = (port for port in manifest.outputs if port.role in kinds)
        return {port.name: empty_planes(port.shape[0], size, *kinds[port.role]) for port in ports}

    def _restore(self, cut: Cutter, given: Inputs, results: Planes, top: int, tile: Tile) -> None:
        """One tile, into `results` that begin at row `top`."""
        feed = cut(tile.source) | given.at([(span.start + span.stop - 1) / 2 for span in tile.target])
        keep, target = (_scaled(region, self.manifest.scale) for region in (tile.keep, _raised(tile.target, top)))
        for result, restored in zip(results.values(), self._evaluate(list(results), feed), strict=True):
            result[:, *target] = to_type(restored[:, *keep], result.dtype)

    def _evaluate(self, names: list[str], feed: Planes) -> list[np.ndarray]:
        if not all(np.isfinite(feed[name]).all() for name in feed.keys() & {"frame", "patch"}):
            raise ValueError("the frame holds NaN or infinite values; replace them")
        outputs = self._session.run(names, {port.name: feed[port.name] for port in self.manifest.inputs})
        if not all(np.isfinite(output).all() for output in outputs):
            raise ValueError("the frame or an input is far outside the range that the model was exported for")
        return outputs


def _raised(region: Region, rows: int) -> Region:
    return (slice(region[0].start - rows, region[0].stop - rows), *region[1:])


def _scaled(region: Region, scale: int) -> Region:
    return tuple(slice(span.start * scale, span.stop * scale) for span in region)


def _filled(part: np.ndarray, tile: Sequence[int]) -> np.ndarray:
    """As the graph takes it. Only a frame smaller than the tile leaves any of it to fill."""
    margins = [(0, side - size) for side, size in zip(tile, part.shape[-len(tile) :], strict=True)]
    if any(after for _, after in margins):
        part = np.pad(part, [(0, 0)] * (part.ndim - len(tile)) + margins, "symmetric")
    return np.ascontiguousarray(part, np.float32)
