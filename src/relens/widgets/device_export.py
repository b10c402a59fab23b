"""Export for device: any exportable task's result becomes a model or a bundle, within a budget."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui import widgets

from ..catalog import TASKS
from ..exporting import TRACERS, export
from ..options import options_of
from ..recipe import Recipe
from .base import SETTINGS, TaskWidget
from .controls import control_for, layer_control, values_of
from .jobs import Work
from .layers import full_resolution

BUDGET = ("bundle", "memory", "seconds", "slowdown", "tile")


class ExportWidget(TaskWidget):
    """It takes the task and its options from a layer that another widget made."""

    def add_inputs(self) -> None:
        tip = "A result of another widget. The device will do what made it."
        self.add_control("result", widgets.ComboBox(choices=self._results, label="Settings of", tooltip=tip))
        self.controls["result"].value = self.controls["result"].choices[-1]
        tip = "The .onnx file to write, or a bundle's folder."
        self.add_control("path", widgets.FileEdit(mode="w", label="Save as", tooltip=tip))
        for name in BUDGET:
            self.add_control(name, control_for(options_of(export)[name]), folded=name in ("slowdown", "tile"))
        self.controls["bundle"].text = "Bundle: runtime, model and self-test"
        tip = "For inpainting: the sensor's dead pixels. With none, each frame comes with its own mask."
        self.add_control(
            "mask", layer_control(self.viewer, napari.layers.Labels, "Mask", tip, optional=True), folded=True
        )
        made_from = [layer for layer in self.controls["source"].choices if SETTINGS not in layer.metadata]
        if made_from and SETTINGS in self.source.metadata:
            self.controls["source"].value = made_from[-1]

    def work(self) -> Work:
        result, path, mask = (self.controls[name].value for name in ("result", "path", "mask"))
        if result is None:
            raise ValueError("Restore a picture first, with one of: " + ", ".join(TRACERS).replace("_", " ") + ".")
        if path == Path():
            raise ValueError("Choose where to save the model.")
        settings, like = result.metadata[SETTINGS], self.picture().without_alpha()
        task, budget = settings["task"], values_of(self.controls, BUDGET)
        # What was left at its default takes the device's own.
        defaults = {name: option.default for name, option in options_of(TASKS[task].function).items()}
        options = {name: value for name, value in settings["options"].items() if value != defaults.get(name, value)}
        options.pop("engine", None)
        if task == "inpaint" and mask is not None:
            options["mask"] = np.asarray(full_resolution(mask)) != 0

        def write(_: Any) -> Path:
            if TASKS[task].planner:
                Recipe(task, options, settings.get("blur"), settings.get("together")).export(path, like, **budget)
            else:
                export(task, path, like=np.asarray(like.data), channel_axis=like.channel_axis, **budget, **options)
            return path

        return write

    def show_result(self, result: Path, source: Any) -> None:
        self.say(f"Exported {result}")

    def _results(self, _: Any) -> list[tuple[str, Any]]:
        made = [layer for layer in self.viewer.layers if layer.metadata.get(SETTINGS, {}).get("task") in TRACERS]
        return [("none", None), *((layer.name, layer) for layer in made)]
