"""The units and colours in which the solver works, and the lens's blur."""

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

# The lens's blur is a Gaussian's deviation, in the frames' pixels.
USUAL_BLUR = 0.25
BLUR_RANGE = (0.15, 0.5)
USUAL_SHARPNESS = 0.54  # of a sharp photograph, restored with the right blur
BLUR_PER_SHARPNESS = 0.13  # of the variance; two thirds of what theory gives, since scenes differ too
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


WEIGHT, KNEE, MU, RHO = 0.85, 0.3, 0.15, 1.0


def energy_terms(noise: Array, slope: Array, strength: float, scale: int, density: float) -> dict[str, Array]:
    """The solver's numbers, for a `Palette`'s units and `density` samples for each fine pixel."""
    weight = (WEIGHT * strength / scale) * noise * noise / slope ** (2 - 2 * POWER)
    return {
        "weight": weight,
        "knee": KNEE * noise,
        "data_penalty": MU * density,
        "slope_penalty": RHO * weight / (1.5 * slope) ** (2 * POWER),
    }


def estimate_blur(scene: np.ndarray, scale: int, confidence: float) -> float:
    """The lens's blur, from how soft a plane is that was restored as if the blur were the usual one.

    Frames cannot tell a soft lens from a soft scene, so the scene is taken to be as sharp as most are.
    """
    variance = USUAL_BLUR**2 + confidence * BLUR_PER_SHARPNESS * (USUAL_SHARPNESS - sharpness(scene, scale))
    return float(np.clip(math.sqrt(max(variance, 0)), *BLUR_RANGE))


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
