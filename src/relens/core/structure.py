"""Which way a picture's edges and lines run: the structure tensor, and the smoothing that it needs."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from .namespace import Array, Namespace, along
from .operators import Gradient, total
from .stencils import Tensor, pairs

LONGEST_DIRECT_REACH = 4


def gaussian(xp: Namespace, planes: Array, sigmas: Sequence[float]) -> Array:
    """The blur by a sampled Gaussian, with reflecting borders. Its cost does not grow with its width."""
    if max(map(gaussian_reach, sigmas)) > LONGEST_DIRECT_REACH:
        return _spectral_gaussian(xp, planes, sigmas)
    for axis, sigma in enumerate(sigmas, 1):
        reach, size = gaussian_reach(sigma), planes.shape[axis]
        padded = xp.pad(
            planes, [(reach, reach) if each == axis else (0, 0) for each in range(planes.ndim)], "symmetric"
        )
        taps = enumerate(_taps(sigma))
        planes = total(padded[along(axis, start, start + size)] * float(tap) for start, tap in taps)
    return planes


def gaussian_reach(sigma: float) -> int:
    return int(4 * sigma + 0.5)


def structure_tensor(xp: Namespace, planes: Array, gradient: Gradient) -> Tensor:
    """∇u∇uᵀ, summed over the channels.

    It is taken at the pixels' corners and then averaged, since central differences are blind to the finest stripes.
    """
    ndim = len(gradient.spacing)
    slopes = list(gradient(xp, planes))
    for axis in range(ndim):
        slopes = [part if each == axis else part + xp.shift(part, axis + 1, 1) for each, part in enumerate(slopes)]
    tensor = {}
    for i, j in pairs(ndim):
        entry = over_channels(xp, slopes[i] * slopes[j])
        for axis in range(1, ndim + 1):
            entry = entry + xp.shift(entry, axis, -1)
        tensor[i, j] = entry * (4 / 8**ndim)
    return tensor


def over_channels(xp: Namespace, planes: Array) -> Array:
    return planes if planes.shape[0] == 1 else xp.sum(planes, axis=0, keepdims=True)


def trace(tensor: Tensor) -> Array:
    return total(entry for (i, j), entry in tensor.items() if i == j)


def along_structure(tensor: Tensor, floor: Array, squarings: int) -> Tensor:
    """A tensor of trace 1 that favours the directions in which the picture changes least.

    It is a power of (floor + tr J)·I − J, which has J's axes in the opposite order of size. So it needs no
    eigenvectors, and serves in any number of dimensions.
    """
    ndim = math.isqrt(2 * len(tensor))
    whole = trace(tensor)
    turned = {(i, j): whole - entry + floor if i == j else -entry for (i, j), entry in tensor.items()}
    for done in range(squarings + 1):
        if done:
            full = turned | {(j, i): entry for (i, j), entry in turned.items()}
            turned = {(i, j): total(full[i, k] * full[k, j] for k in range(ndim)) for i, j in tensor}
        share = 1 / trace(turned)
        turned = {key: entry * share for key, entry in turned.items()}
    return turned


def _taps(sigma: float) -> np.ndarray:
    reach = gaussian_reach(sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2) if reach else np.ones(1)
    return taps / taps.sum()


def _spectral_gaussian(xp: Namespace, planes: Array, sigmas: Sequence[float]) -> Array:
    margins, transfer = [], np.ones((), np.float32)
    for axis, sigma in enumerate(sigmas, 1):
        size, reach = planes.shape[axis], gaussian_reach(sigma)
        # A picture and its mirror image are one period of all its reflections.
        period = min(fft.next_fast_len(size + 2 * reach, real=True), 2 * size)
        margins.append(((period - size) // 2, (period - size + 1) // 2))
        wrapped = np.bincount(np.arange(-reach, reach + 1) % period, _taps(sigma), period)
        response = (fft.rfft if axis == len(sigmas) else fft.fft)(wrapped).real
        transfer = np.multiply.outer(transfer, response.astype(np.float32))
    padded = xp.pad(planes, [(0, 0), *margins], "symmetric")
    region = [slice(before, before + size) for (before, _), size in zip(margins, planes.shape[1:], strict=True)]
    return xp.cropped_from_spectrum(xp.spectrum(padded, len(sigmas)) * transfer, padded.shape[1:], region)
