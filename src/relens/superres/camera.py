"""The units and colours in which the solver works, its weights, and the camera's blur."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from ..core.namespace import Array
from ..core.planes import level_and_contrast, sample_patches
from ..core.solvers.burst import POWER

STIFFEST = 7.0
GENTLEST = 0.06  # a picture that is mostly flat still has its edges
LEAST_NOISE = 0.01  # of the contrast: no model of a camera is more exact

WEIGHT = 1.6
KNEE = 0.3  # of the noise
DATA_PENALTY = 0.15  # of the samples' density

# The lens's blur is a Gaussian's deviation, in the frames' pixels.
USUAL_BLUR = 0.25
USUAL_SHARPNESS = 0.54  # of a sharp photograph, restored with the right blur
# Extra sharpness, and the variance that it takes off the blur. Scenes differ too, so small changes count for less.
BLUR_BY_SHARPNESS = ((-1.2, 0.25, 0.65), (-0.156, 0.0325, 0.145))
BANDS = (0.3, 0.58)  # cycles per pixel: on either side of the frames' Nyquist frequency


@dataclass(frozen=True)
class Palette:
    """Turns pictures into their principal colours, in units of their contrast. The first holds most of the detail.

    `stiffness` says how many times smoother than the first each of them is, and `slope` is the first's typical slope.
    """

    level: float
    contrast: float
    basis: np.ndarray
    stiffness: np.ndarray
    slope: float

    @staticmethod
    def of(picture: np.ndarray) -> "Palette":
        planes = np.moveaxis(picture, -1, 0)
        level, contrast = level_and_contrast(planes)
        patches = np.moveaxis(sample_patches(planes, 128 * 128, 16), 1, 0) / contrast
        soft = patches[..., :-1, :-1] + patches[..., 1:, :-1] + patches[..., :-1, 1:] + patches[..., 1:, 1:]
        slopes = np.hstack([np.diff(soft, axis=axis).reshape(len(planes), -1) for axis in (2, 3)])
        powers, colours = np.linalg.eigh((slopes @ slopes.T).astype(float))
        powers, basis = np.maximum(powers[::-1], 0) + 1e-12, colours.T[::-1]
        stiffness = np.sqrt(powers[0] / np.maximum(powers, powers[0] / STIFFEST**2))
        steepness = np.abs(basis[0] @ slopes / 4) ** (2 - 2 * POWER)
        slope = float(steepness.sum() / max(steepness.size, 1)) ** (1 / (2 - 2 * POWER)) + GENTLEST
        return Palette(level, contrast, basis.astype(np.float32), stiffness.astype(np.float32)[:, None, None], slope)

    def planes(self, picture: np.ndarray, gain: float = 1.0, bias: float = 0.0) -> np.ndarray:
        """A (row, column, channel) picture, with this change of exposure undone, as planes."""
        values = (picture.astype(np.float32) - (bias + gain * self.level)) * (1 / (gain * self.contrast))
        return (self.basis @ values.reshape(-1, values.shape[2]).T).reshape(-1, *picture.shape[:2])

    def picture(self, planes: np.ndarray) -> np.ndarray:
        values = planes.reshape(len(planes), -1).T @ (self.basis * self.contrast) + self.level
        return values.reshape(*planes.shape[1:], -1)


def lens_kernel(blur: float, scale: int) -> np.ndarray:
    """A Gaussian on the fine grid, as (1, row, column)."""
    reach = math.ceil(3.5 * blur * scale)
    line = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(blur * scale, 1e-3)) ** 2)
    return (np.outer(line, line) / line.sum() ** 2).astype(np.float32)[None]


def energy_terms(noise: Array, slope: Array, strength: float, scale: int, density: float) -> dict[str, Array]:
    """The solver's numbers, for a `Palette`'s units and `density` samples for each fine pixel.

    The weight is the noise's variance over the prior's own scale, which the typical slope gives.
    """
    weight = (WEIGHT * max(strength, 0.01) / scale**1.5) * noise * noise / slope ** (2 - 2 * POWER)
    return {
        "weight": weight,
        "knee": KNEE * noise,
        "data_penalty": DATA_PENALTY * density,
        "slope_penalty": weight / (1.5 * slope) ** (2 * POWER),
    }


def estimate_blur(scene: np.ndarray, scale: int, confidence: float) -> tuple[float, float]:
    """The lens's blur and the pixel's aperture, from a plane that was restored with the usual blur and a whole pixel.

    Frames cannot tell a soft lens from a soft scene, so the scene is taken to be as sharp as most are. A plane that
    is sharper than scenes ever are was blurred by less than a pixel's area, as frames are that skip a sensor's lines.
    """
    excess = sharpness(scene, scale) - USUAL_SHARPNESS
    variance = USUAL_BLUR**2 - confidence * float(np.interp(excess, *BLUR_BY_SHARPNESS))
    return math.sqrt(max(variance, 0)), math.sqrt(np.clip(1 + 12 * variance, scale**-2, 1))


def sharpness(scene: np.ndarray, scale: int) -> float:
    """The logarithm of the fine detail's amplitude over the coarser detail's."""
    spectrum = fft.dctn(scene)
    down, across = (np.arange(side, dtype=np.float32) * (scale / 2 / side) for side in scene.shape)
    frequency = np.hypot(down[:, None], across) + 1e-6
    amplitudes = []
    for centre in BANDS:
        band = fft.idctn(spectrum * (frequency * np.exp(-8 * np.log(frequency / centre) ** 2) * (frequency < 0.8)))
        energy = cv2.blur(band * band, (6 * scale + 1,) * 2)
        amplitudes.append(np.sqrt(np.maximum(energy, 0)).mean() + 1e-9)
    return math.log(amplitudes[1] / amplitudes[0])
