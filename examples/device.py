"""Export a restoration, and run it as the device would."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
(noisy,) = viewer.open_sample("napari-relens", "noisy")
_, denoise = viewer.window.add_plugin_dock_widget("napari-relens", "Denoise", tabify=True)
denoise.set(prior="tv").export("denoise.onnx", memory=128).wait()
_, device = viewer.window.add_plugin_dock_widget("napari-relens", "Run as the device would", tabify=True)
print(device.set(source=noisy, model="denoise.onnx", memory=128).run().wait())

if __name__ == "__main__":
    napari.run()
