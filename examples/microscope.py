"""Deconvolve a widefield volume. The voxel size comes from the layer's scale."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "filaments")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Deconvolve")
widget.set(blur="widefield", numerical_aperture=1.4, wavelength="520", refractive_index=1.515).run().wait()

if __name__ == "__main__":
    napari.run()
