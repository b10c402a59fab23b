"""The Blind deconvolution and Deblur burst widgets."""

from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QFileDialog, QLabel

from ..blind import BlindResult, BurstResult, blind_deconvolve, deblur_burst
from ..blur import Blur
from ..core.progress import Progress
from ..io.atomic import PathLike
from ..picture import Picture
from ..recipe import Recipe
from .base import TaskWidget
from .frames import FramesWidget
from .jobs import Work
from .layers import placement
from .one_part import OnePartWidget

VIEW_SIDE = 220


class _KernelWidget(TaskWidget):
    """Shows the kernel while it forms."""

    def add_extras(self) -> None:
        self.kernel_view = QLabel()
        self.kernel_view.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.kernel_view.setToolTip("The blur as it is estimated, with its faint parts brightened.")
        self._actions.addWidget(self.kernel_view)

    def show_interim(self, name: str, value: Any) -> None:
        if name == "psf":
            pixels = np.ascontiguousarray(255 * np.sqrt(value / value.max()), np.uint8)
            picture = QImage(pixels.data, *pixels.shape[::-1], pixels.strides[0], QImage.Format.Format_Grayscale8)
            self.kernel_view.setPixmap(
                QPixmap.fromImage(picture.scaled(VIEW_SIDE, VIEW_SIDE, Qt.AspectRatioMode.KeepAspectRatio).copy())
            )

    def add_psf(self, psf: np.ndarray, name: str, where: dict[str, Any]) -> None:
        """On the picture's own pixels, in its corner. The Deconvolve widget takes up a layer of this name."""
        self.add_layer("image", psf, name=f"{name} PSF", colormap="magma", rgb=False, **where)


class BlindWidget(_KernelWidget, OnePartWidget):
    task = "blind_deconvolve"
    everyday = ("psf_size", "strength", "method")

    def add_extras(self) -> None:
        self.add_buttons(("Export this blur", "Save a deconvolution with this kernel as an ONNX graph.", self.export))
        super().add_extras()

    def work(self) -> Work:
        (data, given), options = self.arguments(), self.options()
        like = Picture.of(data, rgb=given["channel_axis"] is not None)

        def restore(progress: Progress) -> BlindResult:
            result = blind_deconvolve(data, **options, channel_axis=given["channel_axis"], progress=progress)
            self._like = like
            return result

        return restore

    def show_result(self, result: BlindResult, source: Any) -> None:
        where, hidden = self.place(source), {"visible": False, "rgb": False}
        self.add_layer(
            "image", result.relevance, name=f"{source.name} relevance", contrast_limits=(0, 1), **hidden, **where
        )
        self.add_picture(result.image, source, "deblurred")
        corner = placement(source, axes=self._layout.together)
        if result.psf_deviation is not None:
            self.add_layer("image", result.psf_deviation, name=f"{source.name} kernel uncertainty", **hidden, **corner)
        self.add_psf(result.psf, source.name, corner)
        self.say(result.summary)

    def export(self, path: PathLike | None = None, **options: Any) -> "BlindWidget":
        """Without a `path`, the user is asked for one. `options` go to `relens.export`."""
        if self.result is None:
            raise ValueError("There is no kernel yet. Press Run first.")
        last_step = {name: self.options()[name] for name in ("strength", "prior")}
        recipe, like = Recipe("deconvolve", last_step, Blur.of(self.result.psf)), self._like
        if target := path or QFileDialog.getSaveFileName(self, "Export this blur", "deconvolve.onnx", "*.onnx")[0]:
            self.start(lambda _: recipe.export(target, like, **options), lambda _: self.say(f"Exported {target}"))
        return self


class BurstWidget(_KernelWidget, FramesWidget):
    task = "deblur_burst"
    everyday = ("reference", "psf_size", "strength")

    def work(self) -> Work:
        frames, options = self.frames(), self.options()

        def restore(progress: Progress) -> BurstResult:
            burst = frames()
            return deblur_burst(burst.data, channel_axis=burst.channel_axis, progress=progress, **options)

        return restore

    def show_result(self, result: BurstResult, source: Any) -> None:
        where = self.frame_placement()
        looks = self.frame_appearance(result.image, rgb=result.image.ndim == 3)
        self.add_layer("image", result.image, name=f"{self.frames_name} deblurred", **where, **looks)
        self.add_psf(
            result.psfs[result.used.index(result.reference)], f"{self.frames_name} frame {result.reference}", where
        )
        self.say(result.summary)
