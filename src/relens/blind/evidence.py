"""How well a kernel explains a picture: the judge between rival estimates."""

import math

import cv2
import numpy as np
from scipy import fft

from ..core.engines import NUMPY
from ..core.kernel_step import power, transfer_of
from ..core.operators import Canvas, Gradient, squared_norm
from .alternation import GRADIENT, bridged
from .pyramid import Level

NOISE_TO_SLOPE = (1e-4, 1e-3, 1e-2, 1e-1)  # ratios of variances; the likeliest counts


def surprise(level: Level, kernel: np.ndarray, side: int) -> float:
    """Twice the negative log-likelihood a pixel of the level's one frame, up to a constant. `side` bounds all rivals.

    The frame is filtered by conj(K) / (|K|·√(|K|² + r·|∇|²)). If K is right, that leaves slopes that are white, and
    sparse: they are taken as Gaussian, with a variance that is free from place to place. The filter's determinant
    makes this a likelihood of the frame, which has no liking for the no-blur solution.
    """
    rows, columns = level.frames.shape[1:]
    shape = Canvas.around((rows, columns), (max(side, len(kernel)),) * 2).shape
    roughness = GRADIENT.power(shape)
    transfer = transfer_of(NUMPY, kernel[None], shape)
    passed = power(transfer) + 1e-12
    frame = bridged(NUMPY, level.frames, shape)
    for _ in range(8):  # the margin becomes something that this kernel could have made
        frame = NUMPY.from_spectrum(NUMPY.spectrum(frame, 2) * (passed / (passed + 0.03 * roughness)), shape)
        frame[:, :rows, :columns] = level.frames
    phased = NUMPY.spectrum(frame, 2) * transfer.conj() / np.sqrt(passed)

    def under(ratio: float) -> float:
        variance = passed + ratio * roughness
        slopes = GRADIENT(NUMPY, NUMPY.from_spectrum(phased / np.sqrt(variance), shape))
        local = cv2.blur(squared_norm(NUMPY, slopes)[0], (3, 3))[:rows, :columns]
        logs = np.log(np.maximum(local, 0) + 0.01 * local.mean() + 1e-20)
        return float(np.average(logs, weights=level.trust[0]) + np.log(variance).mean())

    return min(map(under, NOISE_TO_SLOPE))


def model_error(picture: np.ndarray, kernel: np.ndarray) -> float:
    """How much of a grey picture this kernel cannot have let through, in the picture's units: it acts as noise.

    The slopes' power is fitted as a·|K|² + b + c·|∇|²: scene, leak and noise. The leak shows in the kernel's zeros.
    """
    shape = [fft.next_fast_len(max(size, len(kernel)), real=True) for size in picture.shape]
    window = np.outer(*(np.hanning(size + 2)[1:-1] for size in picture.shape)).astype(np.float32)
    contrast = float(picture.std()) or 1.0
    slopes = np.concatenate(Gradient((1.0, 1.0))(NUMPY, picture[None] / contrast)) * np.sqrt(window / window.sum())
    observed, roughness = power(fft.rfft2(slopes, shape)).sum(axis=0), GRADIENT.power(shape)
    band = (roughness > (2 / max(len(kernel), 9)) ** 2) & (roughness < 1)
    passed = power(transfer_of(NUMPY, kernel[None], shape))[0][band]
    parts = np.stack([passed, np.ones_like(passed), roughness[band]]).astype(float)
    weighted, shares = parts / roughness[band], np.array([0.1, 1e-3, 1e-4])  # each octave counts alike
    for _ in range(30 if band.any() else 0):  # multiplicative steps up the likelihood
        inverse = 1 / (shares @ parts + 1e-12)
        shares *= weighted @ (observed[band] * inverse * inverse) / (weighted @ inverse + 1e-30)
    return math.sqrt(shares[1]) * contrast
