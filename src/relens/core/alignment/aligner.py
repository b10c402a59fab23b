"""Coarse-to-fine alignment of frames to one reference."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from .. import checks
from .ecc import DIRECTIONS, Template
from .flow import dense_flow
from .motion import Motion, valid_area, warp
from .starts import correlation_peaks, detail, matched_features

Model = Literal["translation", "similarity", "affine", "homography", "flow"]

# Sizes of pyramid levels, in pixels.
COARSEST = 6_000
JUDGED = 25_000
FEATURES = 400_000
LEAST_QUALITY = 0.35
SURE_QUALITY = 0.7  # below this, other starts are tried


@dataclass(frozen=True)
class Alignment:
    """How one frame lies on the reference.

    Attributes
    ----------
    motion
        From the reference's points to the frame's. If the alignment failed, it is the guess, or no motion.
    quality
        The correlation of the two pictures' coarse detail where they overlap: near 1 for a match, near 0 for none.
    ok
        Whether a match was found.
    gain, bias
        The change of exposure: frame ≈ gain·reference + bias.
    """

    motion: Motion
    quality: float
    ok: bool
    gain: float = 1.0
    bias: float = 0.0


class Aligner:
    """Prepares a reference once, and is then called with each frame, from any thread.

    Parameters
    ----------
    reference
        A (row, column) or (row, column, channel) picture of any real type.
    model
        The kind of motion. "flow" is a homography with a dense, non-rigid remainder.
    mask
        True for the reference's pixels that may be used.
    smoothing
        The deviation, in pixels, of a blur applied to both pictures. Raise it for frames of unequal sharpness.
    max_pixels
        Pictures are shrunk by a whole factor to no more than this. Less is faster, and less exact.
    points
        About how many pixels each level's steps use. Less is faster, and less exact.
    """

    def __init__(
        self,
        reference: np.ndarray,
        model: Model = "affine",
        *,
        mask: np.ndarray | None = None,
        smoothing: float = 0.8,
        max_pixels: int = 1_000_000,
        points: int = 20_000,
    ) -> None:
        checks.choice("model", model, get_args(Model))
        self.model, self.smoothing = model, smoothing
        self.shape = height, width = reference.shape[0], reference.shape[1]
        self._shrink = max(1, min(math.ceil(math.sqrt(height * width / max_pixels)), min(self.shape) // 16))
        self._levels, self._mean, self._deviation = self._pyramid(reference)
        self._masks: list[np.ndarray | None] = [None] * len(self._levels)
        if mask is not None:
            cover = self._shrunk(np.asarray(mask, bool).astype(np.float32))
            self._masks = [level > 0.9 for level in self._reduced(cover)]
        self._templates = [
            Template(image, usable, points if index == 0 else min(points, 4000))
            for index, (image, usable) in enumerate(zip(self._levels, self._masks, strict=True))
            if min(self.shape) > 4
        ]

    def __call__(self, frame: np.ndarray, guess: Motion | None = None) -> Alignment:
        """Align a frame of the reference's size, starting from `guess` if there is one."""
        if frame.shape[:2] != self.shape:
            raise ValueError(f"frame has {frame.shape[:2]} pixels, and the reference {self.shape}; crop them alike")
        guess = guess or Motion(self.shape)
        if not self._templates:
            return Alignment(guess, 0.0, False)
        levels, mean, deviation = self._pyramid(frame)
        judged = self._level_under(JUDGED)
        quality, matrix = self._search(levels, guess.matrix, judged)
        for level in reversed(range(judged) if quality >= LEAST_QUALITY / 2 else ()):
            matrix = self._fit(levels, matrix, level)[0]
        motion = Motion(self.shape, matrix)
        if self.model == "flow":
            motion = self._with_flow(levels[0], motion if quality >= LEAST_QUALITY / 2 else guess)
        quality, gain, bias = self._judge(levels, motion, judged)
        # A flow can bend unrelated pictures into some likeness.
        if quality < (LEAST_QUALITY if motion.flow is None else 0.6):
            return Alignment(guess, quality, False)
        gain *= deviation / self._deviation
        return Alignment(motion, quality, True, gain, mean + bias * deviation - gain * self._mean)

    def _search(self, levels: list[np.ndarray], guess: np.ndarray, judged: int) -> tuple[float, np.ndarray]:
        """The quality and matrix, at the judged level, of the best start. Dearer starts are tried only if needed."""
        top = len(levels) - 1

        def descend(matrix: np.ndarray) -> tuple[float, np.ndarray]:
            matrix = self._fit(levels, matrix, top, "translation")[0]
            for level in range(top, judged - 1, -1):
                matrix = self._fit(levels, matrix, level)[0]
            return self._judge(levels, Motion(self.shape, matrix), judged)[0], matrix

        best = descend(guess)
        if best[0] > 0.9:
            return best
        starts = [self._from_level(peak, top) for peak in correlation_peaks(self._levels[top], levels[top])]
        for start in starts[: 1 if best[0] > SURE_QUALITY else None]:
            if np.abs(start - best[1])[:2, 2].max() > self._shrink * 2**top:
                other = descend(start)
                best = other if other[0] > best[0] + 0.02 else best  # a repeating pattern keeps the nearest match
        if best[0] < SURE_QUALITY and self.model != "translation":
            level = self._level_under(FEATURES)
            if (matched := matched_features(self._levels[level], levels[level])) is not None:
                best = max(best, descend(self._from_level(matched, level)), key=lambda found: found[0])
        return best

    def _fit(
        self, levels: list[np.ndarray], matrix: np.ndarray, level: int, model: str | None = None
    ) -> tuple[np.ndarray, float]:
        model = model or (self.model if self.model in DIRECTIONS else "homography")
        if model == "homography" and 0 < level == len(levels) - 1:
            model = "affine"
        tolerance = 0.004 if level == 0 else 0.05
        fitted, misfit = self._templates[level].fit(levels[level], self._to_level(matrix, level), model, tolerance)
        return self._from_level(fitted, level), misfit

    def _with_flow(self, frame: np.ndarray, rigid: Motion) -> Motion:
        reference = self._levels[0]
        motion = Motion(reference.shape, self._to_level(rigid.matrix, 0))
        moved, seen = warp(frame, motion), valid_area(motion)
        if seen.any() and (deviation := moved[seen].std()) > 0:
            moved = (moved - moved[seen].mean()) * (reference[seen].std() / deviation) + reference[seen].mean()
        flow = dense_flow(reference, np.where(seen, moved, reference))
        return Motion(self.shape, rigid.matrix, flow * self._shrink)

    def _judge(self, levels: list[np.ndarray], motion: Motion, level: int) -> tuple[float, float, float]:
        """The quality, and the gain and bias between the two standardised pictures."""
        reference, mask = self._levels[level], self._masks[level]
        flow = motion.flow
        if flow is not None:
            flow = cv2.resize(flow, reference.shape[::-1], interpolation=cv2.INTER_AREA) / (self._shrink * 2**level)
        small = Motion(reference.shape, self._to_level(motion.matrix, level), flow)
        seen = valid_area(small, 1) if mask is None else valid_area(small, 1) & mask
        stretch = np.linalg.svd(small.matrix[:2, :2], compute_uv=False)
        if seen.sum() < max(16, 0.15 * (seen.size if mask is None else mask.sum())) or stretch[0] > 2 * stretch[1]:
            return 0.0, 1.0, 0.0
        moved = warp(levels[level], small, "linear")
        here, there = detail(reference)[seen], detail(moved)[seen]
        quality = float(here @ there) / math.sqrt(float(here @ here) * float(there @ there) + 1e-12)
        return quality, *_exposure(*(cv2.blur(image, (5, 5))[seen][::3] for image in (reference, moved)))

    def _pyramid(self, image: np.ndarray) -> tuple[list[np.ndarray], float, float]:
        """Grey levels, finest first, with a mean of 0 and a deviation of 1, and the mean and deviation they had."""
        grey = self._shrunk(image)
        if grey.ndim == 3:
            channels = grey.shape[2]
            grey = cv2.transform(grey, np.full((1, 3), 1 / 3)) if channels == 3 else grey.mean(2)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
        deviation = deviation or 1.0
        return self._reduced((grey - mean) * (1 / deviation)), mean, deviation

    def _shrunk(self, image: np.ndarray) -> np.ndarray:
        height, width = (side // self._shrink for side in self.shape)
        image = np.asarray(image[: height * self._shrink, : width * self._shrink])
        if self._shrink == 1 or image.dtype not in (np.uint8, np.uint16):
            image = np.ascontiguousarray(image, np.float32)
        if self._shrink > 1:
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32, copy=False)
        return image

    def _reduced(self, image: np.ndarray) -> list[np.ndarray]:
        blur = self.smoothing / self._shrink
        levels = [cv2.GaussianBlur(image, (0, 0), blur) if blur > 0.3 else image]
        while levels[-1].size > COARSEST and min(levels[-1].shape) >= 32:
            levels.append(cv2.pyrDown(levels[-1]))
        return levels

    def _level_under(self, pixels: int) -> int:
        return min(sum(level.size > pixels for level in self._levels), len(self._levels) - 1)

    def _placing(self, level: int) -> np.ndarray:
        """From a level's points to the reference's."""
        size, start = self._shrink * 2**level, (self._shrink - 1) / 2
        return np.array([[size, 0, start], [0, size, start], [0, 0, 1]])

    def _to_level(self, matrix: np.ndarray, level: int) -> np.ndarray:
        return np.linalg.inv(self._placing(level)) @ matrix @ self._placing(level)

    def _from_level(self, matrix: np.ndarray, level: int) -> np.ndarray:
        matrix = self._placing(level) @ matrix @ np.linalg.inv(self._placing(level))
        return matrix / matrix[2, 2]


def align(reference: np.ndarray, frame: np.ndarray, model: Model = "affine", guess: Motion | None = None) -> Alignment:
    """One pair, with an `Aligner`'s defaults."""
    return Aligner(reference, model)(frame, guess)


def _exposure(reference: np.ndarray, frame: np.ndarray) -> tuple[float, float]:
    """The gain and bias that most pixels agree on. Matching deviations, unlike regression, is not biased by noise."""
    gain, bias, weights = 1.0, 0.0, np.ones_like(reference)
    for _ in range(6):
        weights /= weights.sum()
        here, there = float(weights @ reference), float(weights @ frame)
        gain = math.sqrt((weights @ (frame - there) ** 2 + 1e-12) / (weights @ (reference - here) ** 2 + 1e-12))
        bias = there - gain * here
        squares = (frame - gain * reference - bias) ** 2
        weights = 1 / (1 + squares / (6 * np.partition(squares, len(squares) // 2)[len(squares) // 2] + 1e-10)) ** 2
    return gain, bias
