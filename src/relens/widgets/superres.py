"""The Super-resolve and Align burst widgets."""

from typing import Any

import napari
import numpy as np
from magicgui import widgets
from qtpy.QtWidgets import QHeaderView, QStyledItemDelegate

from ..core.progress import Progress
from ..superres import AlignedBurst, SuperResolution, align_burst, super_resolve
from .controls import layer_control
from .frames import FramesWidget
from .jobs import Work
from .layers import placement


class BurstWidget(FramesWidget):
    """Lists the frames after a run."""

    def add_extras(self) -> None:
        table = widgets.Table(label="", tooltip="How far each frame has moved, in its own pixels.")
        table.read_only, table.min_height = True, 190
        table.native.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.native.setItemDelegate(QStyledItemDelegate(table.native))  # magicgui's own would show 0.03 as 3.000e-02
        self.add_control("frame_table", table)
        self.show_control("frame_table", False)

    def list_frames(self, offsets: np.ndarray, name: str, values: np.ndarray) -> None:
        rows = [[f"{number:z.2f}" for number in row] for row in np.column_stack([offsets, values])]
        self.controls["frame_table"].value = {
            "data": rows,
            "index": range(len(rows)),
            "columns": ("Rows", "Columns", name),
        }
        self.show_control("frame_table", True)


class SuperResolveWidget(BurstWidget):
    task = "super_resolve"
    everyday = ("scale", "reference", "strength")

    def add_inputs(self) -> None:
        super().add_inputs()
        tip = "A Shapes layer. The work is limited to the box round its selected shape, or else its last one."
        self.add_control("region", layer_control(self.viewer, napari.layers.Shapes, "Region", tip, optional=True))
        self._origin, self._zoom = np.zeros(2), 1

    def add_extras(self) -> None:
        super().add_extras()
        self.add_buttons(("Draw a region", "Drag a rectangle round the part that matters.", self.draw_region))

    def draw_region(self) -> Any:
        """Returns the Shapes layer, which is ready for the mouse."""
        shapes = self.controls["region"].value
        if shapes is None:
            shapes = self.viewer.add_shapes(name="region", ndim=2, face_color="transparent", edge_color="yellow")
            self.controls["region"].value = shapes
        self.viewer.layers.selection.active = shapes
        shapes.mode = "add_rectangle"
        return shapes

    def work(self) -> Work:
        frames, options = self.frames(lazy=True), self.options()
        box = self._box()

        def resolve(progress: Progress) -> SuperResolution:
            burst, region = frames(), None
            if box is not None:
                region = tuple(np.clip(box, 0, burst.data.shape[1:3]).ravel().tolist())
                if region[0] == region[2] or region[1] == region[3]:
                    raise ValueError("The region lies outside the frames. Draw it on them.")
            self._origin, self._zoom = np.array(region[:2] if region else (0, 0)), options["scale"]
            return super_resolve(
                burst.data, region=region, channel_axis=burst.channel_axis, progress=progress, **options
            )

        return resolve

    def show_result(self, result: SuperResolution, source: Any) -> None:
        name, where = self.frames_name, self.frame_placement(origin=self._origin)
        used = {"colormap": "viridis", "contrast_limits": (0, len(result.weights)), "rgb": False, "visible": False}
        self.add_layer("image", result.support, name=f"{name} frames used", **used, **where)
        looks = self.frame_appearance(result.image, rgb=result.image.ndim == 3)
        where = self.frame_placement(origin=self._origin, zoom=self._zoom)
        self.add_layer("image", result.image, name=f"{name} ×{self._zoom}", **looks, **where)
        self._show_reference()
        self.list_frames(result.offsets, "Weight", result.weights)
        found = f"Motion: {result.model}. Noise: {result.sigma:.3g}. Lens blur: {result.blur:.2f} pixels."
        self.say(f"{result.advice} {found}" if result.advice and self._zoom > 1 else found)

    def _show_reference(self) -> None:
        """The result lies on that frame, and on no other."""
        stack = self._template
        if stack is not None and stack.ndim == 3:
            frame = self._settings["options"]["reference"] % stack.level_shapes[0][0]
            self.viewer.dims.set_point(self.viewer.dims.ndim - 3, stack.data_to_world((frame, 0, 0))[0])

    def _box(self) -> np.ndarray | None:
        """The first and the last-plus-one row and column of the pixels whose centres lie in the region."""
        shapes = self.controls["region"].value
        if shapes is None or not shapes.data:
            return None
        outline = shapes.data[max(shapes.selected_data, default=-1)]
        plane = napari.layers.Image(np.zeros((1, 1)), **self.frame_placement())
        corners = np.array([plane.world_to_data(shapes.data_to_world(corner)[-2:]) for corner in outline])
        return np.array([np.ceil(corners.min(0) - 1e-6), np.floor(corners.max(0) + 1e-6) + 1], int)


class AlignBurstWidget(BurstWidget):
    task = "align_burst"
    everyday = ("reference", "motion", "match_exposure")

    def work(self) -> Work:
        frames, options = self.frames(lazy=True), self.options()

        def lay(progress: Progress) -> AlignedBurst:
            burst = frames()
            return align_burst(burst.data, channel_axis=burst.channel_axis, progress=progress, **options)

        return lay

    def show_result(self, result: AlignedBurst, source: Any) -> None:
        name, stacked = self.frames_name, self._template is not None and self._template.ndim == 3
        valid = result.valid.view(np.uint8)
        self.add_layer("labels", valid, name=f"{name} seen by all", visible=False, **self.frame_placement())
        where = placement(self._template) if stacked else self.frame_placement(leading=("frame",))
        looks = self.frame_appearance(result.frames, rgb=result.frames.ndim == 4)
        self.add_layer("image", result.frames, name=f"{name} aligned", **looks, **where)
        self.list_frames(result.offsets, "Match", result.quality)
        self.say(f"Motion: {result.model}. {result.advice}".strip())
