"""The Denoise and Deconvolve widgets."""

from typing import Any, ClassVar

import napari

from ..blur import OPTICAL
from ..core.noise import estimate_noise
from ..core.progress import Progress
from ..recipe import Recipe
from .base import SETTINGS
from .controls import layer_control
from .jobs import Work
from .layers import full_resolution
from .psf_chooser import PsfChooser
from .recipes import RecipeWidget


class _EnergyWidget(RecipeWidget):
    maps: ClassVar[dict[str, str]] = {"smoothness": "A layer with a factor on the prior's weight at each pixel."}

    def add_extras(self) -> None:
        for name, tooltip in self.maps.items():
            control = layer_control(self.viewer, napari.layers.Image, name.title(), tooltip, optional=True)
            self.add_control(name, control, folded=True)
        super().add_extras()

    def chosen_options(self) -> dict[str, Any]:
        layers = {name: self.controls[name].value for name in self.maps}
        maps = {name: full_resolution(layer) for name, layer in layers.items() if layer is not None}
        return super().chosen_options() | maps


class DenoiseWidget(_EnergyWidget):
    task = "denoise"
    everyday = ("strength",)
    suffix = "denoised"

    def work(self) -> Work:
        restore, recipe = super().work(), self.recipe()
        layout = recipe.layout(self.picture())

        def describe_and_restore(progress: Progress) -> Any:
            if not {"sigma", "weight"} & recipe.options.keys():
                first = layout.picture.data[next(layout.parts())]
                progress.show("noise", estimate_noise(first, channel_axis=layout.channel_axis).describe())
            return restore(progress)

        return describe_and_restore

    def export_remark(self) -> str:
        if {"prior", "solver", "weight"} & self.chosen_options().keys():
            return ""
        return "\nIt uses total variation, which is quick on a camera. Set Prior to learned for the viewer's result."

    def show_interim(self, name: str, value: Any) -> None:
        if name == "noise":
            self.say(f"{value}\nTo override it, set Sigma under More options.")


class DeconvolveWidget(_EnergyWidget):
    task = "deconvolve"
    everyday = ("strength", "method")
    suffix = "deconvolved"
    preview_side = 420
    maps = _EnergyWidget.maps | {"trust": "A layer with a weight for each pixel, from 0 (ignore it) to 1."}

    def add_inputs(self) -> None:
        self.psf = PsfChooser(self)

    def add_extras(self) -> None:
        super().add_extras()
        self.controls["blur"].changed.connect(self._suit_method)
        self.controls["line_layer"].changed.connect(self._follow_line)
        self._follow_line(self.controls["line_layer"].value)

    def recipe(self) -> Recipe:
        return Recipe(self.task, self.chosen_options(), self.psf.blur(), self.controls["together"].value)

    def show_result(self, result: Any, source: Any) -> None:
        super().show_result(result, source)
        if self.layers[0].metadata[SETTINGS]["options"].get("method") == "richardson-lucy" and not source.rgb:
            self.layers[0].reset_contrast_limits()  # the light that it gathers is far brighter than the source

    def _suit_method(self, blur: str) -> None:
        if blur in (*OPTICAL, "beads"):
            self.controls["method"].value = "richardson-lucy"

    def _follow_line(self, shapes: Any) -> None:
        if shapes is not None:
            self.watch_event(shapes.events.data, self.preview.refresh)
