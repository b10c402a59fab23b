"""Undo camera shake with a known PSF, and keep the settings as a recipe."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
photograph, psf = viewer.open_sample("napari-relens", "shaken")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Deconvolve")
widget.set(source=photograph, blur="layer", psf_layer=psf).run().wait()
widget.save_recipe("shake.json")

if __name__ == "__main__":
    napari.run()
