"""Drafts of the tasks that are one `Plan`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from firmware_runtime.inputs import fit_psf, pack_mask
from firmware_runtime.layout import from_planes
from firmware_runtime.manifest import Port

from ..catalog import TASKS
from ..core import checks
from ..core.engines.onnx_engine import unroll
from ..core.engines.onnx_tensor import Tensor
from ..core.plan import Plan
from ..core.planes import to_planes
from ..restore.psf import psf_planes
from .draft import Draft
from .graph import DeviceGraph

LARGEST_PSF = 255

Ports = Callable[[DeviceGraph, Tensor], Mapping[str, Tensor]]


def draft_denoise(like: Any, **options: Any) -> Draft:
    if options.get("prior") is None and options.get("solver") is None:
        options["prior"] = "tv"  # the cheapest on a small processor
    planes = sample_planes(like, options)
    return draft_plan("denoise", planes, options, TASKS["denoise"].plan(planes, **options))


def draft_deconvolve(like: Any, *, psf: Any = None, psf_size: int | None = None, **options: Any) -> Draft:
    """In two dimensions the PSF is an input, with `psf` as its default and room for `psf_size` pixels."""
    checks.count("psf_size", psf_size, least=3, most=LARGEST_PSF)
    planes, axis = sample_planes(like, options), options.get("channel_axis")
    if psf is None and psf_size is None:
        raise ValueError("psf is missing; give the blur, or a psf_size for one that comes with each frame")
    if psf_size is not None and planes.ndim != 3:
        raise ValueError(f"psf_size is for pictures, and like has {planes.ndim - 1} spatial axes; give a fixed psf")
    plan = TASKS["deconvolve"].plan(planes, psf=typical_shake(psf_size or 0) if psf is None else psf, **options)
    if psf_size is not None:
        widest, own = TASKS["deconvolve"].plan(planes, psf=typical_shake(psf_size), **options), plan
        plan = replace(plan, halo=lambda steps: tuple(np.maximum(own.halo(steps), widest.halo(steps))))
    port = _psf_port(psf, psf_size, planes, axis)

    def ports(graph: DeviceGraph, frame: Tensor) -> dict[str, Tensor]:
        blur = {} if port is None else {"psf": graph.port(port.name, port.role, port.shape, default=port.default)}
        return blur | {"trust": graph.port("valid", "valid", [1, *frame.shape[1:]])}

    fixed = {"psf": np.asarray(psf).tolist()} if port is None else {}
    return draft_plan("deconvolve", planes, options | fixed, plan, ports, spectral=True, spare=psf_size is not None)


def draft_diffuse(like: Any, **options: Any) -> Draft:
    planes = sample_planes(like, options)
    draft = draft_plan("diffuse", planes, options, TASKS["diffuse"].plan(planes, **options))
    return replace(draft, adjustable=False)  # fewer steps would be a shorter time


def draft_inpaint(like: Any, *, mask: Any = None, **options: Any) -> Draft:
    """The mask is an input. Its default is the sample's: a sensor's dead pixels stay where they are."""
    planes = to_planes(np.asarray(like), options.get("channel_axis"), "like", finite=False)
    plan = TASKS["inpaint"].plan(planes, mask=mask, **options)
    (missing,) = plan.maps["mask"]
    default = pack_mask(missing) if mask is not None or missing.any() else None

    def ports(graph: DeviceGraph, frame: Tensor) -> dict[str, Tensor]:
        return {"mask": graph.port("mask", "mask", [1, *frame.shape[1:]], "bool", default)}

    return draft_plan("inpaint", planes, options, plan, ports)


def draft_plan(
    task: str,
    planes: np.ndarray,
    options: Mapping[str, Any],
    plan: Plan,
    ports: Ports = lambda *_: {},
    *,
    spectral: bool = False,
    spare: bool = True,
) -> Draft:
    """`ports` declares what the plan's `feed` takes beside its settings. `spare` takes no fewer steps than usual."""
    if type(plan).run is not Plan.run:
        raise ValueError(f"this {task} is not a fixed series of steps, and cannot be exported; choose another solver")
    if unknown := plan.maps.keys() - {"mask"}:
        raise ValueError(f"{', '.join(unknown)} belongs to one picture, and cannot be exported; leave it out")

    def trace(graph: DeviceGraph, frame: Tensor, steps: int) -> dict[str, Tensor]:
        inputs = plan.feed(graph.xp, frame, **graph.settings(plan.settings), **ports(graph, frame))
        return {"picture": plan.finish(graph.xp, unroll(graph.xp, plan.solver, inputs, steps), inputs)}

    steps = plan.counted(planes).steps
    if spare:  # a higher noise level, or a wider blur, needs more than the sample did
        steps = max(steps, plan.steps)
    side = {1: 4096, 2: 256 if spectral or len(planes) == 1 else 160, 3: 48}.get(planes.ndim - 1, 16)
    return Draft(task, planes, options, trace, steps, plan.halo, side, grid=plan.grid)


def sample_planes(like: Any, options: Mapping[str, Any]) -> np.ndarray:
    return to_planes(np.asarray(like), options.get("channel_axis"), "like")


def typical_shake(side: int) -> np.ndarray:
    """A blur that stands for those to come when the halo and the steps are chosen: a diagonal over most of the room."""
    return np.eye(max(3 * side // 4, 1) | 1)


def _psf_port(psf: Any, psf_size: int | None, planes: np.ndarray, axis: int | None) -> Port | None:
    if psf is None:
        return Port("psf", "psf", [1, psf_size or 0, psf_size or 0])
    kernels = psf_planes(psf, planes, axis)
    if planes.ndim != 3 or max(kernels.shape[1:]) > LARGEST_PSF:
        return None
    # The next PSF will come in an array like this one, and may fill its empty margin.
    given = np.shape(psf) if np.ndim(psf) == 2 else np.delete(np.shape(psf), axis or 0)
    room = [
        int(max(min(side, 2 * used + 16), psf_size or 0)) for side, used in zip(given, kernels.shape[1:], strict=True)
    ]
    default = from_planes(kernels, None if len(kernels) == 1 else axis)
    port = Port("psf", "psf", [len(kernels), *room], default=default.tolist())
    fit_psf(port, default, axis)
    return port
