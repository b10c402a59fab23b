"""Repair a scratched photograph."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "damaged")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Inpaint")
widget.set(mask=viewer.layers["damage mask"]).run().wait()

if __name__ == "__main__":
    napari.run()
