"""Removing noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.engines import EngineName, check_engine
from ..core.noise import NoiseModel
from ..core.planes import from_planes, to_planes
from ..core.progress import Progress, Report
from .choices import FidelityName, PriorName, SolverName
from .denoise_plan import plan_denoise


def denoise(
    image: Any,
    *,
    strength: float = 1.0,
    prior: PriorName | None = None,
    fidelity: FidelityName = "l2",
    solver: SolverName | None = None,
    weight: float | None = None,
    sigma: float | NoiseModel | None = None,
    iterations: int | None = None,
    order: int = 1,
    knee: float | None = None,
    smoothness: Any = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    engine: EngineName = "auto",
    progress: Report | None = None,
) -> np.ndarray:
    """Remove noise from a picture or a volume.

    Parameters
    ----------
    image
        A picture with any number of axes.
    strength
        Multiplies the automatic weight: more is smoother, less keeps more detail and more noise.
    prior
        What a clean picture is like. "learned" knows photographs, and is the best for them. "tv" keeps edges sharp;
        "huber", "l1-l2", "green" and "tgv" also keep gentle slopes smooth. "tikhonov" and "sobolev" smooth everything
        alike. The others keep the full height of edges, and "l0" makes all between them flat.
    fidelity
        What the noise is like. "l2" is for ordinary noise, "l1" and "cauchy" for stray pixels, and "poisson" for
        photon counts.
    solver
        The algorithm. Left out, it is the best that suits the prior and the fidelity. Named alone, it picks a prior.
    weight
        The prior's weight λ in the energy, in the picture's units. Left out, it follows from the noise.
    sigma
        The noise's standard deviation in the picture's units, or a noise model. Left out, it is estimated.
    iterations
        The number of steps. Left out, the solver runs until the picture has settled.
    order
        The derivative that the prior acts on: 1 favours flat areas, 2 planes, and 0 the picture's mean.
    knee
        The slope, in the picture's units per pixel, at which a prior that has a knee starts to keep edges. Left out,
        it follows from the noise.
    smoothness
        A map that multiplies the weight at each pixel: 0 leaves a place unsmoothed.
    channel_axis
        The axis that holds colour channels, if there is one.
    spacing
        The pixel size along each spatial axis.
    engine
        What runs the steps. "auto" takes JAX, if it is installed, when the job repays the compilation.
    progress
        Is called with the fraction done, and may raise `Cancelled`.

    Returns
    -------
    The float32 picture, in the input's units.

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(100, 10, (64, 64))
    >>> bool(denoise(noisy).std() < 3)
    True
    """
    check_engine(engine)
    planes = to_planes(image, channel_axis)
    plan = plan_denoise(
        planes,
        strength=strength,
        prior=prior,
        fidelity=fidelity,
        solver=solver,
        weight=weight,
        sigma=sigma,
        iterations=iterations,
        order=order,
        knee=knee,
        smoothness=smoothness,
        spacing=spacing,
    )
    return from_planes(plan.run(planes, engine, Progress.of(progress)), channel_axis)
