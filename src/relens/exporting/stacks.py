"""What the tasks that take several frames share."""

from typing import Any

import numpy as np

from ..core import checks
from ..core.engines.onnx_tensor import Tensor
from ..core.planes import to_planes
from .graph import DeviceGraph

MOST_FRAMES = 64


def stack_planes(like: Any, channel_axis: int | None) -> np.ndarray:
    """The sample as (frame, channel, row, column)."""
    planes = to_planes(np.asarray(like), channel_axis, "like")
    if planes.ndim != 4 or channel_axis in (0, -4) or not 2 <= planes.shape[1] <= MOST_FRAMES:
        raise ValueError(
            f"like has shape {np.shape(like)}; give 2 to {MOST_FRAMES} frames along its first axis, "
            "and name any colour axis with channel_axis"
        )
    return planes.swapaxes(0, 1)


def registration(planes: np.ndarray, reference: int, *, register: bool, chained: bool) -> dict[str, Any]:
    """How the runtime lines the frames up: the manifest's `stack`."""
    checks.count("reference", reference, least=-len(planes), most=len(planes) - 1)
    return {"reference": int(reference) % len(planes), "register": register, "chained": chained}


def placement_ports(graph: DeviceGraph, frames: Tensor) -> tuple[Tensor, Tensor]:
    """Where each frame has data, and the affine map from the reference tile's (row, column, 1) to that frame's."""
    count, _, *tile = frames.shape
    return graph.port("valid", "valid", [count, 1, *tile]), graph.port("motion", "motion", [count, 2, 3])
