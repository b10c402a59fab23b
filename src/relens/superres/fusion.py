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
from ..core.solvers.burst import BurstADMM, pixel_transfer, resumed
from .camera import Palette, energy_terms, lens_kernel
from .residuals import MEDIAN_SQUARE, Fit, UsualResiduals
from .view import Likeness, View, fading

ROUND_STEPS = 6
HUBER_KNEE = 3.0  # times the usual residual
LOCAL_MISFIT = 5.0  # times the usual squared residual: where a frame starts to fade
SAMPLES_AT_ONCE = 1_000_000
SOLVER = BurstADMM(ScatteredFrames())


@dataclass(frozen=True)
class Settings:
    """What all tiles share.

    `noise` is in the palette's units, and `blur` in the frames' pixels. With `kernels`, each frame has its own instead.
    `aperture` is the share of a pixel's side that gathers light.
    """

    scale: int
    model: Model
    palette: Palette
    noise: float
    blur: float
    strength: float
    kernels: np.ndarray | None = None
    aperture: float = 1.0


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
        self.scene = self.enlarged_reference()
        self._state: Any = None
        self._unequal_blur = None if settings.kernels is None else reach / scale
        self.paired_noise = self.compare()

    def enlarged_reference(self) -> np.ndarray:
        size = self.canvas.frame[::-1]
        planes = [cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC) for plane in self.views[0].planes]
        return self.canvas.extend(NUMPY, np.stack(planes))

    def compare(self) -> float:
        """Distrust what plainly differs from the reference. Returns the white noise that the differences amount to."""
        reference = Likeness(self.views[0].planes, self.settings.noise, self._unequal_blur)
        medians = [view.compare(reference) for view in self.views[1:]]
        return math.sqrt(np.median(medians or [0]) / MEDIAN_SQUARE * 2 * math.pi) * reference.width

    @property
    def picture(self) -> np.ndarray:
        return self.settings.palette.picture(self.canvas(NUMPY, self.scene))

    def trust(self, view: View) -> np.ndarray:
        return view.agreement * view.fit * (view.inside(self.shape) * np.float32(view.share))

    def trust_in_tile(self) -> np.ndarray:
        """Each view's weights, at the reference's pixels."""
        places = (view.motion.inverse(self.shape).positions() + 1 for view in self.views)
        pairs = zip(self.views, places, strict=True)
        return np.stack([sample(np.pad(self.trust(view), 1), place, "nearest") for view, place in pairs])

    def on_canvas(self, places: np.ndarray) -> np.ndarray:
        scale, (top, left) = self.settings.scale, self.canvas.origin
        middle = (scale - 1) / 2
        return cv2.transform(places, np.array([[scale, 0, left + middle], [0, scale, top + middle]]))

    def gather(self, channels: int, progress: Progress) -> None:
        """Sum up the frames' first `channels`, as they now lie and weigh, for the solves that follow."""
        grouped = self.settings.kernels is not None
        groups, batch = (len(self.views), 1) if grouped else (1, max(SAMPLES_AT_ONCE // math.prod(self.shape), 1))
        stencil, spread = (
            np.zeros((groups, depth, *self.canvas.shape), np.float32) for depth in (len(LINKS), channels)
        )
        samples = 0.0
        for first, _ in progress.each(range(0, len(self.views), batch)):
            views, group = self.views[first : first + batch], first % groups
            trust = np.concatenate([self.trust(view).ravel() for view in views])
            places = np.concatenate([self.on_canvas(view.places).reshape(-1, 2) for view in views])
            places[trust == 0] = 4  # anywhere on the canvas
            scatter = Scatter(places, trust, self.canvas.shape)
            stencil[group] += scatter.stencil()
            spread[group] += scatter.spread(np.hstack([view.planes[:channels].reshape(channels, -1) for view in views]))
            samples += float(trust.sum())
        self._gathered = {"stencil": stencil, "spread": spread}
        self._density = max(samples / (groups * math.prod(self.canvas.frame)), 1e-3)

    def solve(self, steps: int, progress: Progress, **extra: Any) -> None:
        """Improve the scene's channels that were gathered, from where the last solve stopped."""
        settings, channels = self.settings, self._gathered["spread"].shape[1]
        kernels, indices = settings.kernels, [view.index for view in self.views]
        inputs = energy_terms(settings.noise, settings.palette.slope, settings.strength, settings.scale, self._density)
        inputs |= {
            "guess": self.scene[:channels],
            "psf": lens_kernel(settings.blur, settings.scale) if kernels is None else kernels[indices],
            "area": pixel_transfer(self.canvas.shape, settings.aperture * settings.scale),
            "stiffness": settings.palette.stiffness[:channels],
        }
        run = self.engine.begin(SOLVER, inputs | self._gathered | extra)
        if self._state is not None:
            run.state = resumed(NUMPY, run.state, self._state)
        self._state, self._transfer = run.advance(steps, progress).state, run.problem.transfer[:, 0]
        self.scene = np.concatenate([run.result(), self.scene[channels:]])

    def improve(self, channels: int, steps: int, progress: Progress) -> None:
        self.gather(channels, progress.part(0, 0.2))
        self.solve(steps, progress.part(0.2, 1))

    def take_round(self, steps: int, progress: Progress) -> float:
        """Improve the first channel, and refine the frames by it."""
        self.improve(1, steps, progress.part(0, 0.7))
        return self.refine(progress.part(0.7, 1))

    def misfit(self, progress: Progress) -> tuple[list[Fit], UsualResiduals]:
        """How each view fits the scene's first channel."""
        splines = NUMPY.from_spectrum(self._transfer * NUMPY.spectrum(self.scene[:1], 2), self.canvas.shape)
        fits = []
        for (number, view), _ in progress.each(list(enumerate(self.views))):
            predicted, *slopes = sample_spline(splines[number % len(splines)], self.on_canvas(view.places))
            dx, dy = (slope * self.settings.scale for slope in slopes)
            fits.append(Fit(predicted, view.planes[0] - predicted, dx, dy, self.trust(view)))
        return fits, UsualResiduals(fits, least=(0.7 * self.settings.noise) ** 2)

    def refine(self, progress: Progress) -> float:
        """Move and weigh the frames by how they fit the scene. Returns the deviation of the residuals."""
        fits, usual = self.misfit(progress.part(0, 0.3))
        model, reference, excess = self.settings.model, self.views[0], usual.excess(fits[0])
        reference.fit = _huber(excess)
        # Where the others pull the scene away from the reference, by more than one pixel, they show something else.
        anchored = fading(cv2.blur(np.minimum(excess / LOCAL_MISFIT, 8), (3, 3)) * 0.6)
        gauge = reference.correction(model, fits[0]).inverse()  # the reference stays where it is
        for (view, fit), _ in progress.part(0.3, 1).each(list(zip(self.views, fits, strict=True))[1:]):
            excess = usual.excess(fit)
            view.fit = _huber(excess) * fading(cv2.blur(excess, (3, 3)) / LOCAL_MISFIT) * sample(anchored, view.places)
            view.move(view.correction(model, fit).then(view.motion).then(gauge))
        return usual.deviation


def _huber(excess: np.ndarray) -> np.ndarray:
    """The weights that turn least squares into Huber's fidelity."""
    return HUBER_KNEE / np.sqrt(np.maximum(excess, HUBER_KNEE**2))
