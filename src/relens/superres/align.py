"""Aligning a burst, without fusing it."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from ..core import checks
from ..core.alignment import Motion, valid_area, warp
from ..core.bursts import as_given, checked_frames, reference_index
from ..core.parallel import parallel_map
from ..core.progress import Progress, Report
from .registration import MotionName, register


@dataclass(frozen=True)
class AlignedBurst:
    """
    Attributes
    ----------
    frames
        The float32 frames, in the reference's geometry. One that did not align is left where it was.
    motion
        For each frame, the `Motion` that says where it saw each point of the reference.
    quality
        How well each frame then matches the reference: near 1 for a match, and near 0 for none.
    aligned
        Whether a match was found for each frame.
    valid
        The pixels that every aligned frame saw.
    model
        The kind of motion that was fitted.
    """

    frames: np.ndarray
    motion: tuple[Motion, ...]
    quality: np.ndarray
    aligned: np.ndarray
    valid: np.ndarray
    model: str

    @property
    def offsets(self) -> np.ndarray:
        """The rows and columns by which each frame had moved at its centre."""
        return np.array([motion.offset for motion in self.motion])

    @property
    def advice(self) -> str:
        """Which frames did not align, or nothing if all did."""
        failed = ", ".join(map(str, np.flatnonzero(~self.aligned)))
        return failed and f"These frames do not match the reference, and were left where they were: {failed}."


def align_burst(
    frames: Any,
    *,
    reference: int = 0,
    motion: MotionName = "auto",
    match_exposure: bool = False,
    channel_axis: int | None = None,
    progress: Report | None = None,
) -> AlignedBurst:
    """Lay every frame of a burst on one of them, to a fraction of a pixel.

    Parameters
    ----------
    frames
        Two or more frames of one scene and size: a stack with its frame axis first, or a list.
    reference
        The frame that stays where it is.
    motion
        How the frames have moved. "flow" follows depth, moving things and turbulence; "auto" takes it if it fits
        clearly better than a rigid motion.
    match_exposure
        Also give every frame the reference's brightness and contrast.
    channel_axis
        The axis of the stack that holds colour channels, if there is one.
    progress
        Is called with the fraction done, and may raise `Cancelled`.
    """
    checks.choice("motion", motion, get_args(MotionName))
    pictures, whole = checked_frames(frames, channel_axis), Progress.of(progress)
    reference = reference_index(reference, len(pictures))
    checks.fits_in_memory("the aligned burst", 4 * len(pictures) * pictures[0].size, "pass fewer frames")
    model, found = register(pictures, reference, motion, whole.part(0, 0.5))
    moved = np.empty((len(pictures), *as_given(pictures[0], channel_axis).shape), np.float32)
    valid = np.ones(pictures[0].shape[:2], bool)

    def lay(index: int, share: Progress) -> None:
        alignment, picture = found[index], pictures[index]
        if alignment.ok and index != reference:
            picture = warp(picture, alignment.motion, "lanczos")
            picture = (picture - alignment.bias) / alignment.gain if match_exposure else picture
        moved[index] = as_given(picture, channel_axis)

    parallel_map(lay, range(len(pictures)), whole.part(0.5, 0.9))
    for alignment, _ in whole.part(0.9, 1).each(found):
        valid &= valid_area(alignment.motion)
    quality, aligned = np.array([each.quality for each in found]), np.array([each.ok for each in found])
    return AlignedBurst(moved, tuple(each.motion for each in found), quality, aligned, valid, model)
