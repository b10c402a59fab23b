"""More detail than any one frame holds, from a burst or a video."""

from .align import AlignedBurst, align_burst
from .resolve import super_resolve
from .result import SuperResolution
from .video import super_resolve_frames
from .video_file import super_resolve_video

__all__ = [
    "AlignedBurst",
    "SuperResolution",
    "align_burst",
    "super_resolve",
    "super_resolve_frames",
    "super_resolve_video",
]
