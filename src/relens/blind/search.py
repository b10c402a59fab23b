"""The search for kernels: rival starts, judged by their likelihood."""

import itertools
import math
from dataclasses import replace

import numpy as np

from ..core.parallel import parallel_map
from ..core.progress import Progress
from .evidence import model_error, surprise
from .kernels import no_blur, odd, spread
from .pyramid import FEW_FRAMES, Pyramid
from .regions import informative_region
from .schedule import RATIO, side_at
from .streaks import streak_kernel

SIDE_STEP = 1.6
LEAST_RIVAL = 25
JUDGED_SIDE = 81  # rivals meet on the finest level where no kernel is larger
SIZE_PRICE = 0.02  # in a burst, where a tail that all kernels share costs nothing else
NOTABLE_CLIPPING = 1e-3  # of the pixels
STREAK_REGION = 1200
STREAK_CREDIT = 0.15  # agreeing streaks are evidence of their own

LITTLE_GAIN = 0.18
# The edges of a sharp photograph are not quite steps, so it seems to have a small blur.
SHARP_SPREAD = 1.3
SHARP_PEAK = 0.25
SHARP_GAIN = 0.45
SHARP_LEAK = 0.1
SLIGHT_BLUR = 2.0


def search(pyramid: Pyramid, side: int, progress: Progress) -> np.ndarray:
    """A kernel, at most `side` across, for each of the pyramid's frames.

    A start that is far too coarse can lock on to the scene's own pattern, and one too fine misses a long blur. So
    the pyramid is entered at several heights. Clipped areas may be lights to shun, or only a pale sky: both are tried.
    """
    sides = [odd(side / SIDE_STEP**index) for index in range(1 + max(int(math.log(side / LEAST_RIVAL, SIDE_STEP)), 0))]
    clipped = len(pyramid.frames) == 1 and pyramid.trust.mean() < 1 - NOTABLE_CLIPPING
    views = [pyramid, replace(pyramid, wary=True)] if clipped else [pyramid]
    starts = list(itertools.product(views, sides))
    if len(starts) == 1:
        return pyramid.start(side, 0, progress)
    count = len(pyramid.frames)
    meeting = max(math.ceil(math.log(side / JUDGED_SIDE, RATIO)), 1) + (count > FEW_FRAMES)
    rivals = parallel_map(lambda start, share: start[0].start(start[1], meeting, share), starts, progress.part(0, 0.5))
    level = views[-1].level(meeting, max(rival.shape[1] for rival in rivals))

    def judge(rival: np.ndarray, share: Progress) -> float:
        witnesses = share.each(range(0, count, math.ceil(count / FEW_FRAMES)))
        scores = [surprise(level.frame(index), rival[index], side_at(meeting, side)) for index, _ in witnesses]
        return float(np.mean(scores)) + (count > 1) * SIZE_PRICE * math.log(rival.shape[1])

    best = np.argmin(parallel_map(judge, rivals, progress.part(0.5, 0.6)))
    return starts[best][0].descend(rivals[best], side, meeting, 0, progress.part(0.6, 1))


def verdict(pyramid: Pyramid, kernels: np.ndarray, side: int, progress: Progress) -> np.ndarray:
    """These kernels, or that of the lights' streaks, or none if the picture is sharp."""
    if spread(kernels[0]) < SLIGHT_BLUR and model_error(pyramid.level(0, side).frames[0], kernels[0]) > SHARP_LEAK:
        return no_blur(1, 1)  # stars, for instance: there is more fine detail than this blur could let through
    streak = None
    if pyramid.trust.min() < 1:
        region = informative_region(pyramid.frames[0], STREAK_REGION)
        streak = streak_kernel(pyramid.frames[0][region], pyramid.trust[0][region], side)
    doubtful = kernels.max() > SHARP_PEAK
    if streak is None and not doubtful:
        return no_blur(1, 1) if spread(kernels[0]) < SHARP_SPREAD else kernels
    pyramid = replace(pyramid, wary=streak is not None)
    level = pyramid.level(0, kernels.shape[1])
    unblurred, found = (surprise(level, kernel[0], side) for kernel in (no_blur(1, 1), kernels))
    # Blurred lines agree with each other too, so streaks get their credit only where the search has explained little.
    credit = STREAK_CREDIT if unblurred - found < LITTLE_GAIN else 0
    if streak is not None and surprise(level, streak, side) - credit < min(found, unblurred):
        return pyramid.refine(0, streak[None], progress)
    sharp = spread(kernels[0]) < SHARP_SPREAD or (doubtful and unblurred - found < SHARP_GAIN)
    return no_blur(1, 1) if sharp else kernels
