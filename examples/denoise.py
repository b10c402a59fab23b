"""Denoise a photograph, and export that restoration for the device."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "noisy")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Denoise")
widget.set(strength=1.1).run().wait()
widget.export("denoise.onnx").wait()

if __name__ == "__main__":
    napari.run()
