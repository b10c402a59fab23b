"""Video: each frame is restored from a window of its neighbours."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from ..core import checks
from ..core.bursts import as_given, checked_frame
from ..core.engines import EngineName
from ..core.noise import NoiseModel
from ..core.progress import Progress, Report
from ..core.stopping import creep
from .limits import result_fits
from .options import Options, PriorName
from .reconstruction import Reconstruction
from .registration import MotionName


def super_resolve_frames(
    frames: Iterable[Any],
    *,
    scale: int = 2,
    window: int = 7,
    motion: MotionName = "flow",
    strength: float = 1.0,
    prior: PriorName = "edges",
    blur: float | None = None,
    sigma: float | NoiseModel | None = None,
    channel_axis: int | None = None,
    engine: EngineName = "auto",
    progress: Report | None = None,
) -> Iterator[np.ndarray]:
    """Enlarge a video frame by frame, with detail from each frame's neighbours. Only one window is held in memory.

    Parameters
    ----------
    frames
        Frames of one size: a stack with its frame axis first, or any iterable.
    scale
        How many times larger the result is: 2, 3 or 4, or 1 to remove noise only.
    window
        The odd number of frames that each result draws on. More gives more detail, and takes longer.
    motion
        How the frames move. "flow" follows depth and moving things; a rigid kind is faster for a distant, still scene.
    strength
        Multiplies the prior's weight: more is smoother, less keeps more detail and more noise.
    prior
        What a clean picture is like. "learned" adds the learned denoiser, and takes longer.
    blur
        The deviation of the lens's Gaussian blur, in the frames' pixels: more sharpens more. Left out, it is estimated.
    sigma
        The noise's standard deviation in the frames' units, or a noise model. Left out, it is estimated.
    channel_axis
        The axis that holds colour channels, if there is one, counted as in a stack of the frames.
    engine
        What runs the steps. "auto" is NumPy, which is the fastest here without a GPU.
    progress
        Is called with the fraction done, and may raise `Cancelled`.

    Returns
    -------
    An iterator over one float32 frame for each that came in.
    """
    options = Options(scale, motion, strength, prior, blur, sigma, engine)
    if not (isinstance(window, int | np.integer) and 3 <= window <= 99 and window % 2):
        raise ValueError(f"window is {window!r}; use an odd number of frames from 3 to 99")
    count, source = len(frames) if isinstance(frames, Sized) else None, iter(frames)
    opening = [np.array(frame) for frame in itertools.islice(source, 2)]
    if len(opening) < 2:
        raise ValueError(f"frames has length {len(opening)}; pass two or more")
    first = checked_frame(opening[0], channel_axis)
    result_fits(first.shape, scale)
    checks.fits_in_memory(f"a window of {window} frames", window * first.nbytes, "use a shorter one")
    # A source may reuse its buffer.
    pictures = (checked_frame(frame, channel_axis, first).copy() for frame in itertools.chain(opening, source))
    whole = Progress.of(progress)

    def stream() -> Iterator[np.ndarray]:
        result = None
        for done, (near, middle) in enumerate(_windows(pictures, window // 2)):
            share = whole.part(*((at / count if count else creep(at, 300)) for at in (done, done + 1)))
            # Frames fade in and out of the window, and estimates change slowly, so that nothing flickers.
            shares = [1 - (abs(index - middle) / (window // 2 + 1)) ** 3 for index in range(len(near))]
            result = Reconstruction(near, middle, options, share, shares, result).run()
            yield as_given(result.image, channel_axis)

    return stream()


def _windows(frames: Iterator[np.ndarray], reach: int) -> Iterator[tuple[list[np.ndarray], int]]:
    """For each frame, those within `reach` of it, and its place among them."""
    past: deque[np.ndarray] = deque(maxlen=reach)
    coming = deque(itertools.islice(frames, reach + 1))
    while coming:
        yield [*past, *coming], len(past)
        past.append(coming.popleft())
        coming.extend(itertools.islice(frames, 1))
