"""Finding how frames lie on a reference, and warping them on to it. Every task aligns with this."""

from .aligner import Aligner, Alignment, Model, align
from .motion import Motion, valid_area, warp

__all__ = ["Aligner", "Alignment", "Model", "Motion", "align", "valid_area", "warp"]
