"""The Depth from defocus widget."""

from typing import Any

import numpy as np
from magicgui import widgets
from qtpy.QtWidgets import QFileDialog

from ..core.progress import Progress
from ..defocus import FocusResult, depth_from_defocus, save_surface
from ..defocus.files import displayed, notes, optics_of
from ..defocus.filters import resized
from ..io.atomic import PathLike, check_output
from ..io.mesh import check_mesh_name
from ..options import options_of
from .controls import control_for, values_of
from .frames import FramesWidget
from .jobs import Work
from .layers import as_shown, placement

TEXTURE_SIDE = 2048
OPTICS = options_of(optics_of)


class DefocusWidget(FramesWidget):
    task = "depth_from_defocus"
    everyday = ("mode",)

    def add_extras(self) -> None:
        for name, option in OPTICS.items():
            self.add_control(name, control_for(option), folded=name != "z_step")
        tip = "Render the picture with the focus at this slice."
        self.add_control("focus", widgets.FloatSlider(min=0, max=1, step=0.01, label="Refocus", tooltip=tip))
        tip = "Show the surface alone, to turn it with the mouse."
        self.add_control("in_3d", widgets.CheckBox(text="Turn the surface in 3-D", tooltip=tip))
        tip = "Stretch the surface in depth. Below 0, it is turned inside out: for a sweep that ran the other way."
        self.add_control("relief", widgets.FloatSlider(value=1, min=-3, max=3, step=0.05, label="Relief", tooltip=tip))
        self.controls["focus"].changed.connect(self._refocus)
        self.controls["in_3d"].changed.connect(self._turn)
        self.controls["relief"].changed.connect(self._stretch)
        self.add_buttons(("Save mesh…", "Save the surface with its colours, as PLY, OBJ or STL.", self._choose_mesh))
        self._surface: Any = None
        self._refocused: Any = None
        self._hidden: list[Any] = []
        self._show_result_controls(False)

    def work(self) -> Work:
        frames, options, stated = self.frames(lazy=True), self.options(), values_of(self.controls, OPTICS)

        def find(progress: Progress) -> FocusResult:
            stack = frames()
            optics = optics_of(stack, **stated)
            return depth_from_defocus(
                stack.data, optics=optics, channel_axis=stack.channel_axis, progress=progress, **options
            )

        return find

    def show_result(self, result: FocusResult, source: Any) -> None:
        self.controls["in_3d"].value = False
        name, where = self.frames_name, self.frame_placement()
        self._looks = where | self.frame_appearance(result.image, rgb=result.channel_axis is not None)
        self._name = name
        self._add_surface(result, where)
        self.add_layer(
            "image", result.confidence, name=f"{name} confidence", contrast_limits=(0, 1), visible=False, **where
        )
        self.add_layer("image", result.depth, name=f"{name} depth", colormap="turbo", rgb=False, **where)
        self.add_layer("image", result.image, name=f"{name} in focus", **self._looks)
        self._refocused, slider = None, self.controls["focus"]
        with slider.changed.blocked():
            slider.max, slider.value = result.count - 1, result.reference
        self._show_result_controls(True)
        unit = "slices" if result.optics is None else "the unit of the optics or of the stack's scale"
        self.say(" ".join([f"Depth is in {unit}.", *notes(result)]))

    def save_mesh(self, path: PathLike) -> "DefocusWidget":
        result = self._finished()
        check_output(path)
        check_mesh_name(path)
        self.start(lambda _: save_surface(result, path), lambda _: self.say(f"Saved {path}."))
        return self

    def _add_surface(self, result: FocusResult, where: dict[str, Any]) -> None:
        """In 2-D the surface lies within its stack, so that it leaves the stack's slider as it is."""
        if self._template is not None and self._template.ndim == 3:
            where = placement(self._template)
        else:
            where = self.frame_placement(leading=("slice",))
        vertices, faces, _ = result.surface()
        shape = result.depth.shape
        small = tuple(max(side * TEXTURE_SIDE // max(*shape, TEXTURE_SIDE), 1) for side in shape)
        self._surface = self.add_layer(
            "surface",
            (vertices, faces),
            name=f"{self._name} surface",
            texture=displayed(resized(np.ascontiguousarray(np.atleast_3d(result.image)), small)),
            texcoords=(vertices[:, :0:-1] + 0.5) / shape[::-1] * (1, -1) + (0, 1),
            shading="none",
            blending="opaque",
            visible=False,
            **where,
        )
        self._flat = np.array(self._surface.scale)
        pixel = None if result.optics is None else result.optics.footprint(result.reference)
        step = result.relief
        if result.optics is not None and pixel is not None:
            step = float(np.diff(result.optics.distance(np.array([0.0, result.count - 1])))[0]) / (result.count - 1)
            step /= pixel
        self._step = -step * abs(self._flat[-1])  # napari's first axis points at the viewer

    def _turn(self, in_3d: bool) -> None:
        if self._surface not in self.viewer.layers:
            return
        if in_3d:
            self._hidden = [layer for layer in self.viewer.layers if layer.visible]
        for layer in self._hidden:
            layer.visible = not in_3d
        self._surface.visible = in_3d
        self._stretch()
        self.viewer.dims.ndisplay = 3 if in_3d else 2
        self.viewer.reset_view()

    def _stretch(self) -> None:
        if self._surface is not None:
            step = self._step * (self.controls["relief"].value or 1e-3)
            self._surface.scale = (step, *self._flat[1:]) if self.controls["in_3d"].value else self._flat

    def _refocus(self) -> None:
        """While one picture is being rendered, later moves of the slider wait, and only the last one counts."""
        result, focus = self.result, self.controls["focus"].value
        if result is None:
            return

        def show(picture: np.ndarray) -> None:
            if self._refocused in self.viewer.layers:
                self._refocused.data = as_shown(picture, self._frame_type, self._refocused.rgb)
            else:
                self._refocused = self.add_layer("image", picture, name=f"{self._name} refocused", **self._looks)
            if self.controls["focus"].value != focus:
                self._refocus()

        self.start(lambda progress: result.refocus(focus, progress=progress), show)

    def _finished(self) -> FocusResult:
        if self.result is None:
            raise ValueError("There is no surface yet. Press Run first.")
        return self.result

    def _choose_mesh(self) -> None:
        self._finished()
        path, _ = QFileDialog.getSaveFileName(self, "Save mesh", "surface.ply", "Meshes (*.ply *.obj *.stl)")
        if path:
            self.save_mesh(path)

    def _show_result_controls(self, visible: bool) -> None:
        for name in ("focus", "in_3d", "relief"):
            self.show_control(name, visible)
