"""How far a deconvolution reaches: the halo and the size of its tiles."""

import math

import numpy as np


def blur_halo(psf: np.ndarray) -> tuple[int, ...]:
    """The distance along each axis beyond which a tile's border no longer shows."""
    halo = []
    for axis in range(1, psf.ndim):
        bulk, nearly_all = _enclosing(np.abs(psf), axis)
        core = _enclosing(np.square(psf), axis)[0]
        # Faint wings, such as a widefield microscope's, change smoothly, and the unseen margin absorbs most of them.
        # Ringing from a border carries for several widths of the core; in a volume a wide halo costs far more.
        widths = 6 if psf.ndim <= 3 else 3
        halo.append(min(widths * nearly_all, widths * core + bulk + 2, 2 * bulk + 16 * widths) + 8)
    # The prior carries a line blur's ringing sideways too.
    return tuple(max(reach, max(halo) // 2) for reach in halo) if psf.ndim == 3 else tuple(halo)


def spectral_tile(halo: tuple[int, ...], channels: int, least: int) -> int:
    """Samples in a tile: enough that the halo is a small share of the work, within a bound on memory."""
    return min(max(least, channels * math.prod(8 * reach for reach in halo)), 3_000_000)


def _enclosing(weights: np.ndarray, axis: int) -> list[int]:
    """The distances from the centre that enclose 80% and 99% of the weight."""
    profile = np.moveaxis(weights, axis, 0).reshape(weights.shape[axis], -1).sum(axis=1)
    distance = np.abs(np.arange(len(profile)) - len(profile) // 2)
    return np.searchsorted(np.cumsum(np.bincount(distance, profile)) / profile.sum(), (0.8, 0.99)).tolist()
