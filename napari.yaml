name: napari-relens
display_name: Relens
