"""One blur kernel for each frame, when the sharp scene is known or estimated."""

import numpy as np
from scipy import fft

from .engines import NUMPY
from .kernel_step import improve_kernels, power, transfer_of
from .operators import Gradient


def fit_kernels(
    frames: np.ndarray,
    scenes: np.ndarray,
    side: int,
    *,
    scale: int = 1,
    trust: np.ndarray | None = None,
    start: np.ndarray | None = None,
    sparsity: float = 0.0,
    iterations: int = 16,
) -> np.ndarray:
    """Non-negative kernels of sum 1 that minimise Σ trust·|∇(D(kernel ∗ scene) − frame)|².

    Parameters
    ----------
    frames
        (frame, rows, columns).
    scenes
        (frame or 1, scale·rows, scale·columns). What lies outside them is unknown, so the frames' rims are not used.
    side
        The kernels' odd side, in the scene's pixels.
    scale
        D averages blocks of `scale` by `scale` pixels, so the kernels hold the blur without the pixel's own area.
    trust
        A weight from 0 to 1 for each of the frames' pixels.
    start
        Kernels to start from. Left out, there is no blur.
    sparsity
        About the value under which a kernel's entries become 0.
    """
    count, rows, columns = frames.shape
    small = tuple(fft.next_fast_len(size, real=True) for size in (rows, columns))
    shape = tuple(scale * size for size in small)
    rim = -(-(side // 2) // scale)
    if min(rows, columns) < 2 * rim + 2:
        raise ValueError(f"side is {side}, which leaves nothing of frames of {rows}×{columns}; use a smaller kernel")
    level = np.float32(scenes.mean())
    filled = [(0, 0), (0, shape[0] - scenes.shape[1]), (0, shape[1] - scenes.shape[2])]
    spectra = NUMPY.spectrum(np.pad(scenes.astype(np.float32) - level, filled, "edge"), 2)
    block = np.pad(np.full((1, scale, scale), scale**-2, np.float32), [(0, 0), *[(0, size - scale) for size in shape]])
    spectra *= NUMPY.spectrum(block, 2).conj()

    inner = np.s_[:, rim : rows - rim, rim : columns - rim]
    sampled = np.s_[:, scale * rim : scale * (rows - rim) : scale, scale * rim : scale * (columns - rim) : scale]
    observed = frames[inner].astype(np.float32) - level
    weights = np.ones_like(observed[:1]) if trust is None else trust[inner].astype(np.float32)
    links = [np.minimum(weights, NUMPY.shift(weights, axis, 1)) for axis in (1, 2)]
    gradient = Gradient((1.0, 1.0))
    waves = np.ix_(fft.fftfreq(shape[0]), fft.rfftfreq(shape[1]))
    roughness = sum((2 * np.sin(np.pi * scale * wave).astype(np.float32)) ** 2 for wave in waves)
    curvature = power(spectra) * roughness / scale**2

    kernels = np.pad(np.ones((count, 1, 1), np.float32), [(0, 0), *[(side // 2,) * 2] * 2]) if start is None else start
    spread = np.zeros((count, *shape), np.float32)
    for _ in range(iterations):
        error = NUMPY.from_spectrum(spectra * transfer_of(NUMPY, kernels, shape), shape)[sampled] - observed
        slopes = zip(gradient(NUMPY, error), links, strict=True)
        spread[sampled] = gradient.adjoint(NUMPY, tuple(slope * link for slope, link in slopes))
        slope = NUMPY.spectrum(spread, 2) * spectra.conj()
        kernels = improve_kernels(NUMPY, kernels, curvature, slope, shape, sparsity=sparsity, iterations=20)
    return kernels
