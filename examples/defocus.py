"""Find the depth of a focal stack, refocus it, save its surface, and turn that in 3-D."""

import napari

viewer = napari.current_viewer() or napari.Viewer()
viewer.open_sample("napari-relens", "focal_stack")
_, widget = viewer.window.add_plugin_dock_widget("napari-relens", "Depth from defocus")
widget.run().wait()
widget.set(focus=0.5).wait()
widget.save_mesh("surface.ply").wait()
widget.set(in_3d=True)

if __name__ == "__main__":
    napari.run()
