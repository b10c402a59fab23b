"""Find a photograph's shake and undo it, export that blur for the device, and deblur a burst."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "unknown_shake")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Blind deconvolution")
widget.set(psf_size=25).run().wait()
widget.export("deconvolve.onnx").wait()

viewer.layers.clear()
viewer.open_sample("napari-relens", "shaken_burst")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Deblur burst")
widget.set(psf_size=23).run().wait()

if __name__ == "__main__":
    napari.run()
