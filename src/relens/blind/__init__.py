"""Blind deconvolution: one picture, or several shaken ones."""

from .burst import BurstResult, deblur_burst
from .estimate import estimate_psf
from .single import BlindResult, blind_deconvolve

__all__ = ["BlindResult", "BurstResult", "blind_deconvolve", "deblur_burst", "estimate_psf"]
