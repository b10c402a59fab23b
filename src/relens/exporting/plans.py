"""Tracing the tasks that are one `Plan`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from firmware_runtime.manifest import Manifest, Port

from ..catalog import TASKS
from ..core.engines.onnx_arrays import OnnxNamespace
from ..core.engines.onnx_engine import unroll
from ..core.engines.onnx_tensor import Recording, Tensor
from ..core.plan import Plan
from ..core.planes import to_planes

USUAL_TILE = {1: 4096, 2: 256, 3: 48}
LEAST_INSIDE = 8
MOST_STEPS = 2000


def trace_denoise(like: Any, tile: int | None, **options: Any) -> bytes:
    if options.get("prior") is None and options.get("solver") is None:
        options["prior"] = "tv"  # the cheapest on a small processor
    return trace_plan("denoise", like, tile, options)


def trace_deconvolve(like: Any, tile: int | None, **options: Any) -> bytes:
    return trace_plan("deconvolve", like, tile, options, masked=True)


def trace_plan(task: str, like: Any, tile: int | None, options: dict[str, Any], *, masked: bool = False) -> bytes:
    """A `masked` graph is told which pixels lie inside the frame, and takes the rest as unknown."""
    channel_axis = options.get("channel_axis")
    planes = to_planes(like, channel_axis, "like")
    plan: Plan = TASKS[task].plan(planes, **options)
    if plan.maps:
        raise ValueError(f"{', '.join(plan.maps)} belongs to one picture, and cannot be exported; leave it out")
    # The sample may be easier than the frames to come.
    steps = max(plan.counted(planes).steps, plan.steps)
    if steps > MOST_STEPS:
        raise ValueError(f"iterations is {steps}; a graph holds at most {MOST_STEPS}")
    halo = list(plan.halo(steps))
    shape = [len(planes), *_tile_shape(tile, halo)]

    recording = Recording()
    xp = OnnxNamespace(recording)
    ports = [Port("frame", "picture", shape, planes.dtype.name)]
    for name, value in plan.settings.items():
        ports.append(Port(name, "setting", list(np.shape(value)), default=np.asarray(value).tolist()))
    if masked:
        ports.append(Port("valid", "valid", [1, *shape[1:]]))
    tensors = {port.name: recording.input(port.name, port.shape) for port in ports}
    trust = {"trust": tensors["valid"]} if masked else {}
    inputs = plan.feed(xp, tensors["frame"], **trust, **{name: tensors[name] for name in plan.settings})
    picture = plan.finish(xp, unroll(xp, plan.solver, inputs, steps), inputs)

    needed = _needed_inputs(recording, [picture])
    manifest = Manifest(
        task=task,
        tile=shape[1:],
        halo=halo,
        channel_axis=None if channel_axis is None else int(channel_axis),
        value_range=_value_range(planes),
        iterations=steps,
        inputs=[port for port in ports if port.name in needed],
        outputs=[Port("picture", "picture", shape, planes.dtype.name)],
    )
    return recording.model({"picture": picture}, manifest.to_metadata())


def _tile_shape(tile: int | None, halo: list[int]) -> list[int]:
    if tile is None:
        return [max(USUAL_TILE.get(len(halo), 16), -(-4 * reach // 16) * 16) for reach in halo]
    least = 2 * max(halo) + LEAST_INSIDE
    if tile < least:
        raise ValueError(f"tile is {tile}, and this restoration needs a halo of {max(halo)}; use {least} or more")
    return [int(tile)] * len(halo)


def _value_range(planes: Any) -> list[float]:
    if planes.dtype.kind in "ui":
        return [np.iinfo(planes.dtype).min, np.iinfo(planes.dtype).max]
    return [float(planes.min()), float(planes.max())]


def _needed_inputs(recording: Recording, outputs: Iterable[Tensor]) -> set[str | None]:
    """Drop the inputs that have no effect, such as the noise level under a fixed weight, and name the others."""
    needed = {output.value for output in outputs}
    for node in reversed(list(recording.graph)):
        if needed.isdisjoint(node.outputs):
            recording.graph.remove(node, safe=True)
        else:
            needed.update(value for value in node.inputs if value is not None)
    for value in [value for value in recording.graph.inputs if value not in needed]:
        recording.graph.inputs.remove(value)
    return {value.name for value in recording.graph.inputs}
