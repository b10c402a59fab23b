"""Blind deconvolution: one picture, or several shaken ones."""

from .estimate import estimate_psf
from .single import BlindResult, blind_deconvolve

__all__ = ["BlindResult", "blind_deconvolve", "estimate_psf"]
