name: napari-relens
display_name: Relens
categories: [Image Processing]
contributions:
  commands:
    - id: napari-relens.denoise
      title: Denoise
      python_name: relens.widgets.restore:DenoiseWidget
    - id: napari-relens.deconvolve
      title: Deconvolve
      python_name: relens.widgets.restore:DeconvolveWidget
    - id: napari-relens.sample_noisy
      title: Noisy photograph
      python_name: relens.samples.restore:noisy
    - id: napari-relens.sample_shaken
      title: Shaken photograph, with its PSF
      python_name: relens.samples.restore:shaken
    - id: napari-relens.sample_filaments
      title: Filaments (3-D widefield)
      python_name: relens.samples.restore:filaments
  widgets:
    - {command: napari-relens.denoise, display_name: Denoise}
    - {command: napari-relens.deconvolve, display_name: Deconvolve}
  menus:
    napari/layers/filter:
      - command: napari-relens.denoise
      - command: napari-relens.deconvolve
  sample_data:
    - {command: napari-relens.sample_noisy, key: noisy, display_name: "Noisy photograph"}
    - {command: napari-relens.sample_shaken, key: shaken, display_name: "Shaken photograph, with its PSF"}
    - {command: napari-relens.sample_filaments, key: filaments, display_name: "Filaments (3-D widefield)"}
