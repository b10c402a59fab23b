"""The one place that imports onnxruntime, which sends telemetry unless it is told not to before it loads."""

import os
from collections.abc import Sequence
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # for programs that had imported onnxruntime already

Session: TypeAlias = onnxruntime.InferenceSession


def open_session(model: bytes, *, threads: int = 1, providers: Sequence[str] = ("CPUExecutionProvider",)) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors reach the caller as exceptions
    return Session(model, options, providers=list(providers))
