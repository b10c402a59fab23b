"""The public entry to export."""

from collections.abc import Callable
from typing import Any

from ..core import checks
from ..io.atomic import PathLike, check_output, whole_or_nothing
from .plans import trace_deconvolve, trace_denoise

TRACERS: dict[str, Callable[..., bytes]] = {"denoise": trace_denoise, "deconvolve": trace_deconvolve}


def export(task: str, path: PathLike, *, like: Any, tile: int | None = None, **options: Any) -> None:
    """Write a restoration as a fixed-iteration ONNX graph, which `firmware_runtime` runs patch by patch.

    Parameters
    ----------
    task
        The name of the function to export, such as "denoise".
    path
        The `.onnx` file to write.
    like
        A typical frame. It gives the type, the channels, the number of steps and the default noise level.
    tile
        The side of the graph's input, halo included. Smaller tiles need less memory and more time.
    **options
        The task's own options, such as `psf` or `channel_axis`.
    """
    checks.choice("task", task, TRACERS)
    checks.count("tile", tile, least=16, most=4096)
    check_output(path)
    model = TRACERS[task](like, tile, **options)
    with whole_or_nothing(path) as scratch:
        scratch.write_bytes(model)
