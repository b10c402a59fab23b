"""The draft of `super_resolve`: the desktop's rounds of solving and refining, for a shift in each tile."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..catalog import TASKS
from ..core.engines.onnx_tensor import Tensor
from ..core.namespace import Array, Namespace
from ..core.operators import Canvas
from ..core.sampling import ShiftedFrames
from ..core.solvers.burst import BurstADMM, pixel_transfer
from ..superres.camera import LEAST_NOISE, Palette, energy_terms, lens_kernel
from ..superres.fusion import HUBER_KNEE, LOCAL_MISFIT
from ..superres.reconstruction import LAST_STEPS, ROUND_STEPS, ROUNDS
from ..superres.view import OVERSHOOT
from .burst_motion import BurstMotion, agreement, fading, softened
from .draft import Draft, check_device_options, middle, with_defaults
from .graph import DeviceGraph
from .stacks import placement_ports, registration, stack_planes

SOLVER = BurstADMM(ShiftedFrames())
TILE, HALO = 48, 4  # small, since a tile follows a frame's turn only to first order
CALIBRATION_SIDE = 384
SEARCHES = 2  # Lucas-Kanade steps against the reference alone, before anything is fused


def draft_super_resolve(like: Any, **given: Any) -> Draft:
    options = with_defaults("super_resolve", given)
    offered = {"motion": ("auto", "translation", "affine"), "blind": (False,), "region": (None,)}
    check_device_options(options, offered | {"prior": (None, "edges")})
    given |= {"prior": "edges"}
    planes = stack_planes(like, options["channel_axis"])
    stack = registration(planes, options["reference"], register=True, chained=False)
    # The lens's blur and the usual noise belong to the camera, so the desktop finds them once, in the sample.
    rows, columns = middle(planes.shape[2:], [CALIBRATION_SIDE] * 2)
    found = TASKS["super_resolve"].function(planes[:, :, rows, columns], **given | {"channel_axis": 1})
    palette = Palette.of(np.moveaxis(planes[stack["reference"]], 0, -1))
    scale = int(options["scale"])
    camera = _Camera(scale, max(scale, 2), found.blur, found.aperture, options["strength"], palette, stack["reference"])

    def trace(graph: DeviceGraph, frames: Tensor, steps: int) -> dict[str, Tensor]:
        sigma = graph.settings({"sigma": found.sigma})["sigma"]
        return {"picture": camera.fuse(graph.xp, frames, *placement_ports(graph, frames), sigma, steps)}

    halo = HALO + math.ceil(4 * (options["blur"] or 0))
    return Draft("super_resolve", planes, given, trace, LAST_STEPS, lambda _: (halo, halo), TILE, scale, stack=stack)


@dataclass(frozen=True)
class _Camera:
    scale: int
    fineness: int
    blur: float
    aperture: float
    strength: float
    palette: Palette
    reference: int

    def fuse(self, xp: Namespace, frames: Array, valid: Array, motion: Array, sigma: Array, steps: int) -> Array:
        palette, fineness, (count, channels, *tile) = self.palette, self.fineness, frames.shape
        reach = math.ceil(2 * max(self.blur, 0.5) * fineness)
        canvas = Canvas.around([side * fineness for side in tile], [2 * (2 * fineness + 3 + reach) + 1] * 2)
        noise = xp.maximum(sigma / palette.contrast, LEAST_NOISE)
        frames = _mixed(palette.basis / palette.contrast, frames - palette.level)
        down, across = (_enlarging(side, fineness) for side in tile)
        scene = canvas.extend(xp, down @ frames[self.reference] @ across.T)
        places = BurstMotion.of(xp, canvas, fineness, motion)
        for _ in range(SEARCHES):
            predicted, *slopes, _ = places.look(scene[:1])
            trust = valid * agreement(xp, frames[:, :1], predicted, noise) ** 0.25
            down, across = map(softened, slopes)
            places = places.corrected(softened(frames[:, :1] - predicted), down, across, trust, self.reference, 1.0)
        predicted, *_, turned = places.look(scene)
        trust = agreed = valid * agreement(xp, frames, predicted, noise)
        state = None
        for number in range(ROUNDS + 1):  # the first colour alone, until the last round
            used, last = (channels, True) if number == ROUNDS else (1, False)
            density = xp.maximum(xp.sum(trust) / math.prod(canvas.frame), 1e-3)
            inputs = energy_terms(noise, palette.slope, self.strength, fineness, density) | places.nodes()
            inputs |= {"frames": (frames - turned)[:, :used], "trust": trust, "guess": scene[:used]}
            inputs |= {"psf": lens_kernel(self.blur, fineness), "stiffness": palette.stiffness[:used]}
            problem, fresh = SOLVER.start(xp, inputs | {"area": pixel_transfer(canvas.shape, self.aperture * fineness)})
            state = fresh if state is None else _resumed(xp, fresh, state)
            for _ in range(steps if last else math.ceil(steps * ROUND_STEPS / LAST_STEPS)):
                state = SOLVER.step(xp, problem, state)
            scene = xp.concatenate([SOLVER.result(xp, problem, state), scene[used:]], 0)
            if not last:
                spline = xp.from_spectrum(problem.transfer[0] * xp.spectrum(scene[:1], 2), canvas.shape)
                predicted, down, across, turning = places.look(spline)
                residual, turned = frames[:, :1] - predicted, xp.concatenate([turning, turned[:, 1:]], 1)
                places = places.corrected(residual, down, across, trust, self.reference, OVERSHOOT)
                excess = residual * residual / (noise * noise + (down * down + across * across) * 0.03**2)
                others = (np.arange(count) != self.reference).reshape(-1, 1, 1, 1)
                fit = HUBER_KNEE / xp.sqrt(xp.maximum(excess, HUBER_KNEE**2))
                trust = agreed * fit * fading(xp, softened(excess) * (others / LOCAL_MISFIT))
        picture = _mixed(palette.basis.T * palette.contrast, canvas(xp, scene)) + palette.level
        return picture if self.scale > 1 else xp.mean(picture.reshape(channels, tile[0], 2, tile[1], 2), axis=(2, 4))


def _mixed(matrix: np.ndarray, planes: Array) -> Array:
    return (matrix @ planes.reshape(*planes.shape[:-2], -1)).reshape(planes.shape)


def _enlarging(side: int, scale: int) -> np.ndarray:
    """The matrix of cubic interpolation."""
    return cv2.resize(np.eye(side, dtype=np.float32), (side, side * scale), interpolation=cv2.INTER_CUBIC)


def _resumed(xp: Namespace, fresh: Any, earlier: Any) -> Any:
    """A state whose first channels carry on from an earlier one."""
    if not isinstance(fresh, tuple):
        return xp.concatenate([earlier, fresh[..., earlier.shape[-3] :, :, :]], fresh.ndim - 3)
    parts = [_resumed(xp, *pair) for pair in zip(fresh, earlier, strict=True)]
    return getattr(fresh, "_make", tuple)(parts)
