"""Blind super-resolution: a kernel for each frame, estimated in turn with the picture (Šroubek et al. 2007)."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from ..core.alignment.motion import pixel_grid, project, resizing, sample
from ..core.kernel_fit import fit_kernels
from ..core.progress import Progress
from .camera import lens_kernel
from .fusion import Fusion
from .view import View

# A strong prior keeps the scene's edges steeper than the frames show them, so that blur moves into the kernels.
STRENGTHS = (16, 16, 8, 8, 4, 4, 2, 1)
FITTED_SIDE = 256  # of the scene's pixels


def first_kernels(count: int, psf_size: int, blur: float, scale: int) -> np.ndarray:
    """The lens's kernel for each frame, with room for `psf_size` of the frames' pixels."""
    reach, lens = psf_size * scale // 2, lens_kernel(blur, scale)[0]
    middle = len(lens) // 2 + reach
    kernel = np.pad(lens, reach)[middle - reach : middle + reach + 1, middle - reach : middle + reach + 1]
    return np.repeat(kernel[None] / kernel.sum(), count, 0)


def estimate_kernels(fusion: Fusion, progress: Progress) -> None:
    """Leaves the kernels in the fusion's settings, and its scene restored with them."""
    settings, kernels = fusion.settings, fusion.settings.kernels
    assert kernels is not None
    for strength, share in progress.each(STRENGTHS):
        fusion.settings = replace(settings, kernels=kernels, strength=strength)
        fusion.improve(1, 8, share.part(0, 0.5))
        kernels = kernels.copy()
        for view, _ in share.part(0.5, 1).each(fusion.views):
            kernels[view.index] = _fitted(fusion, view, kernels[view.index])
        kernels = _centred_on(kernels, fusion.views[0].index)
        progress.show("psfs", kernels)
    fusion.settings = replace(settings, kernels=kernels)


def _fitted(fusion: Fusion, view: View, kernel: np.ndarray) -> np.ndarray:
    scale, side = fusion.settings.scale, len(kernel)
    shape = np.minimum(view.planes.shape[1:], max(FITTED_SIDE, 8 * side) // scale)
    if shape.min() < side / scale + 6:
        return kernel
    start = (view.planes.shape[1:] - shape) // 2
    middle = tuple(map(slice, start, start + shape))
    points = project(resizing(1 / scale, 1 / scale), pixel_grid(shape * scale)) + start[::-1].astype(np.float32)
    scene = sample(fusion.scene[0], fusion.on_canvas(view.motion(points)), "lanczos")
    trust = (view.agreement * view.inside(fusion.shape, 0))[middle]
    frame = view.planes[0][middle]
    return fit_kernels(
        frame[None],
        scene[None],
        side,
        scale=scale,
        trust=trust[None],
        start=kernel[None],
        sparsity=0.01 / side,
        iterations=6,
    )[0]


def _centred_on(kernels: np.ndarray, reference: int) -> np.ndarray:
    """All kernels moved alike, so that the reference's has no shift and the picture keeps its geometry."""
    side = kernels.shape[1]
    down, across = np.subtract(ndimage.center_of_mass(kernels[reference]), side // 2)
    move = np.array([[1, 0, -across], [0, 1, -down]])
    moved = np.maximum([cv2.warpAffine(kernel, move, (side, side), flags=cv2.INTER_CUBIC) for kernel in kernels], 0)
    return moved / moved.sum((1, 2), keepdims=True)
