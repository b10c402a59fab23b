"""Eight 12-megapixel colour frames at scale 2: time, peak memory, and waits for progress. It takes minutes."""

import time

import cv2
import numpy as np
from harness import peak_megabytes, print_table, psnr, timed
from skimage import data

import relens

ROWS, COLUMNS, COUNT = 3000, 4000, 8


def mirrored(picture, rows, columns):
    return np.pad(picture, [(0, rows - picture.shape[0]), (0, columns - picture.shape[1]), (0, 0)], "symmetric")


def burst(photo):
    """The photograph, mirrored over and over, as a slightly turning camera sees it."""
    rng = np.random.default_rng(0)
    scene = mirrored(cv2.GaussianBlur(photo, (0, 0), 0.5), 2 * ROWS, 2 * COLUMNS)
    frames = np.empty((COUNT, ROWS, COLUMNS, 3), np.uint8)
    for index in range(COUNT):
        move = cv2.getRotationMatrix2D((COLUMNS, ROWS), rng.normal(0, 0.1) * (index > 0), 1)
        move[:, 2] += rng.uniform(-20, 20, 2) * (index > 0)
        moved = cv2.warpAffine(scene, move, scene.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        small = cv2.resize(moved, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        frames[index] = np.clip(small + rng.integers(-3, 4, small.shape, np.int8), 0, 255)
    return frames


if __name__ == "__main__":
    frames, calls = burst(data.coffee()), []
    result, seconds = timed(
        lambda: relens.super_resolve(frames, channel_axis=-1, progress=lambda _: calls.append(time.perf_counter()))
    )
    peak, part = peak_megabytes(), np.s_[100:2000, 100:2000]
    truth = mirrored(data.coffee(), 2000, 2000)[part]
    bicubic = cv2.resize(frames[0, :1100, :1100], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    gain = psnr(result.image[part], truth) - psnr(bicubic[part], truth)
    header = ("Seconds", "Peak MB, with the frames", "Longest wait for progress, s", "dB over bicubic")
    print_table("Eight 12-megapixel frames, scale 2", header, [(seconds, round(peak), np.diff(calls).max(), gain)])
