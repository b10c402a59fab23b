"""Samples for denoising and deconvolution."""

from pathlib import Path
from typing import Any

import numpy as np

from ..io import read_picture, write_picture
from ..picture import Picture
from . import sample_path

LayerData = list[tuple[Any, dict[str, Any], str]]

SHAKE = [(0, 0), (3, 7), (9, 10), (11, 16), (7, 19)]
VOXEL = (0.25, 0.1, 0.1)


def make(folder: Path) -> None:
    from scipy import ndimage, signal
    from skimage import data

    from ..restore.microscope import widefield_psf
    from ..restore.psf import path_psf

    rng = np.random.default_rng(1)
    astronaut = data.astronaut()[:320, 60:380]
    write_picture(folder / "noisy.png", Picture.of(rng.normal(astronaut, 20)).as_type(np.uint8))

    psf = path_psf(SHAKE)
    shaken = signal.fftconvolve(data.coffee()[:380, 100:540], psf[..., None], "valid")
    write_picture(folder / "shaken.png", Picture.of(rng.normal(shaken, 1.5)).as_type(np.uint8))
    write_picture(folder / "shaken_psf.tif", Picture.of(psf))

    cells = np.zeros((24, 96, 96))
    for _ in range(9):  # filaments, as smooth random walks
        steps = ndimage.gaussian_filter1d(rng.normal(size=(400, 3)), 40, axis=0) * (0.15, 1, 1)
        walk = rng.uniform((6, 20, 20), (18, 76, 76)) + np.cumsum(steps / np.linalg.norm(steps, axis=1)[:, None] / 4, 0)
        np.add.at(cells, tuple(walk[((walk >= 0) & (walk < cells.shape)).all(axis=1)].astype(int).T), 600)
    cells[tuple(rng.integers((4, 4, 4), (20, 92, 92), (25, 3)).T)] += 9000
    light = signal.fftconvolve(ndimage.gaussian_filter(cells, 0.6), widefield_psf(voxel_size=VOXEL), "same")
    write_picture(folder / "filaments.ome.tif", Picture(rng.poisson(light + 2).astype(np.uint16), "ZYX", VOXEL, "µm"))


def noisy() -> LayerData:
    return [(read_picture(sample_path("noisy.png")).data, {"name": "noisy", "rgb": True}, "image")]


def shaken() -> LayerData:
    return [
        (read_picture(sample_path("shaken.png")).data, {"name": "shaken", "rgb": True}, "image"),
        (read_picture(sample_path("shaken_psf.tif")).data, {"name": "shake PSF"}, "image"),
    ]


def filaments() -> LayerData:
    picture = read_picture(sample_path("filaments.ome.tif"))
    details = {"name": "filaments", "scale": picture.scale, "units": "um", "axis_labels": ("z", "y", "x")}
    return [(picture.data, details, "image")]
