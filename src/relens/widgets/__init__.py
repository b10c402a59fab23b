"""napari widgets. They hold no numerics."""
