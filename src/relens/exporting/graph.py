"""A graph under construction, with its ports and the memory that it will take."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from firmware_runtime.manifest import Manifest, Port, Role, seal

from ..core.engines.onnx_tensor import Recording, Tensor
from .arrays import DeviceNamespace

LONG_GRAPH = 3000  # nodes
NODE_BYTES = 6000  # what onnxruntime keeps for each node, measured
TENSOR_SLACK = 1.8  # its arena leaves gaps, and the runtime holds copies of the tile


class DeviceGraph(Recording):
    def __init__(self) -> None:
        super().__init__()
        self.xp = DeviceNamespace(self)
        self.side_outputs: dict[str, Tensor] = {}  # what a stage before the tiles gives
        self._ports: list[Port] = []
        self._bytes: dict[ir.Value, int] = {}

    def port(self, name: str, role: Role, shape: Sequence[int], dtype: str = "float32", default: Any = None) -> Tensor:
        self._ports.append(Port(name, role, [int(side) for side in shape], dtype, default))
        return self.input(name, self._ports[-1].shape)

    def settings(self, defaults: Mapping[str, Any]) -> dict[str, Tensor]:
        return {
            name: self.port(name, "setting", np.shape(value), default=np.asarray(value).tolist())
            for name, value in defaults.items()
        }

    def node(self, kind: str, inputs: Sequence[Any], shape: Sequence[int], **attributes: Any) -> Tensor:
        if attributes.get("axes") == []:  # a reduction of one number
            return inputs[0]
        tensor = super().node(kind, inputs, shape, **attributes)
        self._bytes[tensor.value] = 4 * math.prod(shape)
        return tensor

    def choose(self, condition: Tensor, then: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
        """`then()` where the condition holds. Unlike `where`, it costs nothing where it does not."""
        branches = {}
        for name, compute in (("then_branch", then), ("else_branch", lambda: otherwise)):
            first = len(self.graph)
            output = self.node("Identity", [compute()], otherwise.shape).value
            output.shape, output.dtype = ir.Shape(otherwise.shape), ir.DataType.FLOAT
            nodes = list(self.graph)[first:]
            self.graph.remove(nodes)
            branches[name] = ir.Graph([], [output], nodes=nodes, name=name)
        return self.node("If", [condition], otherwise.shape, **branches)

    def sealed(self, outputs: Mapping[str, Tensor], **fields: Any) -> tuple[bytes, Manifest]:
        """The model's file. `fields` are those of the manifest that the graph cannot know."""
        outputs = {**outputs, **self.side_outputs}
        needed = _prune(self.graph, {output.value for output in outputs.values()})
        # An input without effect, such as the noise level under a fixed weight, is not offered.
        for value in [value for value in self.graph.inputs[1:] if value not in needed]:
            self.graph.inputs.remove(value)
        names = {value.name for value in self.graph.inputs}
        frame, *_ = inputs = [port for port in self._ports if port.name in names]
        roles: dict[str, Any] = {"picture": ("picture", frame.dtype), "found_psf": ("psf", "float32")}
        ports = []
        for name, output in outputs.items():
            role, dtype = roles.get(name, ("map", "float32"))
            ports.append(Port(name, role, [int(side) for side in output.shape], dtype))
        constants = sum(value.const_value.nbytes for value in needed if value.const_value is not None)
        nodes = sum(1 for _ in self.graph.all_nodes())
        tensors = self._peak_bytes(self.graph) + sum(4 * math.prod(port.shape) for port in inputs + ports)
        fields |= {"model_bytes": NODE_BYTES * nodes + 4 * constants, "tile_bytes": round(TENSOR_SLACK * tensors)}
        # onnxruntime's optimiser speeds up convolutions alone, and makes a long graph five times as slow to load.
        optimise = nodes < LONG_GRAPH and any(node.op_type == "Conv" for node in self.graph)
        manifest = Manifest(inputs=inputs, outputs=ports, optimise=optimise, **fields)
        return seal(self.model(outputs, manifest.to_metadata())), manifest

    def _peak_bytes(self, graph: ir.Graph) -> int:
        """The most that the tensors hold at once, when the nodes run in their order."""
        last_use = {value: node for node in graph for value in node.inputs}
        held = peak = 0
        for node in graph:
            held += self._bytes.get(node.outputs[0], 0)
            peak = max(peak, held + sum(map(self._peak_bytes, _branches(node))))
            ours = {value for value in node.inputs if value is not None and value.graph is graph}
            held -= sum(self._bytes.get(value, 0) for value in ours if last_use[value] is node)
        return peak


def _branches(node: ir.Node) -> list[ir.Graph]:
    return [attribute.as_graph() for attribute in node.attributes.values() if attribute.type == ir.AttributeType.GRAPH]


def _prune(graph: ir.Graph, needed: set[ir.Value]) -> set[ir.Value]:
    """Drop the nodes that these values do not need. Returns all the values that they do need."""
    for node in reversed(list(graph)):
        if needed.isdisjoint(node.outputs):
            graph.remove(node, safe=True)
            continue
        needed.update(value for value in node.inputs if value is not None)
        for branch in _branches(node):
            needed |= _prune(branch, set(branch.outputs))
    return needed
