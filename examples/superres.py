"""Enlarge the sample burst three times, in the viewer."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
(burst,) = viewer.open_sample("napari-relens", "burst")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Super-resolve")
result = widget.set(source=burst, scale=3).run().wait()
print(f"{result.image.shape[:2]} pixels from {result.weights.sum():.1f} frames' worth of samples")

if __name__ == "__main__":
    napari.run()
