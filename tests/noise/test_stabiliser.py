import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data
from truth import psnr, with_noise

from relens import NoiseModel, denoise, estimate_noise
from relens.core.engines import NUMPY
from relens.core.noise import Curve, Stabiliser

SCENE = data.camera()[::2, ::2].astype(float)
PHOTONS = NoiseModel.of_camera(gain=1, mean=10)


def test_photon_noise_gets_anscombes_transform():
    counts = np.arange(200, dtype=np.float32)[None]
    stable = Stabiliser(PHOTONS, 1, 10)(NUMPY, counts)
    np.testing.assert_allclose(np.diff(stable), np.diff(2 * np.sqrt(counts + 3 / 8)), atol=1e-3)


@given(st.lists(st.floats(0.1, 10), min_size=1, max_size=4))
def test_any_curve_is_levelled_and_inverted(variances):
    curve = Curve(tuple(1000.0 * index for index in range(len(variances))), tuple(variances))
    stabiliser = Stabiliser(NoiseModel(2, (curve,)), 1, 500)
    levels = np.linspace(0, 4000, 401, dtype=np.float32)[None]
    stable = stabiliser(NUMPY, levels)
    np.testing.assert_allclose(np.diff(stable) * 2 * np.sqrt(curve(levels[:, 1:] - 5)), 10, rtol=0.02)
    np.testing.assert_allclose(stabiliser.inverse(NUMPY, stable, stable), levels, atol=0.01)


@pytest.mark.parametrize("rate", [0.1, 1, 10])
def test_the_inverse_has_no_bias(rate):
    counts = np.random.default_rng(0).poisson(rate, (1, 128, 128)).astype(np.float32)
    stabiliser = Stabiliser(PHOTONS, 1, rate)
    stable = stabiliser(NUMPY, counts)
    restored = stabiliser.inverse(NUMPY, np.full_like(stable, stable.mean()), stable)
    assert restored.mean() == pytest.approx(counts.mean(), rel=0.005)


@pytest.mark.parametrize("level", [0, 5, 10, 30, 250])
def test_clipping_is_inverted(level):
    clipped = np.clip(with_noise(np.full((1, 256, 256), level), 10), 0, 255)
    stabiliser = Stabiliser(NoiseModel(10, black=0, white=255), 1, 100)
    stable = stabiliser(NUMPY, clipped)
    assert stabiliser.inverse(NUMPY, stable.mean(keepdims=True), stable).item() == pytest.approx(level, abs=0.2)


def test_hot_pixels_go_and_sharp_beads_stay():
    picture = np.zeros((1, 32, 32), np.float32)
    picture[0, 8, 8] = 3000
    beads = ndimage.gaussian_filter(picture, (0, 0.7, 0.7))
    faulty = beads.copy()
    faulty[0, 20, 20], faulty[0, 0, 31] = 50, -50
    np.testing.assert_allclose(Stabiliser(NoiseModel(1, hot_pixels=True), 1, 0)(NUMPY, faulty), beads, atol=1e-3)


def photon_counts():
    return np.random.default_rng(0).poisson(SCENE / 8) * 8, SCENE


def smeared():
    return SCENE + 2.5 * ndimage.gaussian_filter(with_noise(0 * SCENE, 12), 0.7), SCENE


def clipped():
    return np.clip(with_noise(SCENE - 8, 35), 0, 255), np.maximum(SCENE - 8, 0)


def hot():
    return np.where(np.random.default_rng(1).random(SCENE.shape) < 0.004, 400, with_noise(SCENE, 8)), SCENE


def compressed(quality):
    scene = data.coffee()[50:306, 150:406]
    noisy = np.clip(with_noise(scene, 12), 0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", noisy, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], cv2.IMREAD_COLOR), scene


@pytest.mark.parametrize("prior", ["learned", "tv"])
@pytest.mark.parametrize("capture", [photon_counts, smeared, clipped, hot])
def test_the_model_beats_its_level_alone(capture, prior):
    noisy, truth = capture()
    alone = denoise(noisy, prior=prior, sigma=estimate_noise(noisy).sigma)
    assert psnr(denoise(noisy, prior=prior), truth) > psnr(alone, truth) + 0.1


@pytest.mark.parametrize("quality", [50, 75])
def test_compressed_noise_is_found(quality):
    noisy, truth = compressed(quality)
    assert psnr(denoise(noisy, channel_axis=-1), truth) > psnr(noisy, truth) + 1.5
