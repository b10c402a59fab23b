"""What the caller may give beside the frame: settings, a PSF, a mask. All is checked before any tile is restored."""

import base64
import reprlib
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .manifest import Manifest, Port

GIVEN_ROLES = ("setting", "psf", "mask")

PsfSource = Callable[[float, float], Any]


class Inputs:
    """The caller's values, and the model's defaults for the rest, for a frame of this `size`."""

    def __init__(self, manifest: Manifest, given: Mapping[str, Any], size: Sequence[int]) -> None:
        ports = {port.name: port for port in manifest.inputs if port.role in GIVEN_ROLES}
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := sorted(given.keys() - ports.keys()):
            raise ValueError(f"the model has no input {unknown[0]!r}; its inputs are: {', '.join(ports) or 'none'}")
        self.fixed: dict[str, np.ndarray] = {}
        self.masks: dict[str, np.ndarray] = {}
        self.varying: dict[str, Callable[[Sequence[float]], np.ndarray]] = {}
        for name, port in ports.items():
            value = given.get(name, port.default)
            if port.role == "setting":
                self.fixed[name] = _setting(port, value)
            elif port.role == "mask":
                self.masks[name] = _mask(port, given[name] if name in given else unpack_mask(value), size)
            elif value is not None:
                self._take_psf(port, value, size, manifest.channel_axis)
            elif manifest.input("patch") is None:
                raise ValueError(f"the model was exported without a PSF; give {name} with each frame")

    def at(self, centre: Sequence[float]) -> dict[str, np.ndarray]:
        """The values for the tile round this position."""
        return self.fixed | {name: source(centre) for name, source in self.varying.items()}

    def _take_psf(self, port: Port, value: Any, size: Sequence[int], channel_axis: int | None) -> None:
        if not callable(value) and np.ndim(value) == 4:
            value = _grid_source(_numbers(port, value), size)
        if callable(value):
            self.varying[port.name] = lambda centre: fit_psf(port, value(*centre), channel_axis)
        else:
            self.fixed[port.name] = fit_psf(port, value, channel_axis)


def fit_psf(port: Port, psf: Any, channel_axis: int | None) -> np.ndarray:
    """A kernel centred at `shape // 2`, normalised, in the shape that the graph takes."""
    kernels = _numbers(port, psf)
    channels, *room = port.shape
    if kernels.ndim == 2:
        kernels = kernels[None]
    elif kernels.ndim == 3 and channel_axis is not None and kernels.shape[channel_axis] in (1, channels):
        kernels = np.moveaxis(kernels, channel_axis, 0)
    else:
        each = f", or one for each of {channels} channels" if channels > 1 else ""
        raise ValueError(f"{port.name} has shape {kernels.shape}; give a 2-D kernel{each}, or a 4-D grid of kernels")
    sums = kernels.sum((1, 2), keepdims=True)
    if np.any(sums <= 1e-6 * np.abs(kernels).sum((1, 2), keepdims=True)):
        raise ValueError(f"{port.name} sums to {sums.min():g}; give a blur kernel whose values add up to more than 0")
    planes, *places = np.nonzero(kernels)
    offsets = [place - side // 2 for place, side in zip(places, kernels.shape[1:], strict=True)]
    rows, columns = (offset + side // 2 for offset, side in zip(offsets, room, strict=True))
    if min(rows.min(), columns.min()) < 0 or rows.max() >= room[0] or columns.max() >= room[1]:
        across = 2 * np.abs(offsets).max() + 1
        raise ValueError(
            f"{port.name} is {across} pixels across, and the model has room for {room[0]} by {room[1]}; "
            f"export it with a psf_size of {across} or more"
        )
    fitted = np.zeros((len(kernels), *room), np.float32)
    fitted[planes, rows, columns] = (kernels / sums)[planes, *places]
    return np.repeat(fitted, channels // len(fitted), 0)


def pack_mask(mask: np.ndarray) -> dict[str, Any]:
    """A mask as a port's default."""
    return {"shape": list(mask.shape), "bits": base64.b64encode(zlib.compress(np.packbits(mask).tobytes())).decode()}


def unpack_mask(packed: Mapping[str, Any] | None) -> np.ndarray | None:
    if packed is None:
        return None
    bits = np.frombuffer(zlib.decompress(base64.b64decode(packed["bits"])), np.uint8)
    return np.unpackbits(bits, count=np.prod(packed["shape"])).view(bool).reshape(packed["shape"])


def _grid_source(grid: np.ndarray, size: Sequence[int]) -> PsfSource:
    """Each kernel belongs to the middle of its cell of the frame. Between the middles they are blended."""
    sums = grid.sum((2, 3), keepdims=True)
    if grid.size == 0 or np.any(sums <= 0):
        raise ValueError("psf is a grid with an empty kernel; give blur kernels whose values add up to more than 0")
    grid = grid / sums

    def source(*centre: float) -> np.ndarray:
        rows, columns = (
            np.maximum(1 - np.abs(np.clip((place + 0.5) * cells / length - 0.5, 0, cells - 1) - np.arange(cells)), 0)
            for place, length, cells in zip(centre, size, grid.shape, strict=False)
        )
        return np.tensordot(np.outer(rows, columns), grid)

    return source


def _numbers(port: Port, value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "buif" or not np.all(np.abs(array.astype(float)) < np.finfo(np.float32).max):
        raise ValueError(f"{port.name} is {reprlib.repr(value)}; give real, finite numbers")
    return array.astype(np.float32)


def _setting(port: Port, value: Any) -> np.ndarray:
    array = _numbers(port, value)
    signed = np.min(port.default) < 0
    if list(array.shape) not in ([], port.shape) or (not signed and np.any(array < 0)):
        wanted = f"numbers in the shape {tuple(port.shape)}" if port.shape else "one number"
        raise ValueError(f"{port.name} is {reprlib.repr(value)}; give {wanted}{'' if signed else ', 0 or more'}")
    return np.full(port.shape, array)


def _mask(port: Port, value: Any, size: Sequence[int]) -> np.ndarray:
    if np.shape(value) != tuple(size):
        has = "is missing" if value is None else f"has shape {np.shape(value)}"
        raise ValueError(f"{port.name} {has}, and the frame has {tuple(size)} pixels; give a {port.name} of that shape")
    return np.asarray(value, bool)[None]
