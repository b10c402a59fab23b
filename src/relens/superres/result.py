"""What `super_resolve` returns."""

from dataclasses import dataclass

import numpy as np

from ..core.alignment import Motion

LEAST_VARIETY = 0.1


@dataclass(frozen=True)
class SuperResolution:
    """
    Attributes
    ----------
    image
        The float32 picture, in the frames' units and the reference's geometry.
    motion
        For each frame, the `Motion` that says where it sees each point of the reference.
    weights
        For each frame, the share of it that was used, from 0 to 1. Repeats and frames that did not align have 0.
    support
        For each pixel of the reference, how many frames' worth of samples the picture has there.
    model
        The kind of motion that was fitted.
    variety
        How evenly the frames sample the inside of a pixel: 0 if they all fall on the same spot, and 1 at best.
    sigma
        The noise's deviation in one frame, with whatever else the model does not explain.
    blur
        The deviation of the lens's blur, in the frames' pixels.
    aperture
        The share of a pixel's side that gathers light: under 1 for frames that were shrunk by skipping pixels.
    psfs
        Each frame's kernel on the fine grid. None without `blind`, or if the frames are too sharp to have any.
    """

    image: np.ndarray
    motion: tuple[Motion, ...]
    weights: np.ndarray
    support: np.ndarray
    model: str
    variety: float
    sigma: float
    blur: float
    aperture: float
    psfs: np.ndarray | None = None

    @property
    def offsets(self) -> np.ndarray:
        """The rows and columns by which each frame has moved at its centre."""
        return np.array([motion.offset for motion in self.motion])

    @property
    def advice(self) -> str:
        """Why the picture cannot hold more detail than the reference does, or nothing if it can."""
        if np.count_nonzero(self.weights > 0.05) < 2:
            return "No sub-pixel variety: the other frames repeat the reference or do not match it, and were not used."
        if self.variety >= LEAST_VARIETY:
            return ""
        return (
            "No sub-pixel variety: the frames lie whole pixels apart, so they lower the noise but add no detail. "
            "Hold the camera in the hand, or move it between frames."
        )
