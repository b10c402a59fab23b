"""Fast moving objects: accuracy on rendered balls, and speed."""

import time
from pathlib import Path

import cv2
import numpy as np
from harness import data_folder, print_table, psnr, timed
from skimage import data

import relens
from relens.io import read_picture
from relens.io.video import open_video
from relens.samples.fmo import Ball, filmed, thrown

FRAMES, PARTS = 10, 8
PHOTOS = ("coffee", "chelsea", "astronaut", "rocket")


def throw(seed: int, spin: float, exposure: float) -> tuple:
    rng = np.random.default_rng(seed)
    scene = cv2.resize(getattr(data, PHOTOS[seed % len(PHOTOS)])(), (640, 480)).astype(np.float32) * 0.8
    axis, path = rng.normal(size=3), thrown((60, 30), rng.uniform((0, 45), (30, 58)), rng.uniform(8, 16), 440)
    ball = Ball(path, rng.uniform(9, 16), axis / np.linalg.norm(axis) * spin, patch=rng.permutation([220, 60, 30]))
    frames = rng.normal([filmed(scene, [ball], index, exposure) for index in range(FRAMES)], 2)
    video = frames.round().clip(0, 255).astype(np.uint8)
    tracks, seconds = timed(lambda: relens.track_fmos(video, diameter=2 * ball.radius))
    (track,), slow = tracks, relens.temporal_super_resolve(video, factor=PARTS, tracks=tracks)
    misses, speeds, gains = [], [], []
    for index in track.frames:
        truth = np.array([path(index + exposure * moment) for moment in np.linspace(0, 1, 33)])
        misses.append(np.linalg.norm(track.positions(index, 16) - truth[1::2], axis=1).mean())
        speeds.append(track.speed(index) * exposure / np.linalg.norm(np.diff(truth, axis=0), axis=1).sum() - 1)
        period = np.array([path(index + moment) for moment in np.linspace(0, 1, 9)])
        low, high = np.maximum(period.min(axis=0) - 1.5 * ball.radius, 0), period.max(axis=0) + 1.5 * ball.radius
        box = np.s_[..., int(low[0]) : int(high[0]), int(low[1]) : int(high[1]), :]
        sharp = np.array([filmed(scene, [ball], index + part / PARTS, 1 / PARTS)[box] for part in range(PARTS)])
        gains.append(psnr(slow[index * PARTS : (index + 1) * PARTS][box], sharp) - psnr(video[index][box], sharp))
    rate = 100 * abs(track.spin_rate * 2 * np.pi / spin - 1)
    tilt = np.degrees(np.arccos(min(track.spin_axis @ ball.spin / spin, 1)))
    errors = np.mean(misses), 100 * np.abs(speeds).mean(), 100 * np.abs(speeds).max(), rate, tilt
    return spin, exposure, *map(float, errors), float(np.mean(gains)), float(np.min(gains)), FRAMES / seconds


def rally() -> np.ndarray:
    """Four seconds in which a spinning ball is never out of the picture."""
    scene = cv2.resize(data.coffee(), (640, 480)).astype(np.float32) * 0.8
    ball = Ball(lambda t: (240 + 180 * np.sin(0.23 * t), 320 + 260 * np.cos(0.23 * t)), 12, (0.2, 0.4, -0.3))
    rng = np.random.default_rng(0)
    return np.array([rng.normal(filmed(scene, [ball], t, 0.9), 2).clip(0, 255).astype(np.uint8) for t in range(120)])


def pace(name: str, video: np.ndarray) -> tuple:
    began = time.process_time()
    tracks, seconds = timed(lambda: relens.track_fmos(video))
    spent = time.process_time() - began
    seen = sum(len(track.seen) for track in tracks)
    return name, len(video), len(tracks), seen, len(video) / seconds, len(video) / spent


def deblatting(name: str, frame: np.ndarray, background: np.ndarray) -> tuple:
    return name, "×".join(map(str, frame.shape[1::-1])), timed(lambda: relens.deblat(frame, background), 3)[1]


def real_pairs(folder: Path) -> list[tuple]:
    frames = [file for file in sorted(folder.glob("fmo_pairs/*/*.png")) if "bgr" not in file.name]
    backgrounds = [file.with_name(f"{file.stem[:-1]}_bgr.png" if file.stem != "im" else "bgr.png") for file in frames]
    pairs = zip(frames, backgrounds, strict=True)
    return [(pair[0].stem, *(read_picture(file).without_alpha().data for file in pair)) for pair in pairs]


def main() -> None:
    folder = data_folder(__doc__, "fmo_webcam/*.avi (the FMO demo's clips) and fmo_pairs/*/*.png")
    cases = [(0.2, 1.0), (0.5, 0.75), (1.0, 1.0), (1.0, 0.5), (2.2, 0.75), (0.5, 1.0)]
    header = ("Spin, rad/frame", "Exposure", "Path, px", "Speed, mean %", "Speed, worst %", "Rate, %", "Axis, °")
    rows = (throw(seed, *case) for seed, case in enumerate(cases))
    print_table("Errors on bouncing balls, 640×480", (*header, "Gain, dB", "Least gain, dB", "Frames/s"), rows)
    video = rally()
    clips = [("rendered ball", video)]
    clips += [(file.stem, open_video(file)) for file in (sorted(folder.glob("fmo_webcam/*.avi")) if folder else [])]
    header = ("Clip", "Frames", "Tracks", "Sightings", "Frames/s", "Frames/CPU s")
    print_table("Tracking, 640×480", header, (pace(*clip) for clip in clips))
    pairs = [("rendered ball", video[0], np.median(video[3:18:3], axis=0)), *(real_pairs(folder) if folder else [])]
    print_table("Deblatting", ("Frame", "Size", "Seconds"), (deblatting(*pair) for pair in pairs))
    print("\nSkipped: the deblatting authors' code, which has no package and does not run on current SciPy.")


if __name__ == "__main__":
    main()
