"""Undo a turning camera's blur with its gyroscope's log, and show the blur at each place."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
(photograph,) = viewer.open_sample("napari-relens", "turned")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Space-variant deblurring")
widget.set(source=photograph).run().wait()  # the sample fills in its log, exposure and focal length
viewer.layers["turned blur map"].visible = True

if __name__ == "__main__":
    napari.run()
