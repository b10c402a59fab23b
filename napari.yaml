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
    - id: napari-relens.depth_from_defocus
      title: Depth from defocus
      python_name: relens.widgets.defocus:DefocusWidget
    - id: napari-relens.diffuse
      title: Diffuse
      python_name: relens.widgets.diffuse:DiffuseWidget
    - id: napari-relens.inpaint
      title: Inpaint
      python_name: relens.widgets.inpaint:InpaintWidget
    - id: napari-relens.poisson_edit
      title: Paste without a seam
      python_name: relens.widgets.inpaint:PoissonEditWidget
    - id: napari-relens.compress
      title: Compress by diffusion
      python_name: relens.widgets.inpaint:CompressWidget
    - id: napari-relens.choose_weight
      title: Choose the weight
      python_name: relens.widgets.weight:WeightWidget
    - id: napari-relens.weak_membrane
      title: Edges (weak membrane)
      python_name: relens.widgets.mrf:MembraneWidget
    - id: napari-relens.posterior
      title: Uncertainty (Monte Carlo)
      python_name: relens.widgets.mrf:PosteriorWidget
    - id: napari-relens.device
      title: Run as the device would
      python_name: relens.widgets.device:DeviceWidget
    - id: napari-relens.sample_noisy
      title: Noisy photograph
      python_name: relens.samples.restore:noisy
    - id: napari-relens.sample_shaken
      title: Shaken photograph, with its PSF
      python_name: relens.samples.restore:shaken
    - id: napari-relens.sample_filaments
      title: Filaments (3-D widefield)
      python_name: relens.samples.restore:filaments
    - id: napari-relens.sample_focal_stack
      title: Focal stack
      python_name: relens.samples.defocus:focal_stack
    - id: napari-relens.sample_damaged
      title: Damaged photograph, with its mask
      python_name: relens.samples.toolbox:damaged
    - id: napari-relens.sample_ridges
      title: Noisy ridges
      python_name: relens.samples.toolbox:ridges
  widgets:
    - {command: napari-relens.denoise, display_name: Denoise}
    - {command: napari-relens.deconvolve, display_name: Deconvolve}
    - {command: napari-relens.depth_from_defocus, display_name: Depth from defocus}
    - {command: napari-relens.diffuse, display_name: Diffuse}
    - {command: napari-relens.inpaint, display_name: Inpaint}
    - {command: napari-relens.poisson_edit, display_name: Paste without a seam}
    - {command: napari-relens.compress, display_name: Compress by diffusion}
    - {command: napari-relens.choose_weight, display_name: Choose the weight}
    - {command: napari-relens.weak_membrane, display_name: Edges (weak membrane)}
    - {command: napari-relens.posterior, display_name: Uncertainty (Monte Carlo)}
    - {command: napari-relens.device, display_name: Run as the device would}
  menus:
    napari/layers/filter:
      - command: napari-relens.denoise
      - command: napari-relens.deconvolve
      - command: napari-relens.diffuse
      - command: napari-relens.inpaint
      - command: napari-relens.poisson_edit
      - command: napari-relens.compress
    napari/layers/project:
      - command: napari-relens.depth_from_defocus
    napari/layers/measure:
      - command: napari-relens.choose_weight
      - command: napari-relens.posterior
      - command: napari-relens.device
    napari/layers/segment:
      - command: napari-relens.weak_membrane
  sample_data:
    - {command: napari-relens.sample_noisy, key: noisy, display_name: "Noisy photograph"}
    - {command: napari-relens.sample_shaken, key: shaken, display_name: "Shaken photograph, with its PSF"}
    - {command: napari-relens.sample_filaments, key: filaments, display_name: "Filaments (3-D widefield)"}
    - {command: napari-relens.sample_focal_stack, key: focal_stack, display_name: "Focal stack"}
    - {command: napari-relens.sample_damaged, key: damaged, display_name: "Damaged photograph, with its mask"}
    - {command: napari-relens.sample_ridges, key: ridges, display_name: "Noisy ridges"}
