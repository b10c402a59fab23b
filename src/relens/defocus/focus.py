"""Shape from focus, on the array namespace: the fast mode's arithmetic, which the camera runs too.

Arrays are (slice, row, column), and aligned. `smooth(x, sigma)` is a Gaussian blur of the last two axes.
"""

from collections.abc import Callable

import numpy as np

from ..core.namespace import Array, Namespace
from ..core.structure import gaussian

Smooth = Callable[[Array, float], Array]

DETAIL = 1.5  # pixels: what a blur of this deviation removes counts as detail
WINDOW = 2.0  # cells of the energy's grid
FILL = 6.0
GLOW = 0.01
HALO = 48  # pixels: beyond this, `stack_by_focus` feels nothing that would show


def detail_energy(grey: Array, smooth: Smooth) -> Array:
    """The focus measure of each pixel. It may be averaged on to a coarser grid before the steps below."""
    detail = grey - smooth(grey, DETAIL)
    return detail * detail


def relative_sharpness(xp: Namespace, energy: Array, floor: Array, smooth: Smooth) -> Array:
    """Each slice's local energy as a share of the sharpest slice's. `floor` is the energy that means nothing."""
    local = smooth(energy, WINDOW) + floor
    return local / xp.max(local, axis=0, keepdims=True)


def energy_floor(xp: Namespace, energy: Array, noise: Array, smooth: Smooth) -> Array:
    """The energy that means nothing: that of `noise`, and the faint glow that strong detail nearby casts."""
    return smooth(xp.max(energy, axis=0, keepdims=True), FILL) * GLOW + noise * 0.5


def fusion_weights(xp: Namespace, sharpness: Array) -> Array:
    """Each slice's share of the picture: all for a clear winner, and equal parts, which average noise, for a tie."""
    square = sharpness * sharpness
    weights = xp.maximum(square * square - 0.02, 0.0)
    return weights / xp.sum(weights, axis=0, keepdims=True)


def focus_depth(xp: Namespace, sharpness: Array, smooth: Smooth) -> tuple[Array, Array]:
    """The fractional slice of best focus, and its expected error in slices, each (1, row, column).

    The peak is the centroid of the focus curve's top, which is continuous between slices whether the curve is one
    slice wide or twenty. Where the curve is flat, the depth of the surroundings flows in.
    """
    count = sharpness.shape[0]
    numbers = np.arange(count, dtype=np.float32).reshape(-1, 1, 1)
    least = xp.min(sharpness, axis=0, keepdims=True)
    # A short stack needs its whole curve to place a peak; in a long one, the tails are only noise.
    top = xp.maximum(sharpness - (least * 0.75 + 0.25), 0.0)
    mass = (sharpness - least if count < 5 else top * top) + 1e-12
    mass = mass / xp.sum(mass, axis=0, keepdims=True)
    peak = xp.sum(mass * numbers, axis=0, keepdims=True)
    offsets = numbers - peak
    spread = xp.sum(mass * offsets * offsets, axis=0, keepdims=True) * (1 / (count - 1) ** 2)
    contrast = (1.0 - least) * (1.0 - least)
    trust = contrast * contrast / (spread * (4.0 * count) + 1.0) + 1e-6
    total = smooth(trust, FILL) * 0.5 + trust
    depth = (smooth(trust * peak, FILL) * 0.5 + trust * peak) / total
    scatter = peak - smooth(depth, WINDOW)
    variance = smooth(scatter * scatter, WINDOW) + 1e-4 * (count - 1) ** 2 / total + 0.1**2
    return depth, xp.sqrt(xp.minimum(variance, (count - 1) ** 2 / 4))


def confidence(error: Array, count: int) -> Array:
    """1 for no expected error, and ½ for an error of a twentieth of a sweep of `count` slices."""
    relative = error * (20 / (count - 1))
    return 1.0 / (1.0 + relative * relative)


def stack_by_focus(xp: Namespace, stack: Array, sigma: Array) -> tuple[Array, Array, Array]:
    """The picture's planes, the depth and the confidence of an aligned (slice, channel, row, column) stack.

    `sigma` is the noise's deviation, above 0. Depth and confidence are (1, row, column).
    """

    def smooth(planes: Array, width: float) -> Array:
        return gaussian(xp, planes, (width, width))

    count, channels, *shape = stack.shape
    energy = detail_energy(xp.mean(stack, axis=1) / sigma, smooth)
    sharpness = relative_sharpness(xp, energy, energy_floor(xp, energy, 1 / channels, smooth), smooth)
    depth, error = focus_depth(xp, sharpness, smooth)
    weights = xp.reshape(fusion_weights(xp, sharpness), (count, 1, *shape))
    return xp.sum(stack * weights, axis=0), depth, confidence(error, count)
