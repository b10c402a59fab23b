"""First guesses, for motions too large for gradient steps. Pictures here have a mean of 0 and a deviation of 1."""

import cv2
import numpy as np
from scipy import fft


def correlation_peaks(reference: np.ndarray, frame: np.ndarray, count: int = 2) -> list[np.ndarray]:
    """The likeliest whole-pixel shifts, as matrices. Half whitening keeps the peaks narrow, and bears unequal blur."""
    shape = [fft.next_fast_len(side * 7 // 4, real=True) for side in reference.shape]
    cross = fft.rfft2(detail(frame), shape) * fft.rfft2(detail(reference), shape).conj()
    surface = fft.fftshift(fft.irfft2(cross / np.sqrt(np.abs(cross) + 1e-9), shape))
    starts = []
    for _ in range(count):
        row, column = np.unravel_index(surface.argmax(), surface.shape)
        starts.append(np.array([[1.0, 0, column - shape[1] // 2], [0, 1, row - shape[0] // 2], [0, 0, 1]]))
        surface[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = -np.inf
    return starts


def matched_features(reference: np.ndarray, frame: np.ndarray) -> np.ndarray | None:
    """The similarity on which most matching keypoints agree: for large turns and zooms."""
    detector = cv2.SIFT_create(600)
    (here, these), (there, those) = (detector.detectAndCompute(as_bytes(image), None) for image in (reference, frame))
    if min(len(here), len(there)) < 6:
        return None
    pairs = cv2.BFMatcher().knnMatch(these, those, k=2)
    matches = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(matches) < 6:
        return None
    source = np.array([here[match.queryIdx].pt for match in matches])
    target = np.array([there[match.trainIdx].pt for match in matches])
    matrix, agreeing = cv2.estimateAffinePartial2D(source, target)
    if matrix is None or agreeing.sum() < 6 or np.linalg.det(matrix[:, :2]) < 0.01:
        return None
    return np.vstack([matrix, [0, 0, 1]])


def detail(image: np.ndarray) -> np.ndarray:
    """Edges and texture without the shading, limited so that no bright thing outvotes the rest."""
    band = image - cv2.blur(image, (7, 7))
    limit = 2 * float(np.abs(band).mean())
    return np.clip(band, -limit, limit)


def as_bytes(image: np.ndarray) -> np.ndarray:
    return np.clip(image * 48 + 128.5, 0, 255).astype(np.uint8)
