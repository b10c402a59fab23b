"""What a model says of itself, in its ONNX metadata. docs/model-format.md is the specification."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from .tiling import Tile, tiles

FORMAT = 1

Role = Literal["picture", "map", "mask", "valid", "motion", "setting", "psf", "patch", "switch"]

# Each entry is stored as its key, a tag byte, a length byte and its text.
_CHECKSUM = re.compile(rb'relens\.checksum\x12\x0a"([0-9a-f]{8})"')
_FORMAT = re.compile(rb"relens\.format\x12.(\d+)", re.DOTALL)
_UNSEALED = "00000000"


@dataclass(frozen=True)
class Port:
    """A named input or output of the graph, where all are float32. `dtype` is what the caller gives or gets."""

    name: str
    role: Role
    shape: list[int]
    dtype: str = "float32"
    default: Any = None


@dataclass(frozen=True)
class Manifest:
    task: str
    tile: list[int]
    halo: list[int]
    channel_axis: int | None
    value_range: list[float]
    iterations: int
    inputs: list[Port]
    outputs: list[Port]
    sample_shape: list[int]
    model_bytes: int
    tile_bytes: int
    scale: int = 1
    grid: int = 1
    optimise: bool = False
    stack: dict[str, Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    checksum: str | None = _UNSEALED

    @property
    def frame(self) -> Port:
        return self.inputs[0]

    def tiles(self, size: Sequence[int]) -> list[Tile]:
        return tiles(size, self.tile, self.halo, self.grid)

    def input(self, role: Role) -> Port | None:
        return next((port for port in self.inputs if port.role == role), None)

    def to_metadata(self) -> dict[str, str]:
        fields = {"format": FORMAT} | asdict(self)
        return {f"relens.{name}": json.dumps(value) for name, value in fields.items()}

    @staticmethod
    def from_metadata(metadata: Mapping[str, str], model: str) -> "Manifest":
        if "relens.format" not in metadata:
            raise ValueError(f"{model} is an ONNX model that Relens did not export; make one with `relens export`")
        try:
            ours = {key: text for key, text in metadata.items() if key.startswith("relens.")}
            fields = {key.removeprefix("relens."): json.loads(text) for key, text in ours.items()}
            del fields["format"]
            if fields["checksum"] is not None and not re.fullmatch("[0-9a-f]{8}", fields["checksum"]):
                raise ValueError("its checksum is no number")
            ports: dict[str, Any] = {side: [Port(**port) for port in fields[side]] for side in ("inputs", "outputs")}
            return Manifest(**fields | ports)
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{model} has damaged metadata ({error}); export it again") from error


def seal(model: bytes) -> bytes:
    """A fresh model with its checksum filled in."""
    *_, found = _CHECKSUM.finditer(model)
    return model[: found.start(1)] + _checksum(model, found) + model[found.end(1) :]


def check_file(model: bytes, name: str) -> None:
    """Refuse a newer or altered model before onnxruntime sees it: to ONNX, a changed weight is still a valid one."""
    version = _FORMAT.search(model)
    if version and int(version[1]) > FORMAT:
        raise ValueError(
            f"{name} has the newer format {int(version[1])}, and this runtime reads up to {FORMAT}; update the runtime"
        )
    found = _CHECKSUM.search(model)
    if found and found[1] != _checksum(model, found):
        raise ValueError(f"{name} is damaged or was edited: its checksum does not match; export or copy it again")


def asks_to_be_optimised(model: bytes) -> bool:
    """The manifest's `optimise`, which is needed before the model is opened."""
    return b"relens.optimise\x12\x04true" in model


def _checksum(model: bytes, found: re.Match[bytes]) -> bytes:
    view = memoryview(model)
    return b"%08x" % zlib.crc32(view[found.end(1) :], zlib.crc32(view[: found.start(1)]))
