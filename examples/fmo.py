"""Track a thrown ball, save its speed and spin, and show it in slow motion."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "thrown_ball")
_, slower = viewer.window.add_plugin_dock_widget("napari-relens", "Slow motion")
_, tracker = viewer.window.add_plugin_dock_widget("napari-relens", "Track fast objects")
tracker.set(diameter=0.07).run().wait()
tracker.save_table("tracks.csv")
slower.set(factor=8).run().wait()
viewer.layers.move(len(viewer.layers) - 1, 1)  # under the track

if __name__ == "__main__":
    napari.run()
