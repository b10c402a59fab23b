"""The blur within one tile, as a mean kernel and its few main changes."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from ..core.operators import Canvas, Gradient
from .grid import PsfGrid, shares

MOST_TERMS = 20
PROBES = 7  # along each axis
SPECTRUM_FLOOR = 0.02


class Terms(NamedTuple):
    """What `VaryingADMM` takes as `psf`, `mixture` and `ceiling`, and the PSF in the tile's middle."""

    psf: np.ndarray
    mixture: np.ndarray
    ceiling: np.ndarray
    typical: np.ndarray


def tile_terms(grid: PsfGrid, region: tuple[slice, ...], tolerance: float) -> Terms:
    """Principal components of the PSFs, as many as keep the error in the blurred picture under `tolerance`.

    The error is judged on a picture of unit slopes whose power falls as 1/frequency², as photographs' does.
    """
    axes = [
        shares(nodes, np.arange(part.start, part.stop))
        for nodes, part in zip((grid.rows, grid.cols), region, strict=True)
    ]
    used = [np.flatnonzero(axis.any(0)) for axis in axes]
    psfs = PsfGrid(grid.psfs[np.ix_(*used)], *used).trimmed().psfs
    psfs = np.moveaxis(psfs, -1, 2) if psfs.ndim == 5 else psfs[:, :, None]
    down, across = (axis[:, nodes] for axis, nodes in zip(axes, used, strict=True))
    kernels = psfs.reshape(-1, *psfs.shape[2:])
    area = np.outer(down.mean(0), across.mean(0)).ravel()
    mean = np.tensordot(area, kernels, 1)
    changes = kernels - mean

    small = [fft.next_fast_len(side + 8, real=True) for side in mean.shape[1:]]
    visible = fft.rfft2(changes, small) / np.sqrt(Gradient((1, 1)).power(small) + SPECTRUM_FLOOR)
    visible = visible.reshape(len(kernels), -1).view(np.float32) / np.float32(np.sqrt(visible[0].size))
    gram = (visible @ visible.T).astype(float)
    energies, vectors = np.linalg.eigh(gram * np.sqrt(np.outer(area, area)))
    count = min(int(np.sum(np.cumsum(energies) > tolerance**2)), MOST_TERMS - 1)
    recipes = (vectors[:, ::-1][:, :count] * np.sqrt(area)[:, None]).T
    loadings = (recipes @ gram / energies[::-1][:count, None]).astype(np.float32).reshape(count, *psfs.shape[:2])
    terms = np.concatenate([mean[None], np.tensordot(recipes.astype(np.float32), changes, 1)])

    canvas = Canvas.around((len(down), len(across)), mean.shape[1:])
    down, across = (
        np.pad(axis, (margin, (0, 0)), "edge") for axis, margin in zip((down, across), canvas.margins, strict=True)
    )
    mixture = down @ loadings @ across.T
    typical = np.tensordot(np.outer(down[len(down) // 2], across[len(across) // 2]).ravel(), kernels, 1)
    return Terms(terms, mixture, _ceiling(terms, loadings, canvas), typical)


def _ceiling(terms: np.ndarray, loadings: np.ndarray, canvas: Canvas) -> np.ndarray:
    """The most power that any of the tile's kernels passes at each frequency."""
    rows, cols = (np.unique(np.linspace(0, count - 1, PROBES).round().astype(int)) for count in loadings.shape[1:])
    probes = loadings[:, rows][:, :, cols].reshape(len(loadings), len(rows) * len(cols)).T
    spectra = fft.rfft2(terms, canvas.shape)
    ceiling = np.zeros(spectra.shape[1:], np.float32)
    for probe in probes:
        transfer = spectra[0] + np.tensordot(probe, spectra[1:].view(np.float32), 1).view(np.complex64)
        np.maximum(ceiling, transfer.real**2 + transfer.imag**2, out=ceiling)
    return ceiling
