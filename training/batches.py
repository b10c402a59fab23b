"""Training examples: patches of the scenes under the kinds of noise that cameras and microscopes make."""

from typing import NamedTuple

import cv2
import numpy as np
from scenes import SIDE, Scenes
from scipy import fft

from relens.core.solvers.reaction_diffusion import noise_code

PATCH = 64
KINDS = {"photograph": 0.42, "dead_leaves": 0.35, "fabric": 0.1, "cells": 0.1, "text": 0.03}
PICTURES = 1600
COLOUR_SHARE = 0.1
CORRELATED_SHARE = 0.22
DRAWN_SHARE = 0.04

_FREQUENCIES = np.meshgrid(fft.fftfreq(PATCH), fft.fftfreq(PATCH), indexing="ij", sparse=True)
_BLOCK_RESPONSE = np.abs(fft.fft(fft.dct(np.eye(8), axis=0, norm="ortho"), PATCH)) ** 2 / PATCH


class Example(NamedTuple):
    """In units of the noise. `weight` evens out the errors, so that a decibel counts about the same everywhere."""

    observed: np.ndarray
    guide: np.ndarray
    code: np.ndarray
    clean: np.ndarray
    weight: float


def draw_pictures(rng: np.random.Generator) -> dict[str, np.ndarray]:
    scenes = Scenes(rng)
    return {
        kind: np.array([getattr(scenes, kind)().astype(np.float16) for _ in range(round(share * PICTURES))])
        for kind, share in KINDS.items()
    }


def draw_batch(rng: np.random.Generator, pictures: dict[str, np.ndarray], size: int) -> Example:
    examples = [_example(rng, pictures) for _ in range(size)]
    return Example(*(np.array(column, np.float32) for column in zip(*examples, strict=True)))


def _example(rng: np.random.Generator, pictures: dict[str, np.ndarray]) -> Example:
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    row, column = rng.integers(SIDE - PATCH + 1, size=2)
    patch = pictures[kind][rng.integers(len(pictures[kind])), row : row + PATCH, column : column + PATCH]
    patch = np.rot90(patch.astype(np.float32), rng.integers(4))[:: rng.choice((1, -1))]
    grey, guide = patch @ rng.dirichlet((3, 3, 3)), np.zeros((PATCH, PATCH))
    if rng.random() < (0.55 if kind == "cells" else 0.02):
        return _photon_counts(rng, grey)
    if rng.random() < DRAWN_SHARE:
        kind, grey = "cells", _drawn(rng, grey)
    correlated = rng.random() < CORRELATED_SHARE
    sigma = _between(rng, 9, 60) if rng.random() < (0.4 if correlated else 0.85) else _between(rng, 1.5, 12)
    if kind != "cells" and rng.random() < COLOUR_SHARE * (2 if correlated else 0.8) and np.ptp(patch, axis=2).max() > 2:
        tint = rng.normal(size=3)
        tint -= tint.mean()
        grey = patch @ tint / np.linalg.norm(tint) + rng.normal(0, 0.15) * grey
        guide = patch.sum(2) / (3**0.5 * sigma * _between(rng, 0.8, 2)) + _noise(rng, correlated)[0]
    noise, spectrum = _noise(rng, correlated)
    clean = (grey - grey.mean()) / sigma * (rng.choice((1, -1)) if rng.random() < 0.2 else 1)
    if correlated:  # the level varies, and the spectrum is an estimate
        spectrum = spectrum * np.exp(rng.normal(0, 0.15, (8, 8)))
        noise = noise * np.exp(rng.uniform(0, 0.3) * cv2.resize(rng.normal(size=(4, 4)), noise.shape))
        spectrum[0, 0] *= _between(rng, 0.7, 1.4)
    weight = (sigma / 25) ** 0.8 / max(spectrum[:2, :2].mean(), 1) ** 0.4
    return Example(clean + noise, guide, noise_code(spectrum), clean, weight)


def _drawn(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    """What no lens has softened: a few flat tones with stepped edges, or lone pixels."""
    if rng.random() < 0.2:
        return (rng.random(grey.shape) < _between(rng, 0.001, 0.01)) * rng.uniform(60, 255, grey.shape)
    smooth, tones = cv2.GaussianBlur(grey, None, _between(rng, 0.5, 5)), rng.integers(2, 5)
    return rng.uniform(0, 255, tones)[np.digitize(smooth, np.quantile(smooth, np.sort(rng.random(tones - 1))))]


def _noise(rng: np.random.Generator, correlated: bool) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian noise of variance 1, and the variances of its 8×8 cosine coefficients."""
    white = rng.standard_normal((PATCH, PATCH), np.float32)
    if not correlated:
        return white, np.ones((8, 8))
    stretch = _between(rng, 0.85, 1.2) if rng.random() < 0.75 else _between(rng, 0.1, 10)
    radius = np.hypot(_FREQUENCIES[0] * stretch**0.5, _FREQUENCIES[1] / stretch**0.5)
    power = 1 / (1 + (radius / _between(rng, 0.03, 0.5)) ** rng.uniform(1.5, 4))
    if rng.random() < 0.5:  # compression cuts the finest detail off
        power /= 1 + (radius / rng.uniform(0.12, 0.45)) ** 10
    power += power.mean() * _between(rng, 0.003, 0.1) if rng.random() < 0.6 else power.mean() * _between(rng, 0.3, 8)
    power /= power.mean()
    noise = fft.irfft2(fft.rfft2(white) * np.sqrt(power[:, : PATCH // 2 + 1]))
    return noise, _BLOCK_RESPONSE @ power @ _BLOCK_RESPONSE.T


def _photon_counts(rng: np.random.Generator, grey: np.ndarray) -> Example:
    """Stabilised counts, down to less than one a pixel. The truth is their expectation."""
    spread = rng.uniform(0.05, 0.8) if rng.random() < 0.5 else 1e-4  # of a photomultiplier's pulse heights
    leak = rng.uniform(0, 0.25) if rng.random() < 0.5 else 0.0  # from one pixel of a scanned line into the next
    read, axis = _between(rng, 0.03, 0.8), int(rng.integers(2))

    def smeared(values: np.ndarray, along: int) -> np.ndarray:
        """Scaled so that the variance equals the mean."""
        return (values + leak * np.roll(values, 1, along)) * ((1 + leak) / (1 + leak**2) / (1 + spread))

    def stabilised(counts: np.ndarray) -> np.ndarray:
        return 2 * np.sqrt(np.maximum(counts + 3 / 8 + read**2, 0))

    def capture(rate: np.ndarray, along: int) -> np.ndarray:
        pulses = rng.gamma(rng.poisson(rate) / spread, spread)
        return stabilised(smeared(pulses, along) + rng.normal(0, read, rate.shape))

    rate = np.maximum(grey, 0) * _between(rng, 0.015, 0.6) + _between(rng, 0.02, 3)
    # E[z]² = E[z²] − Var z, and the variance depends on the rate alone.
    rates = np.geomspace(0.02, 8, 8)
    variance = np.interp(rate, rates, capture(np.repeat(rates[:, None], 500, 1), 1).var(1))
    clean = np.sqrt(stabilised(smeared(rate, axis)) ** 2 - variance)
    profile = _BLOCK_RESPONSE @ (1 + 2 * leak / (1 + leak**2) * np.cos(2 * np.pi * fft.fftfreq(PATCH)))
    spectrum = np.ones((8, 8)) * np.expand_dims(profile, 1 - axis)
    darkest = min(clean.min(), _between(rng, 1.3, 10))  # the picture's darkest part may lie outside this patch
    scale, code = _between(rng, 0.92, 1.15), noise_code(spectrum, 2 / darkest)  # the gain is an estimate
    return Example(scale * capture(rate, axis), np.zeros_like(grey), code, scale * clean, 1.2)


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
