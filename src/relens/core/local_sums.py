"""Local means, and keeping the summed intensity of small things through a denoiser. All of it can be traced."""

import itertools
from collections.abc import Sequence

from .namespace import Array, Namespace, along

CLOSE = (1, 2)  # the strides of a mean that reaches 3 pixels
NEAR = (1, 3, 4)  # of a bell that reaches 8
WIDE = (1, 3, 9)  # of a box that reaches 13
FAINTEST = 0.01  # the local power of detail, with noise of variance 1, from which something is there


def local_mean(xp: Namespace, planes: Array, strides: Sequence[int]) -> Array:
    """Over the last two axes, as three-tap means at each of these strides."""
    axes = range(max(planes.ndim - 2, 1), planes.ndim)
    planes = xp.pad(planes, [(sum(strides) * (axis in axes),) * 2 for axis in range(planes.ndim)], mode="symmetric")
    for axis, stride in itertools.product(axes, strides):
        before, after = planes[along(axis, 0, -2 * stride)], planes[along(axis, 2 * stride, None)]
        planes = before + planes[along(axis, stride, -stride)] + after
    return planes * 3.0 ** (-len(axes) * len(strides))


def with_local_sums(xp: Namespace, restored: Array, observed: Array) -> Array:
    """`restored`, with the sum that was `observed` round each thing in it. Both are in units of the noise.

    A prior dims a faint spot, or gives it wings that it cannot see. Flat ground is left flat.
    """
    detail = restored - local_mean(xp, restored, CLOSE)
    power = local_mean(xp, xp.minimum(detail * detail, 1.0), CLOSE) * (1 / FAINTEST)
    near = xp.clip(power - 0.5, 0.0, 1.0)
    lost = local_mean(xp, near * (observed - restored), WIDE) / (local_mean(xp, near * near, WIDE) + 0.005)
    return restored + near * lost
