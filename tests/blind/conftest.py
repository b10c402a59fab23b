import cv2
import numpy as np
import pytest
from scipy import ndimage
from truth import blurred_pair, photograph, psnr, with_noise

import relens


class Shake:
    """A photograph under a known shake, and measures that allow for the shift that no blind method can know."""

    psf = relens.path_psf([(0, 0), (6, 1), (9, 6), (6, 10)])

    def __init__(self):
        self.scene = photograph(176)
        blurred, self.sharp = blurred_pair(self.scene, self.psf)
        self.blurred = with_noise(blurred, 1)

    @staticmethod
    def psnr(result, truth, where=None):
        inner = np.pad(np.ones(np.subtract(truth.shape[:2], 16), bool), 8) & (True if where is None else where)
        steps = np.arange(-1.5, 1.6, 0.25)

        def moved(down, across):
            return cv2.warpAffine(result, np.float32([[1, 0, across], [0, 1, down]]), truth.shape[1::-1])

        return max(psnr(moved(down, across)[inner], truth[inner]) for down in steps for across in steps)

    @staticmethod
    def likeness(found, true):
        """The peak of the normalised cross-correlation, after a blur that hides sub-pixel shifts."""
        a, b = (ndimage.gaussian_filter(np.pad(kernel, 4), 0.8) for kernel in (found, true))
        a, b = np.float32(a), np.float32(b)
        peak = cv2.matchTemplate(np.pad(a, max(b.shape)), b, cv2.TM_CCORR).max()
        return peak / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.fixture(scope="session")
def shake():
    return Shake()


@pytest.fixture(scope="session")
def restored(shake):
    return relens.blind_deconvolve(shake.blurred, psf_size=19)
