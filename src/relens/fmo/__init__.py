"""Fast moving objects: find them, track them, and show them sharp."""

from .deblatting import Deblatted, deblat
from .slow_motion import SlowMotion, temporal_super_resolve
from .tracking import track_fmos
from .tracks import Track, Tracks

__all__ = ["Deblatted", "SlowMotion", "Track", "Tracks", "deblat", "temporal_super_resolve", "track_fmos"]
