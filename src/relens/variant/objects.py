"""Sharpening the regions of a picture that moved, and leaving the rest as it is."""

import math
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from ..blind.tone import Tone
from ..core import checks
from ..core.noise import NoiseModel, noise_model
from ..core.planes import level_and_contrast
from ..core.progress import SILENT, Progress
from ..restore.deconvolve import deconvolve
from ..restore.energy import PSF_ERROR
from ..restore.psf import motion_psf
from .finding import PROOF, find_regions
from .lines import Line, measure_line, smoothed, surroundings

LONGEST = 200
SMALLEST = 32
MOST_REGIONS = 100
MEASURED_SIDE = 512
LEAST_NOISE = 0.01  # of the contrast: compression and an imperfect line leave this much
LEAST_EVIDENCE = 3.5  # for a region that the user has painted
ROUNDS = 3
DOUBT = 3.0  # how fast a pixel loses trust as its residual's power outgrows the noise's


def sharpen_objects(
    planes: np.ndarray,
    regions: Any,
    line: Line | None,
    longest: int | None,
    gamma: float | None,
    sigma: float | NoiseModel | None,
    progress: Progress,
    **options: Any,
) -> tuple[np.ndarray, np.ndarray, dict[int, Line]]:
    """The planes with their regions sharpened, the regions, and each one's line. What is not given is found."""
    checks.count("psf_size", longest, least=5, most=LONGEST)
    if line is not None:
        checks.positive("line_length", line.length)
        motion_psf(line.length, line.angle)
    labels = None if regions is None else _labels(regions, planes.shape[1:])
    if labels is None and min(planes.shape[1:]) < SMALLEST:
        raise ValueError(
            f"image has shape {planes.shape[1:]}, too small to search; give regions, or {SMALLEST} pixels each way"
        )
    tone, result = Tone.of(planes, gamma or 1.0), np.array(planes, np.float32)
    light = tone.decode(result)
    level, contrast = level_and_contrast(light)
    noise = noise_model(sigma, planes).sigma * float(tone.slope(level_and_contrast(result)[0]))
    grey = (light.mean(0) - level) / max(noise / len(light) ** 0.5, LEAST_NOISE * contrast)
    noise = max(noise, (PSF_ERROR if sigma is None else LEAST_NOISE) * contrast)
    if labels is None:
        labels, progress = find_regions(grey, longest or LONGEST, progress.part(0, 0.4)), progress.part(0.4, 1)
    lines = {}
    for label, share in progress.each(np.unique(labels[labels > 0]).tolist()):
        region = labels == label
        own = line or _measured(grey, region, longest, share.part(0, 0.3))
        if own.evidence > (PROOF if regions is None else LEAST_EVIDENCE):
            sharpen_region(light, region, own, noise, share.part(0.3, 1), **options)
            lines[label] = own
        elif regions is None:
            labels[region] = 0
    if tone.gamma != 1:
        result[:, labels > 0] = tone.encode(light[:, labels > 0])
    progress(1)
    return result, labels, lines


def _labels(regions: Any, shape: tuple[int, ...]) -> np.ndarray:
    labels = np.asarray(checks.real_array("regions", np.asarray(regions)))
    if labels.shape != shape:
        raise ValueError(f"regions has shape {labels.shape}; give a label for each of the picture's {shape} pixels")
    if labels.min() < 0 or labels.max() > 2**31 - 1 or np.any(labels % 1):
        raise ValueError(
            "regions holds fractions or negative numbers; give 0 for the background, and 1, 2, ... for objects"
        )
    if not labels.any():
        raise ValueError("regions is empty; paint over what moved, or leave regions out to have them found")
    if (count := len(np.unique(labels[labels > 0]))) > MOST_REGIONS:
        raise ValueError(f"regions holds {count} labels; give at most {MOST_REGIONS}, one for each object")
    return labels.astype(np.int32)


def _measured(grey: np.ndarray, region: np.ndarray, longest: int | None, progress: Progress) -> Line:
    """On the middle of a large region, which bounds the work."""
    box = surroundings(region, 8)
    reach = longest or int(np.clip(max(region[box].shape) // 3, 8, LONGEST))
    centre = np.rint(ndimage.center_of_mass(region[box])).astype(int)
    half = max(MEASURED_SIDE // 2, 2 * reach)
    middle = tuple(slice(max(at - half, 0), at + half) for at in centre)
    part = middle if region[box][middle].mean() > 0.2 else (slice(None),) * 2
    return measure_line(grey[box][part], region[box][part], reach, progress)


def sharpen_region(
    planes: np.ndarray, region: np.ndarray, line: Line, sigma: float, progress: Progress = SILENT, **options: Any
) -> None:
    """Undo the line's blur within `region`, in place. `options` go to `deconvolve`.

    Towards the smear's ends the sharp background shows through, and no blur of any scene explains it. Such pixels are
    found by their residual, and lose their say in the deconvolution; their residual, the background's detail, is kept.
    """
    box = surroundings(region, math.ceil(line.length / 2) + 12)
    frame, inside, psf = planes[:, *box], region[box], line.psf

    def blur(picture: np.ndarray) -> np.ndarray:
        return cv2.filter2D(np.asarray(picture, np.float32), -1, psf)  # a line is its own mirror image

    near = ndimage.binary_dilation(inside, iterations=6)
    trust = blur(blur(inside)) ** 4 * inside
    for index, share in progress.each(range(ROUNDS)):
        sharp = deconvolve(frame, psf, trust=trust + 1e-4, sigma=sigma, channel_axis=0, progress=share, **options)
        residual = frame - np.stack([blur(plane) for plane in sharp])
        if index < ROUNDS - 1:
            excess = smoothed(np.square(residual / sigma).mean(0), 2) - 1.25
            trust = near / (1 + DOUBT * np.maximum(excess, 0))
    frame += (sharp + residual * (1 - trust) - frame) * (np.clip(2 * smoothed(inside, 2) - 1, 0, 1) * inside)
