"""How far a deconvolution reaches: the halo and the size of its tiles."""

import math

import numpy as np


def blur_halo(psf: np.ndarray) -> tuple[int, ...]:
    """The distance along each axis beyond which a tile's border no longer shows."""
    halo = []
    for axis in range(1, psf.ndim):
        profile = np.moveaxis(np.abs(psf), axis, 0).reshape(psf.shape[axis], -1).sum(axis=1)
        distance = np.abs(np.arange(len(profile)) - len(profile) // 2)
        enclosed = np.cumsum(np.bincount(distance, profile)) / profile.sum()
        # Faint far wings change smoothly, and the unseen margin absorbs them.
        bulk, nearly_all = np.searchsorted(enclosed, (0.8, 0.99))
        halo.append(int(min(3 * nearly_all, 4 * bulk + 2, 2 * bulk + 48)) + 8)
    return tuple(halo)


def spectral_tile(halo: tuple[int, ...], channels: int, least: int) -> int:
    """Samples in a tile: enough that the halo is a small share of the work, within a bound on memory."""
    return min(max(least, channels * math.prod(10 * reach for reach in halo)), 3_000_000)
