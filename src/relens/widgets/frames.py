"""The base of widgets that take several frames: a stack layer, the selected layers, or a folder."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import napari
import numpy as np
from magicgui import widgets

from ..io import read_frames
from ..picture import Picture
from .base import TaskWidget
from .controls import PREVIEW
from .layers import appearance, as_shown, picture_of, placement

STACK, SELECTED, FOLDER = "a stack layer", "the selected layers", "a folder"


class FramesWidget(TaskWidget):
    _frame_type = np.dtype(np.float32)

    def add_inputs(self) -> None:
        self.controls["source"].tooltip = "A layer with the frames along its first axis."
        origin = widgets.ComboBox(
            choices=(STACK, SELECTED, FOLDER), label="Frames from", tooltip="Where the frames are."
        )
        self.add_control("frames_from", origin).changed.connect(self._show_origin)
        self.add_control("folder", widgets.FileEdit(mode="d", label="Folder", tooltip="It holds one file a frame."))
        self._show_origin()

    def frames(self, *, lazy: bool = False) -> Callable[[], Picture]:
        """Call this in `work`, and what it returns on the job's thread: that gives the frames, without alpha."""
        read = self._reader(lazy)

        def frames() -> Picture:
            picture = read()
            self._frame_type = picture.data.dtype
            return picture

        return frames

    def add_layer(self, kind: str, data: Any, *, name: str, **keywords: Any) -> Any:
        rgb = keywords.get("rgb", False) and isinstance(data, np.ndarray)
        return super().add_layer(kind, as_shown(data, self._frame_type, rgb), name=name, **keywords)

    def _reader(self, lazy: bool) -> Callable[[], Picture]:
        origin, self._template = self.controls["frames_from"].value, None
        if origin == FOLDER:
            folder = self.controls["folder"].value
            if str(folder) == ".":
                raise ValueError("Choose the folder that holds the frames.")
            return lambda: read_frames(folder, lazy=lazy)
        layers = [self.source] if origin == STACK else self._selected()
        pictures = [picture_of(layer, self.viewer).without_alpha() for layer in layers]
        first, self._template = pictures[0], layers[0]
        if origin == STACK:
            if layers[0].ndim != 3:
                raise ValueError(f"{layers[0].name} has {layers[0].ndim} axes; choose a stack of frames, which has 3.")
            return lambda: first if lazy else first.with_data(np.asarray(first.data))
        for layer, picture in zip(layers, pictures, strict=True):
            if layer.ndim != 2 or picture.data.shape != first.data.shape:
                raise ValueError(f"{layer.name} has shape {picture.data.shape}; select single frames of one size.")
        scale = first.scale and (1.0, *first.scale)
        return lambda: replace(
            first, data=np.stack([np.asarray(each.data) for each in pictures]), axes="Q" + first.axes, scale=scale
        )

    def frame_placement(self, **where: Any) -> dict[str, Any]:
        """`placement` for a result in the plane of the frames that the last run took."""
        template = napari.layers.Image(np.zeros((1, 1))) if self._template is None else self._template
        return placement(template, axes=(-2, -1), **where)

    def frame_appearance(self, image: np.ndarray, *, rgb: bool) -> dict[str, Any]:
        """`appearance` for a restored picture of those frames."""
        if self._template is not None:
            return appearance(self._template)
        return {"rgb": rgb, "contrast_limits": (min(float(image.min()), 0), float(image.max()))}

    @property
    def frames_name(self) -> str:
        return self.controls["folder"].value.name if self._template is None else self._template.name

    def _selected(self) -> list[Any]:
        chosen = [layer for layer in self.viewer.layers if layer in self.viewer.layers.selection]
        images = [layer for layer in chosen if isinstance(layer, napari.layers.Image) and PREVIEW not in layer.metadata]
        if len(images) < 2:
            raise ValueError("Select two or more image layers in the layer list.")
        return images

    def _show_origin(self) -> None:
        self.show_control("source", self.controls["frames_from"].value == STACK)
        self.show_control("folder", self.controls["frames_from"].value == FOLDER)
