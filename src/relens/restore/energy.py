"""The energy that `denoise` and `deconvolve` minimise, and the automatic choice of its weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import checks
from ..core.fidelities import Fidelity, Poisson
from ..core.namespace import Array, Namespace
from ..core.noise import NoiseModel, noise_model
from ..core.operators import Gradient
from ..core.planes import level_and_contrast
from ..core.potentials import Potential
from ..core.solvers.base import Inputs
from .choices import FIDELITIES, POTENTIALS

# All as shares of the picture's contrast.
TYPICAL_SLOPE = 0.3
LEAST_NOISE = 1e-4
PSF_ERROR = 0.025  # no real PSF is exact, and what it gets wrong acts as this much noise
OUTLIER_NOISE = 0.4  # a robust fidelity is weighed as if against this much noise, or outliers would stay


@dataclass(frozen=True)
class Energy:
    """Σ D(Ku, f) + weight·Σφ(|∇u|) for one picture.

    Solvers see the picture as (f − offset) / contrast, so that their constants suit data in any units.
    """

    prior_name: str
    fidelity_name: str
    gradient: Gradient
    psf: np.ndarray | None
    weight: float | None
    strength: float
    noise: NoiseModel
    channels: int
    level: float
    contrast: float

    @staticmethod
    def of(
        planes: Any,
        psf: np.ndarray | None,
        *,
        prior: str,
        fidelity: str,
        weight: float | None,
        strength: float,
        sigma: float | NoiseModel | None,
        spacing: float | Sequence[float] | None,
    ) -> "Energy":
        checks.choice("fidelity", fidelity, FIDELITIES)
        checks.positive("weight", weight, or_zero=True)
        checks.positive("strength", strength, or_zero=True)
        gradient = Gradient(checks.relative_spacing(spacing, planes.ndim - 1))
        level, contrast = level_and_contrast(planes)
        if fidelity == "poisson" and level < 0:
            raise ValueError(f"image has a mean of {level:.3g}; a Poisson model needs counts, which are 0 or more")
        if sigma is None and weight is not None and prior in ("tv", "tikhonov") and fidelity in ("l2", "poisson"):
            sigma = PSF_ERROR * contrast  # this energy does not depend on the noise, so spare the estimate
        noise = noise_model(sigma, planes)
        if psf is not None and sigma is None and noise.sigma < PSF_ERROR * contrast:
            noise = NoiseModel(PSF_ERROR * contrast)
        return Energy(prior, fidelity, gradient, psf, weight, strength, noise, len(planes), level, contrast)

    @property
    def prior(self) -> Potential:
        return POTENTIALS[self.prior_name]

    @property
    def fidelity(self) -> Fidelity:
        return FIDELITIES[self.fidelity_name]

    @property
    def counts_photons(self) -> bool:
        return isinstance(self.fidelity, Poisson)

    @property
    def offset(self) -> float:
        return 0.0 if self.counts_photons else self.level

    @property
    def settings(self) -> dict[str, Any]:
        """What may change from frame to frame on the device."""
        return {"sigma": self.noise.sigma}

    def feed(self, xp: Namespace, tile: Array, *, sigma: Array, **given: Array) -> dict[str, Array]:
        """The inputs that all solvers share. `given` may hold a `psf` for this tile, and its pixels' `trust`."""
        observed = (tile - self.offset) * (1 / self.contrast)
        inputs = {"observed": xp.maximum(observed, 0.0) if self.counts_photons else observed}
        if self.psf is not None:
            inputs["psf"] = self.psf
        inputs |= given
        return inputs | self.terms(xp, sigma, inputs.get("psf"))

    def finish(self, xp: Namespace, result: Array, inputs: Inputs) -> Array:
        return (xp.maximum(result, 0.0) if self.counts_photons else result) * self.contrast + self.offset

    def terms(self, xp: Namespace, sigma: Array, psf: Array | None) -> dict[str, Array]:
        """The weight and the knees, with the typical curvatures of the two terms, from which solvers take steps.

        Under least squares, the best weight for total variation follows σ^1.5, times the share of the noise that
        Kᵀ lets through. Other priors get the weight that pulls as hard on a typical slope.
        """
        noise = xp.maximum(sigma / self.contrast, LEAST_NOISE)
        passed = 1.0 if psf is None else xp.sum(psf * psf) / psf.shape[0]
        opposed = xp.maximum(noise, OUTLIER_NOISE * passed) if self.fidelity_name in ("l1", "cauchy") else noise
        stiffness = {
            "l2": 1.0,
            "l1": 1 / opposed,
            "cauchy": xp.maximum(noise, PSF_ERROR) / xp.maximum(opposed, PSF_ERROR),
            "poisson": self.contrast / max(self.level, 0.1 * self.contrast),
        }[self.fidelity_name]
        colours = math.sqrt(self.channels)
        knee = self.knee(noise) * colours
        slope = TYPICAL_SLOPE * colours
        diffusivity = self.prior.diffusivity(xp, slope * slope, knee)
        if self.weight is None:
            dimensions = math.sqrt(8 / self.gradient.squared_bound)
            pull = opposed**1.5 * 2 * (passed / (1 + 2 * passed)) ** 0.5 * (colours * dimensions * self.strength)
            weight = pull * stiffness / (slope * diffusivity)
        else:
            weight = self.weight * self.contrast ** (self.prior.degree - self.fidelity.degree)
        return {
            "noise": noise,
            "weight": weight,
            "knee": knee,
            "data_knee": 2 * xp.maximum(noise, PSF_ERROR),
            "data_stiffness": stiffness,
            "prior_stiffness": xp.maximum(weight * diffusivity, 1e-7 * stiffness),
        }

    def knee(self, noise: Array) -> Array:
        """The slope at which the prior stops smoothing and starts to keep edges."""
        return 0.15 * noise
