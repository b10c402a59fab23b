"""What a model says of itself, in its ONNX metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

FORMAT = 1


@dataclass(frozen=True)
class Port:
    """A named input or output of the graph. All are float32.

    Attributes
    ----------
    role
        "picture": a tile of planes (channel, *space). "valid": 1 where the tile lies inside the frame.
        "setting": a number or small array that the caller may give.
    dtype
        The type that the caller gives or gets.
    """

    name: str
    role: Literal["picture", "valid", "setting"]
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
            version = fields.pop("format")
            if version <= FORMAT:
                ports = {side: [Port(**port) for port in fields[side]] for side in ("inputs", "outputs")}
                return Manifest(**fields | ports)
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{model} has damaged metadata ({error}); export it again") from error
        raise ValueError(f"{model} has format {version}, and this runtime reads up to {FORMAT}; update the runtime")
