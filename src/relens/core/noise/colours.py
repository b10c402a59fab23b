"""The combinations of channels that are measured and restored as planes of their own."""

import numpy as np
from scipy import fft

SHARED = 0.6  # the correlation between the channels' edges above which they are one scene


def share_edges(sheets: np.ndarray) -> bool:
    """Whether the channels of (channel, sheet, row, column) show one scene, as colours do, and unlike stains."""
    channels, _, height, width = sheets.shape
    if channels == 1:
        return False
    tall, wide = min(height, 4), min(max(width // 2, 1), 4)
    cells = sheets[..., : height // tall * tall, : width // wide * wide].reshape(
        channels, -1, tall, width // wide * wide
    )
    coarse = cells.sum(2).reshape(channels, -1, width // wide, wide) @ np.ones(wide)
    edges = np.diff(coarse).reshape(channels, -1)
    products = edges @ edges.T
    scales = np.sqrt(np.diag(products))
    if not scales.all():
        return False
    return bool((products / np.outer(scales, scales))[np.triu_indices(channels, 1)].mean() > SHARED)


def components(deviations: np.ndarray, joint: bool) -> np.ndarray:
    """An orthonormal matrix for channels that are each in units of their own noise, of these `deviations`.

    If they are `joint`, its first row is luminance, and the others are colour differences.
    """
    if not joint:
        return np.eye(len(deviations), dtype=np.float32)
    cosines = fft.dct(np.eye(len(deviations)), axis=0, norm="ortho")
    basis, triangle = np.linalg.qr((cosines * (deviations.min() / deviations)).T)
    return (basis * np.sign(np.diag(triangle))).T.astype(np.float32)
