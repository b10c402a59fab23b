"""The Denoise and Deconvolve widgets."""

from typing import Any

from ..blur import OPTICAL
from ..recipe import Recipe
from .base import SETTINGS
from .psf_chooser import PsfChooser
from .recipes import RecipeWidget


class DenoiseWidget(RecipeWidget):
    task = "denoise"
    everyday = ("strength",)
    suffix = "denoised"


class DeconvolveWidget(RecipeWidget):
    task = "deconvolve"
    everyday = ("strength", "method")
    suffix = "deconvolved"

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
