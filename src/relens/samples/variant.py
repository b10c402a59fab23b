"""Samples for space-variant deblurring, and the simulations behind them, which share no code with the method."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from firmware_runtime.gyro_log import GyroLog

from ..io import read_picture, write_picture
from ..picture import Picture
from . import sample_path
from .restore import LayerData

CAMERA = {"exposure": 0.08, "focal_length": 600.0, "start": 0.1, "readout": 0.02}
MARGIN = 24  # of the scene, outside the frame
MOMENTS = 64


def hand_shake(seed: int, turns: tuple[float, float, float], exposure: float = 0.08, start: float = 0.1) -> GyroLog:
    """A log at 500 Hz in which the camera turns through so many radians about x, y and z during the exposure."""
    from scipy import ndimage

    times = np.arange(150) / 500
    rates = ndimage.gaussian_filter1d(np.random.default_rng(seed).normal(size=(150, 3)), 7, axis=0)
    angles = np.cumsum(rates[(times >= start) & (times < start + exposure)], axis=0) / 500
    return GyroLog(times, rates * turns / np.ptp(angles, axis=0))


def shaken(
    scene: np.ndarray, log: GyroLog, *, exposure: float, focal_length: float, start: float, readout: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The frame that a turning camera takes, and the sharp one that it would have taken in each row's mean pose."""
    from scipy.spatial.transform import Rotation, Slerp

    steps = Rotation.from_rotvec((log.rates[1:] + log.rates[:-1]) / 2 * np.diff(log.times)[:, None])
    poses = [Rotation.identity()]
    for index in range(len(steps)):
        poses.append(poses[-1] * steps[index])
    pose = Slerp(log.times, Rotation.concatenate(poses))
    middle = pose(start + readout / 2 + np.linspace(0, exposure, MOMENTS)).mean()
    scene, centre = scene.astype(np.float32), (np.array(scene.shape[1::-1], np.float32) - 1) / 2
    x, y = np.meshgrid(*(np.arange(MARGIN, side - MARGIN) - (side - 1) / 2 for side in scene.shape[1::-1]))
    rays = np.stack([x, y, np.full_like(x, focal_length)], -1).astype(np.float32)
    frame, mean_place = 0.0, 0.0
    for moment in start + (np.arange(MOMENTS) + 0.5) / MOMENTS * exposure:
        turns = (middle.inv() * pose(moment + np.linspace(0, readout, len(rays)))).as_matrix()
        seen = rays @ turns.swapaxes(1, 2).astype(np.float32)
        place = seen[..., :2] / seen[..., 2:] * np.float32(focal_length) + centre
        frame += cv2.remap(scene, place, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT) / MOMENTS
        mean_place += place / MOMENTS
    return np.asarray(frame), cv2.remap(scene, mean_place, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def passing(
    ground: np.ndarray, thing: np.ndarray, outline: np.ndarray, move: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A thing, cut out by `outline`, that moves by (rows, columns): the frame, the sharp one, and the smear's area."""
    cover = outline.astype(np.float32).reshape(outline.shape + (1,) * (ground.ndim - 2)) * np.ones_like(
        ground, np.float32
    )

    def smeared(layer: np.ndarray) -> Any:
        shifts = np.outer((np.arange(MOMENTS) + 0.5) / MOMENTS - 0.5, move[::-1])
        return sum(cv2.warpAffine(layer, np.c_[np.eye(2), shift], outline.shape[::-1]) for shift in shifts) / MOMENTS

    frame = smeared(cover * thing) + (1 - smeared(cover)) * ground
    return frame, cover * thing + (1 - cover) * ground, smeared(outline.astype(np.float32)) > 0.02


def make(folder: Path) -> None:
    from skimage import data

    rng = np.random.default_rng(2)
    log = hand_shake(4, (0.012, 0.018, 0.04))
    frame, _ = shaken(data.astronaut()[:448, 16:464], log, **CAMERA)
    write_picture(folder / "turned.png", Picture.of(rng.normal(frame, 1.5)).as_type(np.uint8))
    table = np.c_[log.times, np.degrees(log.rates) + rng.normal(0, 0.05, log.rates.shape)]
    header = "time (s),gyro x (deg/s),gyro y (deg/s),gyro z (deg/s)"
    np.savetxt(folder / "turned_gyro.csv", table, "%.3f", ",", header=header, comments="")

    ground = data.coffee()[60:360, 150:570]
    outline = cv2.ellipse(np.zeros(ground.shape[:2], np.uint8), (230, 150), (105, 100), 0, 0, 360, 1, -1)
    frame, _, _ = passing(ground, np.roll(data.astronaut()[:300, :420], 30, 0), outline, (-5, 17))
    write_picture(folder / "passing.png", Picture.of(rng.normal(frame, 1.5)).as_type(np.uint8))


def turned() -> LayerData:
    return _layer("turned", blur="gyroscope", gyro=str(sample_path("turned_gyro.csv")), **CAMERA)


def moving_object() -> LayerData:
    return _layer("passing", blur="objects")


def _layer(name: str, **settings: Any) -> LayerData:
    details = {"name": name, "rgb": True, "metadata": {"deblur_variant": settings}}
    return [(read_picture(sample_path(f"{name}.png")).data, details, "image")]
