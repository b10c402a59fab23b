"""Run as the device would."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui import widgets

from ..exporting import DeviceRun, run_as_device
from ..options import options_of
from .base import TaskWidget
from .controls import control_for, layer_control, values_of
from .jobs import Work
from .layers import appearance, full_resolution, placement


class DeviceWidget(TaskWidget):
    """Runs any exported model as the device would, and shows how it differs from the desktop and what it costs."""

    def add_inputs(self) -> None:
        tip = "An .onnx file from Export for device, or from `relens export`."
        self.add_control("model", widgets.FileEdit(filter="*.onnx", label="Model", tooltip=tip))
        for name, option in options_of(run_as_device).items():
            if name != "model":
                self.add_control(name, control_for(option), folded=name == "sigma")
        for name, kind, label in (("psf", napari.layers.Image, "PSF"), ("mask", napari.layers.Labels, "Mask")):
            tip = "For a model that takes one at run time. With none, it is the model's default."
            self.add_control(name, layer_control(self.viewer, kind, label, tip, optional=True), folded=True)

    def options(self) -> dict[str, Any]:
        return {"model": str(self.controls["model"].value)} | values_of(self.controls, ("threads", "memory", "sigma"))

    def work(self) -> Work:
        options, frames = self.options(), self.picture().without_alpha().data
        if not Path(options["model"]).is_file():
            raise ValueError("Choose a model: an .onnx file from Export for device.")
        layers = {name: self.controls[name].value for name in ("psf", "mask")}
        options |= {name: np.array(full_resolution(layer)) for name, layer in layers.items() if layer is not None}
        return lambda progress: run_as_device(frames=frames, **options, progress=progress)

    def show_result(self, result: DeviceRun, source: Any) -> None:
        manifest, outputs = result.manifest, dict(result.outputs)
        where = placement(source) if manifest.stack is None else placement(source, axes=(-2, -1), zoom=manifest.scale)
        picture, difference = outputs.pop("picture"), result.difference
        for name, output in outputs.items():
            title = f"{source.name} device {name.replace('psf', 'PSF')}"
            self.add_layer("image", output, name=title, rgb=False, visible=False, **({} if name == "psf" else where))
        if source.rgb:  # each pixel's largest, with its sign
            difference = np.take_along_axis(difference, np.abs(difference).argmax(-1, keepdims=True), -1)[..., 0]
        limit = float(np.abs(difference).max()) or 1.0
        looks = {"colormap": "PiYG", "contrast_limits": (-limit, limit), "rgb": False, "visible": False}
        self.add_layer("image", difference, name=f"{source.name} device − desktop", **where, **looks)
        self.add_layer("image", picture, name=f"{source.name} on device", **where, **appearance(source))
        self.say(str(result))
