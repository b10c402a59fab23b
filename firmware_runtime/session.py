"""The one place that imports onnxruntime, which sends telemetry unless it is told not to before it loads."""

import os
from collections.abc import Sequence
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # for programs that had imported onnxruntime already

Session: TypeAlias = onnxruntime.InferenceSession

PROCESSOR = "CPUExecutionProvider"


def open_session(
    model: bytes, *, threads: int = 1, providers: Sequence[str] = (PROCESSOR,), optimise: bool = True
) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors reach the caller as exceptions
    # Nodes run in the file's order and each tensor is freed after its last use:
    # that is what export's count of memory assumes.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.enable_mem_pattern = options.enable_mem_reuse = False
    if not optimise and list(providers) == [PROCESSOR]:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return Session(model, options, providers=list(providers))


def checked_providers(names: Sequence[str] | None) -> list[str]:
    """Full names for providers such as "xnnpack". onnxruntime itself would pass over one that it lacks."""
    offered = {name.lower().removesuffix("executionprovider"): name for name in onnxruntime.get_available_providers()}
    chosen = []
    for name in [names] if isinstance(names, str) else names or [PROCESSOR]:
        if (full := offered.get(name.lower().removesuffix("executionprovider"))) is None:
            raise ValueError(f"this onnxruntime has no provider {name!r}; it has: {', '.join(offered.values())}")
        chosen.append(full)
    return chosen
