"""Known scenes and measures that the tests share."""

import numpy as np
from scipy import signal
from skimage import data


def photograph(side=128):
    """A grey crop, 0 to 255."""
    return data.camera()[90 : 90 + side, 180 : 180 + side].astype(np.float32)


def colour_photograph(side=128):
    return data.astronaut()[30 : 30 + side, 160 : 160 + side].astype(np.float32)


def with_noise(image, sigma, seed=0):
    return (image + np.random.default_rng(seed).normal(0, sigma, image.shape)).astype(np.float32)


def blurred_pair(scene, psf):
    """What a camera sees of a scene that goes on past the frame, and the sharp frame."""
    inside = tuple(
        slice(side - 1 - side // 2, size - side // 2) for size, side in zip(scene.shape, psf.shape, strict=False)
    )
    kernel = psf.reshape(psf.shape + (1,) * (scene.ndim - psf.ndim))
    return signal.convolve(scene, kernel, "valid").astype(np.float32), scene[inside]


def rms(difference):
    return float(np.sqrt(np.mean(np.square(difference, dtype=np.float64))))


def psnr(result, truth, peak=255):
    return 20 * np.log10(peak / rms(np.asarray(result, np.float64) - truth))


def assert_adjoint(forward, adjoint, shape, seed=0):
    """<Ax, y> = <x, Aᵀy>, for an operator that returns an array or a tuple of arrays."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=shape).astype(np.float32)
    mapped = forward(x)
    y = rng.normal(size=np.shape(mapped)).astype(np.float32)
    back = adjoint(tuple(y) if isinstance(mapped, tuple) else y)
    scale = np.linalg.norm(x) * np.linalg.norm(y)
    assert abs(np.vdot(np.asarray(mapped, float), y) - np.vdot(x, np.asarray(back, float))) <= 1e-5 * scale
