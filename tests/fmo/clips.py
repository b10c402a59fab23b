"""Clips whose objects' paths and spins are known."""

import cv2
import numpy as np
from skimage import data

from relens.samples.fmo import filmed


def scene(shape=(200, 360), photo="coffee"):
    return cv2.resize(getattr(data, photo)(), shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) * 0.75


def straight(start, velocity):
    return lambda time: np.add(start, np.multiply(velocity, time))


def film(balls, frames=7, exposure=1.0, behind=None, noise=2.0, seed=0):
    """`behind` is a picture, or a function that gives one for each frame."""
    behind = scene() if behind is None else behind
    pictures = [filmed(behind(i) if callable(behind) else behind, balls, i, exposure) for i in range(frames)]
    return np.random.default_rng(seed).normal(pictures, noise).round().clip(0, 255).astype(np.uint8)


def path_errors(track, ball, exposure=1.0, frames=None):
    """Each frame's mean distance from the true path, in step with it."""
    moments = (np.arange(8) + 0.5) / 8 * exposure
    return np.array(
        [
            np.linalg.norm(track.positions(i, 8) - [ball.path(i + t) for t in moments], axis=1).mean()
            for i in frames or track.frames
        ]
    )


def with_waving_arm(behind, index):
    """A person at the left edge, whose sleeve and hand sweep up to two hands' widths in a frame."""
    poses = []
    for time in index + np.arange(8) / 8:
        picture, angle = behind.copy(), 0.9 * np.sin(0.35 * time)
        hand = np.array([30 + 110 * np.cos(angle), 100 + 110 * np.sin(angle)]).astype(int)
        cv2.ellipse(picture, (25 + int(3 * np.sin(time / 2)), 140), (25, 70), 0, 0, 360, (40, 60, 130), -1)
        cv2.line(picture, (30, 100), hand, (40, 60, 130), 14)
        poses.append(cv2.circle(picture, hand, 10, (230, 180, 150), -1))
    return np.mean(poses, axis=0)
