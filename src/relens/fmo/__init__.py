"""Fast moving objects: find them, track them, and show them sharp."""

from .deblatting import Deblatted, deblat
from .files import save_slow_motion
from .slow_motion import SlowMotion, temporal_super_resolve
from .table import track_table
from .tracking import track_fmos
from .tracks import Track, Tracks

__all__ = [
    "Deblatted",
    "SlowMotion",
    "Track",
    "Tracks",
    "deblat",
    "save_slow_motion",
    "temporal_super_resolve",
    "track_fmos",
    "track_table",
]
