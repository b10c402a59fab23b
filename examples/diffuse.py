"""Close the gaps in noisy ridges by smoothing along them."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "ridges")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Diffuse")
widget.set(method="coherence-enhancing", time=10).run().wait()

if __name__ == "__main__":
    napari.run()
