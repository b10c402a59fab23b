"""Dense, non-rigid motion between two pictures that already lie roughly on each other."""

import cv2
import numpy as np

from .motion import pixel_grid, sample
from .starts import as_bytes

SMALLEST_SIDE = 16  # OpenCV's flow needs room for its patches


def dense_flow(reference: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Each reference pixel's (x, y) displacement: dense inverse search (Kroeger et al. 2016), then sub-pixel steps."""
    flow = np.zeros((*reference.shape, 2), np.float32)
    if min(reference.shape) >= SMALLEST_SIDE:
        search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        search.setFinestScale(0 if min(reference.shape) < 256 else 1)
        flow = search.calc(as_bytes(reference), as_bytes(frame), None)
    grid = pixel_grid(reference.shape)
    for _ in range(2):
        moved = sample(frame, grid + flow)
        slopes = (cv2.Sobel(reference + moved, -1, x, 1 - x, ksize=1, scale=0.25) for x in (1, 0))
        flow = flow + flow_step(*slopes, change=reference - moved, window=4.0)
    return flow


def flow_step(
    dx: np.ndarray, dy: np.ndarray, *, change: np.ndarray, window: float, trust: np.ndarray | float = 1.0
) -> np.ndarray:
    """The small displacements that best explain the `change` of a picture with these slopes (Lucas and Kanade 1981).

    `window` is the deviation of the Gaussian neighbourhood over which they are taken as constant.
    """
    wx, wy = dx * trust, dy * trust
    products = (wx * dx, wx * dy, wy * dy, wx * change, wy * change, trust * change * change)
    xx, xy, yy, xc, yc, misfit = (cv2.GaussianBlur(product, (0, 0), window) for product in products)
    # Where the change is mostly noise, or something other than motion, the step stays short.
    damping = misfit + 1e-3 * float(xx.mean() + yy.mean()) + 1e-12
    xx, yy = xx + damping, yy + damping
    return np.stack([yy * xc - xy * yc, xx * yc - xy * xc], -1) / (xx * yy - xy * xy)[..., None]
