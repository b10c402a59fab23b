"""Restoring frames of any size with an exported model."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from .manifest import Manifest, Port
from .pixels import to_type
from .tiling import Tile, tiles


class Restorer:
    """An exported model, ready to run.

    Parameters
    ----------
    path
        The `.onnx` file that `relens export` wrote.
    threads
        How many tiles to restore at once. Left out, one for each core.
    """

    def __init__(self, path: str | os.PathLike[str], *, threads: int | None = None) -> None:
        from .session import open_session  # not at the top, so that the tiler can be used without onnxruntime

        model = Path(path).read_bytes()
        try:
            self._session = open_session(model)
        except Exception as error:  # onnxruntime's errors have no narrower common class
            raise ValueError(f"{path} is damaged, cut short or not an ONNX model; export or copy it again") from error
        self.manifest = Manifest.from_metadata(self._session.get_modelmeta().custom_metadata_map, str(path))
        self.threads = threads or os.cpu_count() or 1

    def run(self, frames: Any, **inputs: Any) -> np.ndarray:
        """The restored picture, in the type of `frames`. `inputs` replace the model's defaults, such as `sigma`."""
        return self.outputs(frames, **inputs)["picture"]

    def outputs(self, frames: Any, **inputs: Any) -> dict[str, np.ndarray]:
        """Every named output."""
        manifest = self.manifest
        planes, settings = self._planes(np.asarray(frames)), self._settings(inputs)
        result = np.empty_like(planes)

        def restore(tile: Tile) -> None:
            part = np.asarray(planes[:, *tile.source], np.float32)
            if not np.isfinite(part).all():
                raise ValueError("the frame holds NaN or infinite values; replace them")
            # Only a frame smaller than the tile leaves any of it to fill.
            margins = [(0, 0), *((0, side - size) for side, size in zip(manifest.tile, part.shape[1:], strict=True))]
            feed = {"frame": np.pad(part, margins, "symmetric"), **settings}
            if any(port.role == "valid" for port in manifest.inputs):
                feed["valid"] = np.pad(np.ones_like(part[:1]), margins)
            (restored,) = self._session.run(["picture"], feed)
            result[:, *tile.target] = to_type(restored[:, *tile.keep], result.dtype)

        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(restore, tiles(planes.shape[1:], manifest.tile, manifest.halo)))
        return {
            "picture": result[0] if manifest.channel_axis is None else np.moveaxis(result, 0, manifest.channel_axis)
        }

    def _planes(self, frame: np.ndarray) -> np.ndarray:
        port, axis = self.manifest.inputs[0], self.manifest.channel_axis
        if frame.dtype.name != port.dtype and not frame.dtype.kind == np.dtype(port.dtype).kind == "f":
            raise ValueError(
                f"the frame is {frame.dtype}, and the model takes {port.dtype}; export one like this frame"
            )
        fits = frame.ndim == len(port.shape) - (axis is None) and (axis is None or frame.shape[axis] == port.shape[0])
        if not fits or frame.size == 0:
            colours = "no channel axis" if axis is None else f"{port.shape[0]} channels on axis {axis}"
            raise ValueError(
                f"the frame has shape {frame.shape}; the model takes {len(port.shape) - 1} spatial axes and {colours}"
            )
        return frame[None] if axis is None else np.moveaxis(frame, axis, 0)

    def _settings(self, given: dict[str, Any]) -> dict[str, np.ndarray]:
        ports = {port.name: port for port in self.manifest.inputs if port.role == "setting"}
        if unknown := sorted(given.keys() - ports.keys()):
            raise ValueError(f"the model has no input {unknown[0]!r}; its inputs are: {', '.join(ports) or 'none'}")
        return {name: _setting(port, given.get(name, port.default)) for name, port in ports.items()}


def _setting(port: Port, value: Any) -> np.ndarray:
    array = np.asarray(value, np.float32)
    if list(array.shape) != port.shape or not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{port.name} is {value!r}; give finite values of 0 or more, in the shape {tuple(port.shape)}")
    return array
