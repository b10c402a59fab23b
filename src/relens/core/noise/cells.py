"""A second opinion from cells of 2×2 pixels. In print no block is free of edges, but these cells fit between them."""

import cv2
import numpy as np

from .model import BLOCK, NoiseModel

FLAT_SHARE = 0.3
LEAST_CELLS = 60
MEDIAN_TO_DEVIATION = 1.4826


def checked(sheets: np.ndarray, model: NoiseModel) -> NoiseModel:
    """`model`, unless the flattest cells hold far less noise than it says: then white noise at their level.

    `sheets` is (channel, sheet, row, column), from 0 to 1.
    """
    height, width = (side // 2 * 2 for side in sheets.shape[2:])
    if not height * width:
        return model
    a, b, c, d = (sheets[..., row:height:2, column:width:2] for row in (0, 1) for column in (0, 1))
    # In white noise a cell's twist is independent of its level and its slopes.
    levels, slopes, twists = (a + b + c + d) / 4, np.abs(a - d) + np.abs(b - c), np.abs(a + d - b - c) / 2
    inside = (levels > 0) & (levels < 1)
    if inside.sum() * FLAT_SHARE < LEAST_CELLS:
        return model
    finest = np.mean(np.array(model.spectra)[:, BLOCK // 2 :, BLOCK // 2 :]) if model.spectra else 1.0
    shares = []
    for at, curve in enumerate(model.curves * (len(sheets) // len(model.curves))):
        level = levels[at]
        if curve.slope:  # photon noise must show inside what is bright, not only at its edges
            among = inside[at] & (level >= np.quantile(level, (0.5, 0.995)).mean())
        else:
            among, level = inside[at], cv2.blur(level.reshape(-1, width // 2), (5, 5)).reshape(level.shape)
        if among.sum() * FLAT_SHARE >= LEAST_CELLS:
            flat = _flattest(slopes[at], among)
            shares.append(MEDIAN_TO_DEVIATION * np.median(twists[at][flat] / np.sqrt(curve(level[flat]) * finest)))
    if not shares or np.mean(shares) > model.sigma * (0.9 if model.uniform else 0.6):
        return model
    return NoiseModel(min(MEDIAN_TO_DEVIATION * float(np.median(twists[_flattest(slopes, inside)])), model.sigma))


def _flattest(slopes: np.ndarray, among: np.ndarray) -> np.ndarray:
    return among & (slopes <= np.quantile(slopes[among], FLAT_SHARE))
