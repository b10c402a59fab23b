"""A small, known job for each exportable task. Run as a script, it writes their bundles into a folder."""

import functools
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from skimage import data

import relens
from firmware_runtime.pixels import to_type


class Case(NamedTuple):
    task: str
    frames: np.ndarray
    truth: np.ndarray | None
    tile: int
    options: dict

    def export(self, path, **changes):
        relens.export(self.task, path, **{"like": self.frames, "tile": self.tile} | self.options | changes)
        return path


def captured(scene, sigma, seed=0):
    return to_type(scene + np.random.default_rng(seed).normal(0, sigma, scene.shape), np.uint8)


GREY = data.camera()[90:218, 180:330].astype(np.float32)
COLOUR = data.astronaut()[30:126, 160:280].astype(np.float32)
SHAKE = relens.path_psf([(0, 0), (3, 1), (4, 5)])


def _denoise():
    return Case("denoise", captured(COLOUR, 15), COLOUR, 64, {"channel_axis": -1, "prior": "tv"})


def _denoise_16_bit():
    frame = to_type((GREY + np.random.default_rng(0).normal(0, 15, GREY.shape)) * 200 + 8000, np.uint16)
    return Case("denoise", frame, GREY * 200 + 8000, 64, {"prior": "huber"})


def _denoise_learned():
    return Case("denoise", captured(COLOUR, 15)[:, :117], COLOUR[:, :117], 96, {"channel_axis": -1, "prior": "learned"})


def _deconvolve_learned():
    frame = captured(ndimage.convolve(GREY, SHAKE), 2)[:80, :100]
    return Case("deconvolve", frame, GREY[:80, :100], 96, {"psf": SHAKE, "prior": "learned"})


def _deconvolve():
    return Case("deconvolve", captured(ndimage.convolve(GREY, SHAKE), 2), GREY, 96, {"psf": SHAKE})


def _blind_deconvolve():
    return Case("blind_deconvolve", captured(ndimage.convolve(GREY, SHAKE), 1), GREY, 96, {"psf_size": 9})


def _diffuse():
    return Case("diffuse", captured(GREY, 10), GREY, 64, {"time": 2.0})


def _inpaint():
    dead = np.random.default_rng(0).random(COLOUR.shape[:2]) < 0.05
    dead[:, 40] = True
    return Case("inpaint", np.uint8(COLOUR * ~dead[..., None]), COLOUR, 64, {"channel_axis": -1, "mask": dead})


def burst(scene, moves, scale=2):
    """Frames that see the scene moved by these (rows, columns, degrees)."""
    height, width = scene.shape[:2]
    frames = []
    for seed, (rows, columns, degrees) in enumerate(moves):
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        matrix[:, 2] += np.multiply((columns, rows), scale)
        moved = cv2.warpAffine(scene, matrix, (width, height), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
        small = cv2.resize(cv2.GaussianBlur(moved, (0, 0), scale / 4), None, None, 1 / scale, 1 / scale, cv2.INTER_AREA)
        frames.append(captured(small, 2, seed))
    return np.stack(frames)


def _super_resolve():
    moves = [(0, 0, 0), (0.5, -3.1, 0.2), (2.1, 0.45, -0.3), (-1.4, 5.6, 0.1)]
    return Case("super_resolve", burst(COLOUR, moves), COLOUR, 48, {"channel_axis": -1})


def _depth_from_defocus():
    """Gravel in three upright bands, of which each is sharp in one slice. The lens breathes."""
    scene, slices = data.gravel()[:120, :180].astype(np.float32), []
    for index in range(3):
        blurs = [ndimage.gaussian_filter(scene, 2.0 * abs(index - band)) for band in range(3)]
        picture = np.hstack([blur[:, 60 * band : 60 * band + 60] for band, blur in enumerate(blurs)])
        zoom = cv2.getRotationMatrix2D((90, 60), 0, 1 + 0.015 * (index - 1))
        moved = cv2.warpAffine(picture, zoom, (180, 120), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
        slices.append(captured(moved, 2, index))
    return Case("depth_from_defocus", np.stack(slices), scene, 144, {})


MAKERS = {name[1:]: make for name, make in globals().copy().items() if name[0] == "_" and name[1] != "_"}


@functools.cache
def case(name):
    return MAKERS[name]()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name in MAKERS:
        case(name).export(folder / name, bundle=True)
