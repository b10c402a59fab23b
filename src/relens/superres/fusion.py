"""Fusing one tile: the picture, the motions and the weights are estimated in turn."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..core.alignment import Model
from ..core.alignment.motion import sample
from ..core.engines import NUMPY, Engine
from ..core.operators import Canvas
from ..core.progress import Progress
from ..core.sampling import LINKS, Scatter, ScatteredFrames, sample_spline
from ..core.solvers.burst import BurstADMM
from .camera import Palette, energy_terms, lens_kernel
from .view import View, fading, softened, tolerance_of

HUBER_KNEE = 3.0  # times the usual residual
LOCAL_MISFIT = 5.0  # times the usual squared residual: where a frame starts to fade
SLACK = 0.03  # pixels by which an edge may be out of place, at no cost in weight
SAMPLES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Settings:
    """What all tiles share.

    `noise` is in the palette's units, and `blur` in the frames' pixels. With `kernels`, each frame has its own instead.
    """

    scale: int
    model: Model
    palette: Palette
    noise: float
    blur: float
    strength: float
    kernels: np.ndarray | None = None


class Fusion:
    """The first of the views is the reference's, and is the tile itself."""

    def __init__(self, views: list[View], settings: Settings, engine: Engine) -> None:
        self.views, self.settings, self.engine = views, settings, engine
        reference, scale = views[0].planes, settings.scale
        self.shape = reference.shape[1:]
        fine = [side * scale for side in self.shape]
        reach = (
            math.ceil(2 * max(settings.blur, 0.5) * scale)
            if settings.kernels is None
            else len(settings.kernels[0]) // 2
        )
        self.canvas = Canvas.around(fine, [2 * (2 * scale + 3 + reach) + 1] * 2)
        enlarged = [cv2.resize(plane, fine[::-1], interpolation=cv2.INTER_CUBIC) for plane in reference]
        self.scene = self.canvas.extend(NUMPY, np.stack(enlarged))
        self._state: Any = None
        # Frames that are blurred unequally can only be compared in what is coarser than their kernels.
        width = 1.0 if settings.kernels is None else max(reach / scale / 1.5, 1.0)
        soft, tolerance = softened(reference, width), tolerance_of(reference, width, settings.noise)
        for view in views[1:]:
            view.compare(soft, width, tolerance)

    @property
    def picture(self) -> np.ndarray:
        return self.settings.palette.picture(self.canvas(NUMPY, self.scene))

    def trust(self, view: View) -> np.ndarray:
        return view.agreement * view.fit * (view.inside(self.shape) * np.float32(view.share))

    def on_canvas(self, places: np.ndarray) -> np.ndarray:
        scale, (top, left) = self.settings.scale, self.canvas.origin
        middle = (scale - 1) / 2
        return cv2.transform(places, np.array([[scale, 0, left + middle], [0, scale, top + middle]]))

    def gather(self, channels: int, progress: Progress) -> dict[str, Any]:
        """The solver's inputs for the first `channels`, from the frames as they now lie and weigh."""
        settings, kernels = self.settings, self.settings.kernels
        groups = 1 if kernels is None else len(self.views)
        stencil, spread = (
            np.zeros((groups, depth, *self.canvas.shape), np.float32) for depth in (len(LINKS), channels)
        )
        batch = max(SAMPLES_AT_ONCE // math.prod(self.shape), 1) if kernels is None else 1
        samples = 0.0
        for first, _ in progress.each(range(0, len(self.views), batch)):
            views, group = self.views[first : first + batch], first % groups
            trust = np.concatenate([self.trust(view).ravel() for view in views])
            places = np.concatenate([self.on_canvas(view.places).reshape(-1, 2) for view in views])
            places[trust == 0] = 4
            scatter = Scatter(places, trust, self.canvas.shape)
            stencil[group] += scatter.stencil()
            spread[group] += scatter.spread(np.hstack([view.planes[:channels].reshape(channels, -1) for view in views]))
            samples += float(trust.sum())
        density = samples / (groups * math.prod(self.canvas.frame))
        indices = [view.index for view in self.views]
        return energy_terms(settings.noise, settings.palette.slope, settings.strength, settings.scale, density) | {
            "stencil": stencil,
            "spread": spread,
            "psf": lens_kernel(settings.blur, settings.scale) if kernels is None else kernels[indices],
            "stiffness": settings.palette.stiffness[:channels],
        }

    def solve(self, inputs: dict[str, Any], steps: int, progress: Progress) -> None:
        channels = len(inputs["stiffness"])
        run = self.engine.begin(solver_for(self.settings.scale), inputs | {"guess": self.scene[:channels]})
        if self._state is not None:
            run.state = _resumed(run.state, self._state)
        self._state, self._transfer = run.advance(steps, progress).state, run.problem.transfer[:, 0]
        self.scene[:channels] = run.result()

    def improve(self, channels: int, steps: int, progress: Progress) -> None:
        """Improve the first `channels` of the scene."""
        self.solve(self.gather(channels, progress.part(0, 0.2)), steps, progress.part(0.2, 1))

    def refine(self, progress: Progress) -> float:
        """Move and weigh the frames by how they fit the scene. Returns the deviation of the residuals."""
        settings, reference = self.settings, self.views[0]
        splines = NUMPY.from_spectrum(self._transfer * NUMPY.spectrum(self.scene[:1], 2), self.canvas.shape)
        fits, corrections, samples = [], [], []
        for (number, view), _ in progress.part(0, 0.6).each(list(enumerate(self.views))):
            predicted, *slopes = sample_spline(splines[number % len(splines)], self.on_canvas(view.places))
            residual, trust = view.planes[0] - predicted, self.trust(view)
            slopes = [slope * settings.scale for slope in slopes]
            corrections.append(view.correction(settings.model, residual, slopes, trust))
            fits.append((predicted, residual * residual, (slopes[0] ** 2 + slopes[1] ** 2) * SLACK**2))
            taken = np.flatnonzero(trust > 0.2 * view.share)[:: 1 + trust.size * len(self.views) // 20_000]
            samples.append([values.ravel()[taken] for values in fits[-1][:2]])
        levels, squares = np.hstack(samples)
        usual = _UsualSquares(levels, squares, (0.7 * settings.noise) ** 2)
        gauge = corrections[0].inverse()  # the reference stays where it is
        for (view, fit, correction), _ in progress.part(0.6, 1).each(
            list(zip(self.views, fits, corrections, strict=True))
        ):
            excess = fit[1] / (usual(fit[0]) + fit[2])
            misfit = cv2.blur(excess, (3, 3)) * (1 / LOCAL_MISFIT)
            view.fit = HUBER_KNEE / np.sqrt(np.maximum(excess, HUBER_KNEE**2))
            if view is reference:
                # Where the others pull the scene away from the reference, they show something else.
                anchored = fading(cv2.blur(np.minimum(excess, 8 * LOCAL_MISFIT), (3, 3)) * (0.6 / LOCAL_MISFIT))
            else:
                view.fit *= fading(misfit) * sample(anchored, view.places)
                view.move(correction.then(view.motion).then(gauge))
        return math.sqrt(usual.overall)


def solver_for(scale: int) -> BurstADMM:
    return BurstADMM(ScatteredFrames(), scale)


class _UsualSquares:
    """The variance of the residuals at each brightness, since photon noise grows with it. It is `least` or more."""

    def __init__(self, levels: np.ndarray, squares: np.ndarray, least: float) -> None:
        self.overall = _variance(squares)
        self._low, high = np.percentile(levels, [0.2, 99.8]).tolist() if len(levels) else (0.0, 1.0)
        self._width = (high - self._low) / 8 + 1e-6
        bands = self._band(levels)
        typical = max(self.overall, least)
        self._table = np.clip([_variance(squares[bands == band]) for band in range(8)], typical, 16 * typical)

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        return self._table.astype(np.float32).take(self._band(levels))

    def _band(self, levels: np.ndarray) -> np.ndarray:
        return np.clip((levels - self._low) * (1 / self._width), 0, 7).astype(np.intp)


def _variance(squares: np.ndarray) -> float:
    return float(np.median(squares)) / 0.455 if len(squares) else 0.0


def _resumed(fresh: Any, earlier: Any) -> Any:
    """A state whose first channels carry on from an earlier one."""
    if isinstance(fresh, tuple):
        parts = [_resumed(new, old) for new, old in zip(fresh, earlier, strict=True)]
        return type(fresh)(*parts) if hasattr(fresh, "_fields") else tuple(parts)
    return np.concatenate([earlier, fresh[..., earlier.shape[-3] :, :, :]], -3)
