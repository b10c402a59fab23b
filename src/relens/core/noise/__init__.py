"""The noise model, and its estimate from a picture. Every task takes its noise from here."""

from .estimate import estimate_noise, noise_model
from .model import Curve, NoiseModel
from .stabiliser import Stabiliser

__all__ = ["Curve", "NoiseModel", "Stabiliser", "estimate_noise", "noise_model"]
