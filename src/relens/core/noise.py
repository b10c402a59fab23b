"""The noise model, and its estimate from a picture. Every task takes its noise level from here."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from . import checks
from .planes import sample_patches, to_planes

BLOCK = 8
QUIET_SHARE = 0.25


@dataclass(frozen=True)
class NoiseModel:
    """What is known of a picture's noise.

    Attributes
    ----------
    sigma
        The standard deviation over the whole picture, in the picture's units.
    """

    sigma: float


def estimate_noise(image: Any, *, channel_axis: int | None = None) -> NoiseModel:
    """Estimate a picture's noise from the picture itself.

    Parameters
    ----------
    image
        A picture with any number of axes.
    channel_axis
        The axis that holds colour channels, if there is one.
    """
    return noise_model(None, to_planes(image, channel_axis))


def noise_model(sigma: float | NoiseModel | None, planes: Any) -> NoiseModel:
    """A task's `sigma` option as a model: the user's, or else estimated from `planes`."""
    if isinstance(sigma, NoiseModel):
        return sigma
    checks.positive("sigma", sigma, or_zero=True)
    if sigma is not None:
        return NoiseModel(float(sigma))
    patches = sample_patches(planes, 128 * 128, 32)
    return NoiseModel(math.sqrt(np.mean([_variance(patches[:, channel]) for channel in range(len(planes))])))


def _variance(patches: np.ndarray) -> float:
    """The high-frequency power of the blocks with least low-frequency power (Ponomarenko et al. 2007).

    Noise is independent between the two bands, so the choice of blocks does not bias it.
    """
    longest = sorted(np.argsort(patches.shape[1:], kind="stable")[-2:] + 1)
    sheets = np.moveaxis(patches, longest, range(-len(longest), 0))
    height, width = (1, *sheets.shape[1:])[-2:]
    tall, wide = min(height, BLOCK), min(width, BLOCK)
    sheets = sheets.reshape(-1, height, width)[:, : height // tall * tall, : width // wide * wide]
    blocks = sheets.reshape(-1, tall, width // wide, wide).swapaxes(1, 2).reshape(-1, tall, wide).astype(float)
    blocks = blocks[np.ptp(blocks, axis=(1, 2)) > 0]  # clipped or padded areas say nothing of the noise
    if not len(blocks):
        return 0.0
    spectra = fft.dctn(blocks, axes=(1, 2), norm="ortho").reshape(len(blocks), -1)
    frequency = np.add.outer(np.arange(tall), np.arange(wide)).ravel()
    high = frequency > frequency.max() * 0.55
    structure = (spectra[:, (frequency > 0) & ~high] ** 2).sum(axis=1)
    power = (spectra[:, high] ** 2).mean(axis=1)
    # Each band of brightness has its own quiet blocks, since noise often grows with the signal.
    bands = np.array_split(np.argsort(spectra[:, 0]), np.clip(len(blocks) // 200, 1, 6))
    quiet = [band[np.argsort(structure[band])[: math.ceil(len(band) * QUIET_SHARE)]] for band in bands]
    median_over_mean = (1 - 2 / (9 * high.sum())) ** 3  # of a chi-squared variable
    return float(np.mean([np.median(power[chosen]) for chosen in quiet]) / median_over_mean)
