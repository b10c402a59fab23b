"""OME-Zarr: versions 0.4 and 0.5 are read, at full resolution, and 0.5 is written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import zarr

from ..picture import MICROMETRES, Picture
from .limits import LAZY_BYTES, size_in_bytes

AXIS_TYPES = {"T": "time", "C": "channel", "S": "channel", "Z": "space", "Y": "space", "X": "space"}
CHUNK_SIDES = {"Z": 32, "Y": 256, "X": 256, "S": 4}


def read_zarr(path: Path) -> Picture:
    node = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    if isinstance(node, zarr.Array):
        return Picture.of(_pixels(node))
    attributes: Any = node.attrs.get("ome", node.attrs)
    if "multiscales" not in attributes:
        raise ValueError("it is a Zarr group with no picture at its top; name the folder of one picture inside it")
    multiscale = attributes["multiscales"][0]
    finest, axes = multiscale["datasets"][0], multiscale["axes"]
    transforms = finest.get("coordinateTransformations", []) + multiscale.get("coordinateTransformations", [])
    scale = np.prod([[1.0] * len(axes)] + [step["scale"] for step in transforms if step["type"] == "scale"], axis=0)
    scale *= [MICROMETRES.get(axis.get("unit"), 1) for axis in axes]
    unit = "µm" if any(axis.get("unit") in MICROMETRES for axis in axes) else None
    return Picture.of(_pixels(node[finest["path"]]), [axis["name"] for axis in axes], scale=tuple(scale), unit=unit)


def _pixels(array: Any) -> Any:
    if size_in_bytes(array.shape, array.dtype, array.chunks) <= LAZY_BYTES // 8:
        return array[...]
    return dask.array.from_zarr(array)


def write_zarr(path: Path, picture: Picture) -> None:
    # The format wants time, then channel, then space.
    order = sorted(range(len(picture.axes)), key=lambda axis: "TQCSZYX".index(picture.axes[axis]))
    letters = [picture.axes[axis] for axis in order]
    factor = MICROMETRES.get(picture.unit or "")
    axes, scale = [], []
    for axis, letter in zip(order, letters, strict=True):
        entry = {"name": letter.lower(), "type": AXIS_TYPES[letter]} if letter != "Q" else {"name": f"axis{axis}"}
        length = letter in "ZYX" and factor is not None
        axes.append(entry | ({"unit": "micrometer"} if length else {}))
        scale.append(float(picture.scale[axis] if picture.scale else 1) * ((factor or 1) if length else 1))
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    ome: Any = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    zarr.create_group(zarr.storage.LocalStore(path), attributes={"ome": ome})
    chunks = [CHUNK_SIDES.get(letter, 1) for letter in letters]
    store(picture.data.transpose(order), path / "0", chunks, [axis["name"] for axis in axes])


def store(data: Any, path: Path, chunks: Sequence[int], names: Sequence[str] | None = None) -> Any:
    """Compute `data` into a new Zarr array, chunk by chunk."""
    sides = tuple(min(side, size) for side, size in zip(chunks, data.shape, strict=True))
    folder = zarr.storage.LocalStore(path)
    array = zarr.create_array(folder, shape=data.shape, dtype=data.dtype, chunks=sides, dimension_names=names)
    dask.array.store(dask.array.asarray(data), array, lock=True)  # two computed chunks may share a stored one
    return array
