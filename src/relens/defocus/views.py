"""The detail that fusion loses: a frequency that the sharpest slice's blur wipes out survives in its neighbours."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core.alignment import Motion
from ..core.namespace import Array, Namespace
from ..core.operators import Gradient
from ..core.plan import Plan
from ..core.potentials import Absolute
from ..core.progress import Progress
from ..core.solvers.base import Inputs
from ..core.solvers.reaction_diffusion import GRID, REACH, denoised
from ..core.solvers.varying_blur import JointDeconvolution
from .aperture import kernel
from .depth import Sweep
from .filters import grey_of, local_range, smooth
from .fusion import fuse, squared_radius
from .slices import Slices

VIEWS = 3  # every third slice goes into the same view, so that the three nearest a depth stay apart
STEPS = 16
LEAST_GAP = 1.5  # pixels of blur between slices: with less, the nearest slice has all the detail
SHARP, RATIO = 0.5, 1.4  # pixels: the radius that blurs nothing; and the ratio between the radii that are modelled
WIDEST = (2.0, 10.0)  # pixels: the range of the largest of them
TOLERANCE = 2.0  # gaps between slices: a slice that is this much more blurred than the best counts a quarter
SMOOTHING, DENOISING = 0.075, 0.9  # in deviations of a slice's noise
LOUD = 25.0  # likewise: in stronger texture than this, the denoiser harms more than it helps
MODEL_ERROR = 0.2  # of the contrast: the residual that is still believed on an unbroken surface
JUMP = 0.3  # pixels: where the blur changes by this much nearby, half as much is believed
SOFT = 1.5  # pixels: the window of the local maps


class Views(NamedTuple):
    """Each slice's weight in its view; each view's blur as shares of the `psfs`, its trust and its blur's radius.

    `unbroken` falls from 1 to 0 towards an occluding edge, where one blur a pixel does not describe the slices.
    `wanted` falls to 0 where a slice is in focus.
    """

    weights: np.ndarray
    psfs: np.ndarray
    shares: np.ndarray
    trust: np.ndarray
    lever: np.ndarray
    unbroken: np.ndarray
    wanted: np.ndarray


def views_of(depth: np.ndarray, seen: np.ndarray, sweep: Sweep, progress: Progress) -> Views | None:
    """For a grid whose cells are pixels. `seen` is true where a slice has data. A fine sweep needs no views."""
    count, views = len(seen), min(len(seen), VIEWS)
    gap = sweep.blur * float(np.diff(sweep.stations).max())
    if gap < LEAST_GAP:
        return None
    widest = float(np.clip(1.6 * gap, *WIDEST))
    radii = [SHARP, *np.geomspace(1, widest, math.ceil(math.log(widest, RATIO)) + 1)]
    squares = np.stack([squared_radius(depth, sweep, 1, index) for index in range(count)])
    excess = squares - squares.min(axis=0)
    weights = (excess < widest**2) / np.square(1 + excess * (1 / (TOLERANCE * gap) ** 2))
    weights = smooth(weights / weights.sum(axis=0), 2.0) * seen
    trust = np.stack([weights[view::views].sum(axis=0) for view in range(views)])
    shares = np.zeros((len(radii), views, *depth.shape), np.float32)
    lever = np.zeros_like(trust)
    for index, _ in progress.each(range(count)):
        view, radius = index % views, np.sqrt(squares[index])
        weights[index] /= trust[view] + 1e-12
        place = np.interp(radius, radii, range(len(radii))).astype(np.float32)
        lever[view] += weights[index] * np.maximum(radius - SHARP, 0)
        for level, share in enumerate(shares[:, view]):
            share += weights[index] * smooth(np.maximum(1 - np.abs(place - level), 0), SOFT)
    kernels = [kernel(sweep.aperture, radius) for radius in radii[1:]]
    psfs = np.stack([np.pad(each, (len(kernels[-1]) - len(each)) // 2) for each in kernels])
    unbroken = 1 / (1 + np.square(smooth(local_range(depth, 9), SOFT) * (sweep.blur / JUMP)))
    wanted = smooth(np.minimum(squares.min(axis=0) / SHARP**2, 1), SOFT)
    return Views(
        weights, psfs, shares[1:].reshape(-1, *depth.shape), trust, smooth(lever, SOFT), unbroken[None], wanted[None]
    )


def viewed(
    slices: Slices, motions: Mapping[int, Motion], exposures: np.ndarray, weights: np.ndarray, progress: Progress
) -> np.ndarray:
    """Each view's brightness, from one more reading of the slices."""
    planes = []
    for view, share in progress.each(range(min(len(weights), VIEWS))):
        members = dict(list(motions.items())[view::VIEWS])
        blank = np.zeros((*slices.shape, slices.channels), np.float32)
        picture = fuse(slices, members, exposures[view::VIEWS], weights[view::VIEWS], blank, 1, "lanczos", share)
        planes.append(grey_of(picture))
    return np.stack(planes)


def plan_joint(
    views: Views, observed: np.ndarray, fused: np.ndarray, sigma: float, level: float, contrast: float, share: float
) -> Plan:
    """Takes a restored picture this `share` of the way to the brightness that explains all the `observed` views.

    Only brightness is solved for, from the `fused` planes onwards. Each channel follows it as far as its own detail
    does nearby, so that one channel's structures do not show in another.
    """
    channels = len(fused)
    noise = max(sigma / contrast, 1e-3)
    grey_noise = noise / math.sqrt(channels)

    def feed(xp: Namespace, tile: Array, **maps: Array) -> Inputs:
        weight = SMOOTHING * max(grey_noise, 0.01)
        settings = {"weight": weight, "knee": 0.0, "damping": grey_noise**2 + 1e-4}
        return {**maps, **settings, "psfs": views.psfs, "picture": (tile - level) * (1 / contrast)}

    def finish(xp: Namespace, result: Array, inputs: Inputs) -> Array:
        picture = inputs["picture"]
        detail = picture - smooth(picture, SOFT)
        grey = detail.mean(axis=0, keepdims=True)
        power = smooth(grey * grey, SOFT) + grey_noise**2
        following = (smooth(detail * grey, SOFT) + grey_noise**2) / power
        joint = picture + (result - picture.mean(axis=0)) * following * inputs["wanted"]
        joint += (denoised(xp, joint, np.float32(DENOISING * noise)) - joint) / (1 + power / (LOUD * noise) ** 2)
        return (picture + (joint - picture) * share) * contrast + level

    # A view is 0 where it has no slice, and the step down to there would pass for an edge.
    first = fused.mean(axis=0, keepdims=True)
    observed = np.where(views.trust > 1e-6, observed, first)
    maps = {"observed": (observed - level) / contrast, "first": (first - level) / contrast}
    maps |= {"shares": views.shares, "trust": views.trust, "lever": views.lever, "wanted": views.wanted}
    maps["outlier"] = np.hypot(views.unbroken * MODEL_ERROR, 2 * max(grey_noise, 0.01))
    halo = (max(REACH, views.psfs.shape[1] + 4),) * 2
    solver = JointDeconvolution(Absolute(), Gradient((1.0, 1.0)))
    return Plan(solver, feed, finish, STEPS, lambda _: halo, maps=maps, tile_samples=600_000, grid=GRID, fusable=0)
