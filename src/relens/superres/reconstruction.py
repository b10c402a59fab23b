"""From registered frames to the picture: one tile finds the noise and the blur, and then all tiles are fused alike."""

import copy
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from firmware_runtime.tiling import Tile, fitting_tile, tiles

from ..core.alignment import Motion
from ..core.engines import NUMPY, choose_engine
from ..core.noise import noise_model
from ..core.parallel import CORES, parallel_map
from ..core.progress import Progress
from .camera import LEAST_NOISE, USUAL_BLUR, Palette, estimate_blur
from .fusion import SOLVER, Fusion, Settings
from .kernels import estimate_kernels, first_kernels, through_lens
from .learned import apply_learned_prior
from .options import Options
from .registration import register, variety
from .result import SuperResolution
from .view import cut_view

HALO = 6  # of the frames' pixels, besides the blur's reach
WHOLE_TILE, TILE = 450_000, 160_000  # fine pixels: a picture up to the first size is not cut
MOST_SAMPLES = 4_000_000  # frames' pixels in a tile
MOST_THREADS = 8  # this bounds the working memory
ROUNDS, ROUND_STEPS, LAST_STEPS = 2, 6, 12
RIGID_ERROR, FLOW_ERROR = 0.05, 0.22  # of the typical slope: what errors of motion add to the noise
SHARED_ERROR = 0.15  # of the typical slope: what frames that lie alike get wrong alike
DENOISING = 1.2  # at scale 1, there is no fine detail to spare
ALONE = 1.5  # frames
DROWNING = 0.25  # of the typical slope: the fused noise that hides the finest detail
INERTIA = 0.8  # the share of the last video frame's estimates that is kept


class Reconstruction:
    """Frames are (row, column, channel). `shares` weigh them, and `earlier` is the last result in a video."""

    def __init__(
        self,
        frames: Sequence[np.ndarray],
        reference: int,
        options: Options,
        progress: Progress,
        shares: Sequence[float] | None = None,
        earlier: SuperResolution | None = None,
    ) -> None:
        self.frames, self.reference, self.options, self.earlier = frames, reference, options, earlier
        self.progress = progress.part(0.1, 1)
        self.model, self.found = register(frames, reference, options.motion, progress.part(0, 0.1))
        self.order = sorted(range(len(frames)), key=lambda index: index != reference)
        # A darker frame's noise grows with the gain that evens it out.
        self.shares = np.array([found.ok * min(found.gain, 1.0) ** 2 for found in self.found])
        self.shares *= _first_of_its_kind(frames, self.order) * (1.0 if shares is None else np.array(shares))
        self.variety = variety([found.motion for found in self.found], self.shares)

    def run(self) -> SuperResolution:
        options, anchor = self.options, self.frames[self.reference]
        pieces, settings = self._tiles(), self._first_settings()
        shape = [part.stop - part.start for part in pieces[0].source]
        work = anchor.size * options.fineness**2 * LAST_STEPS // 4 if len(pieces) > 1 else 0
        self.engine = choose_engine(options.engine, SOLVER, tuple(shape), work)
        pilot = max(pieces, key=lambda tile: _detail(anchor[tile.source]))
        piloting = (0.45 if settings.kernels is None else 0.8) / math.sqrt(len(pieces))
        first = self._fusion(pilot, settings)
        self._calibrate(first, self.progress.part(0, piloting))
        settings, scale = first.settings, int(options.scale)
        image = np.empty((anchor.shape[0] * scale, anchor.shape[1] * scale, anchor.shape[2]), np.float32)
        support, weights = np.zeros(anchor.shape[:2], np.float32), np.zeros((len(pieces), len(self.frames)))

        def fuse(number: int, share: Progress) -> None:
            tile, fusion = pieces[number], first
            if tile is not pilot:
                fusion = self._fusion(tile, settings)
                for _, part in share.part(0, 0.4).each(range(ROUNDS)):
                    fusion.take_round(ROUND_STEPS, part)
                share = share.part(0.4, 1)
            trusts = fusion.trust_in_tile()
            picture = self._finished(fusion, trusts.sum(0), share)
            image[_enlarged(tile.target, scale)] = picture[_enlarged(tile.keep, scale)]
            trusts = trusts[:, *tile.keep]
            support[tile.target] = trusts.sum(0)
            weights[number, [view.index for view in fusion.views]] = trusts.sum((1, 2), float) / support.size

        parallel_map(fuse, range(len(pieces)), self.progress.part(piloting, 1), min(CORES, MOST_THREADS))
        motions = [found.motion for found in self.found]
        for view in first.views[1:] if len(pieces) == 1 else ():
            motions[view.index] = view.motion.inverse(first.shape).then(Motion.shift(first.shape, *view.origin))
        sigma, used = settings.noise * settings.palette.contrast, weights.sum(0)
        spread = variety(motions, used)
        return SuperResolution(
            image,
            tuple(motions),
            used,
            support,
            self.model,
            spread,
            sigma,
            settings.blur,
            settings.aperture,
            settings.kernels,
        )

    def _tiles(self) -> list[Tile]:
        options, shape = self.options, self.frames[0].shape[:2]
        halo = (HALO + math.ceil(4 * (options.blur or 0)) + (options.psf_size or 0),) * 2
        count, area = np.count_nonzero(self.shares), options.fineness**2
        depth = max(self.frames[0].shape[2] / 3, 1) * (max(count / 8, 1) if options.psf_size else 1)
        pixels = (WHOLE_TILE if math.prod(shape) * area <= WHOLE_TILE else TILE) / (area * depth)
        return tiles(shape, fitting_tile(shape, halo, int(min(pixels, MOST_SAMPLES // count))), halo)

    def _first_settings(self) -> Settings:
        options, anchor = self.options, self.frames[self.reference]
        palette = Palette.of(anchor)
        alone = noise_model(options.sigma, np.moveaxis(anchor, -1, 0)).sigma / palette.contrast
        self.least_noise = max(self._least_noise(alone, palette.slope) if options.sigma is None else alone, LEAST_NOISE)
        noise = max(self.least_noise, 0.6 * alone)
        blur = options.blur if options.blur is not None else 0.0 if options.scale == 1 else USUAL_BLUR
        kernels = (
            None
            if options.psf_size is None
            else first_kernels(len(self.frames), options.psf_size, blur, options.fineness)
        )
        strength = options.strength * (DENOISING if options.scale == 1 else 1)
        return Settings(options.fineness, self.model, palette, noise, blur, strength, kernels)

    def _least_noise(self, alone: float, slope: float) -> float:
        """Residuals miss the errors that all frames share, and with few frames much of the noise as well."""
        # In one frame aliased texture looks like noise, and compression like none: so go half way to the usual.
        tempered = math.sqrt(alone * SHARED_ERROR * slope)
        misplaced = (FLOW_ERROR if self.model == "flow" else RIGID_ERROR) * slope
        shared = SHARED_ERROR * slope * max(1 - 4 * self.variety, 0)
        return max(tempered / math.sqrt(self.shares.sum()), misplaced, shared)

    def _fusion(self, tile: Tile, settings: Settings) -> Fusion:
        views = (
            cut_view(index, self.frames[index], self.found[index], self.shares[index], tile.source, settings.palette)
            for index in self.order
            if self.shares[index] > 0
        )
        return Fusion([view for view in views if view is not None], settings, self.engine)

    def _calibrate(self, fusion: Fusion, progress: Progress) -> None:
        """A tile's first rounds, which also estimate what the user has left open."""
        options, blind = self.options, fusion.settings.kernels is not None
        if blind:
            estimate_kernels(fusion, self.least_noise if options.sigma is None else None, progress.part(0, 0.85))
            progress = progress.part(0.85, 1)
        settings, known = fusion.settings, options.sigma is not None
        fusion.gather(1, progress.part(0, 0.1))
        if not (known or blind):
            # With fewer samples than unknowns, residuals show little of the noise; the frames' differences still do.
            shortage = np.clip(settings.scale**2 / self.shares.sum() - 1, 0, 1)
            self.least_noise = max(self.least_noise, float(shortage * fusion.paired_noise))
            fusion.settings = replace(settings, noise=self._noise_without_blur(fusion, progress.part(0.1, 0.3)))
        if fusion.settings.noise > 1.5 * settings.noise:  # compression hides its errors from one frame
            fusion.compare()
        fusion.solve(ROUND_STEPS, progress.part(0.3, 0.45))
        fusion.refine(progress.part(0.45, 0.6))
        spread = max(fusion.take_round(ROUND_STEPS, progress.part(0.6, 1)), self.least_noise)
        noise, blur, aperture = settings.noise if known else min(fusion.settings.noise, spread), settings.blur, 1.0
        if options.blur is None and options.scale > 1:
            # Detail beyond one frame's limit, by which the blur is judged, takes several well-spread, clean frames.
            count = self.shares.sum()
            confidence = min(2 * self.variety, 1) * min((count - 1) / 4, 1)
            confidence /= 1 + (noise / (DROWNING * settings.palette.slope)) ** 4 / count**2
            blur, aperture = estimate_blur(fusion.canvas(NUMPY, fusion.scene)[0], settings.scale, confidence)
        if settings.kernels is not None and blur > settings.blur:  # what all frames share is missing from their kernels
            shared = math.sqrt(blur**2 - settings.blur**2)
            settings = replace(settings, kernels=through_lens(settings.kernels, shared, settings.scale))
        if self.earlier is not None:
            noise += INERTIA * (self.earlier.sigma / settings.palette.contrast - noise)
            blur += INERTIA * (self.earlier.blur - blur)
            aperture += INERTIA * (self.earlier.aperture - aperture)
        fusion.settings = replace(settings, noise=float(np.clip(noise, LEAST_NOISE, 1)), blur=blur, aperture=aperture)

    def _noise_without_blur(self, fusion: Fusion, progress: Progress) -> float:
        """A model with no blur fits all that is not noise, whatever the camera was. It fits some of the noise too."""
        trial, scale = copy.copy(fusion), fusion.settings.scale
        trial.settings = replace(fusion.settings, blur=0.0, aperture=1 / scale)
        trial.solve(ROUND_STEPS, progress.part(0, 0.7))
        absorbed = min(0.5 * scale**2 / self.shares.sum(), 0.75)
        return max(trial.misfit(progress.part(0.7, 1))[1].deviation / math.sqrt(1 - absorbed), self.least_noise)

    def _finished(self, fusion: Fusion, support: np.ndarray, progress: Progress) -> np.ndarray:
        learned = self.options.prior == "learned"
        fusion.improve(len(fusion.scene), LAST_STEPS, progress.part(0, 0.2 if learned else 1))
        if learned:
            apply_learned_prior(fusion, progress.part(0.2, 1))
        if support.min() < ALONE:
            # Where one frame stands alone, nothing checks the blur or the noise: the mean of two guesses is safer.
            alone = cv2.resize(np.clip(ALONE - support, 0, 0.5), fusion.canvas.frame[::-1])
            fusion.scene += fusion.canvas.extend(NUMPY, alone[None]) * (fusion.enlarged_reference() - fusion.scene)
        picture = fusion.picture
        if self.options.scale == 1:
            return (picture[::2, ::2] + picture[::2, 1::2] + picture[1::2, ::2] + picture[1::2, 1::2]) / 4
        return picture


def _first_of_its_kind(frames: Sequence[np.ndarray], order: Sequence[int]) -> np.ndarray:
    """False for exact repeats, which would count the same noise twice."""
    kinds: dict[int, list[np.ndarray]] = {}
    first = np.zeros(len(frames), bool)
    for index in order:
        alike = kinds.setdefault(zlib.crc32(frames[index][::16].tobytes()), [])
        first[index] = not any(np.array_equal(frames[index], other) for other in alike)
        if first[index]:
            alike.append(frames[index])
    return first


def _detail(picture: np.ndarray) -> float:
    return float(np.abs(np.diff(picture[::8].astype(np.float32), axis=1)).sum())


def _enlarged(region: Sequence[slice], scale: int) -> tuple[slice, ...]:
    return tuple(slice(part.start * scale, part.stop * scale) for part in region)
