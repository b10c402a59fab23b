from dataclasses import replace
from importlib import resources

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal
from skimage import data
from truth import blurred_pair, colour_photograph, photograph, psnr, rms, with_noise

from firmware_runtime import Restorer
from relens import NoiseModel, deconvolve, denoise, export, motion_psf
from relens.core.engines import NUMPY
from relens.core.namespace import Namespace
from relens.core.solvers.reaction_diffusion import denoised
from relens.restore import learned

EVERYTHING = replace(NoiseModel.of_camera(gain=2, mean=100), hot_pixels=True, white=255.0)


@pytest.mark.parametrize("xp", [NUMPY, Namespace(np)], ids=["numpy", "plain"])
@pytest.mark.parametrize(("side", "mode"), [(1, "constant"), (3, "constant"), (3, "edge")])
def test_a_filter_bank_correlates(xp, side, mode):
    x, filters, bias = (with_noise(np.zeros(shape), 1) for shape in ((2, 5, 7, 3), (side, side, 3, 4), (2, 4)))
    padded = np.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2, (0, 0)], mode)
    each = [signal.correlate(padded, filters[None, ..., index], "valid") for index in range(4)]
    expected = np.concatenate(each, 3) + bias[:, None, None]
    np.testing.assert_allclose(xp.filter_bank(x, filters, bias, mode), expected, atol=1e-4)


def test_the_weights_are_small():
    assert len(resources.files("relens.core.solvers").joinpath("reaction_diffusion.npz").read_bytes()) < 500_000


@pytest.mark.parametrize(("sigma", "bm3d"), [(15, 31.1), (25, 28.62), (50, 25.78)])
def test_it_matches_bm3d_on_a_picture_that_it_was_not_trained_on(sigma, bm3d):
    """The figures are those of the bm3d package 4.0.3, told the noise level."""
    assert psnr(np.clip(denoise(with_noise(data.coins(), sigma)), 0, 255), data.coins()) > bm3d


def test_colours_are_restored_together():
    scene = data.stereo_motorcycle()[0][150:278, 300:428]
    noisy = with_noise(scene, 25)
    apart = np.dstack([denoise(noisy[..., channel]) for channel in range(3)])
    assert psnr(denoise(noisy, channel_axis=-1), scene) > psnr(apart, scene) + 1


def test_one_stain_does_not_show_in_another():
    noisy = with_noise(np.stack([photograph(), np.full((128, 128), 50)]), 10)
    np.testing.assert_allclose(denoise(noisy, channel_axis=0, sigma=10)[1], denoise(noisy[1], sigma=10), atol=0.01)


def test_pure_noise_gives_a_flat_picture():
    restored = denoise(with_noise(np.full((200, 200), 100), 10))
    assert restored.std() < 0.6
    assert np.abs(restored - 100).max() < 6


@pytest.mark.parametrize("name", ["camera", "coins", "page", "shepp_logan_phantom", "horse"])
def test_a_clean_picture_comes_back(name):
    clean = getattr(data, name)().astype(float)
    assert rms(denoise(clean) - clean) < clean.max() * 10 ** (-45 / 20)


def test_a_constant_picture_comes_back_exactly():
    assert np.all(denoise(np.full((20, 30), 7.0)) == 7)


def beads(width):
    """Peaks of 1, a hundred of them, and the areas round them."""
    spots = np.zeros((330, 330))
    spots[16::33, 16::33] = 2 * np.pi * width**2
    return ndimage.gaussian_filter(spots, width), ndimage.maximum_filter(spots > 0, int(6 * width) + 3)


@pytest.mark.parametrize("photons", [False, True])
@pytest.mark.parametrize("width", [1, 1.5, 2.5])
def test_dim_beads_keep_their_intensity(width, photons):
    """Their peaks are five times the noise of the ground."""
    peaks, areas = beads(width)
    truth = 4 + 10 * peaks
    noisy = np.random.default_rng(0).poisson(truth) if photons else with_noise(truth, 2)
    assert (denoise(noisy) - 4)[areas].sum() == pytest.approx((noisy - 4)[areas].sum(), rel=0.02)


def lettering():
    page = np.full((128, 256), 220, np.uint8)
    for row in range(20, 128, 26):
        cv2.putText(page, "Relens, page 42 of 97", (2, row), 0, 0.7, 30, 1)
    return page


@pytest.mark.parametrize("sigma", [8, 30])
@pytest.mark.parametrize(
    "scene", [150 * beads(1.0)[0][:200, :200], lettering(), data.page()], ids=["spots", "text", "page"]
)
def test_it_is_no_worse_than_total_variation_on_what_is_no_photograph(scene, sigma):
    noisy = with_noise(scene, sigma)
    assert psnr(denoise(noisy), scene) > psnr(denoise(noisy, prior="tv"), scene)


def test_a_volume_gains_from_its_depth():
    scene = ndimage.gaussian_filter(
        200.0 * (ndimage.gaussian_filter(with_noise(np.zeros((19, 50, 60)), 1), 4) > 0), 1.2
    )
    noisy = with_noise(scene, 20)
    rivals = denoise(noisy), np.stack([denoise(sheet, sigma=20) for sheet in noisy])
    assert psnr(denoise(noisy, prior="learned"), scene) > max(psnr(rival, scene) for rival in rivals) + 1


@given(st.floats(-6, 2.4), st.floats(-100, 100), st.integers(1, 40), st.integers(1, 40))
def test_any_size_and_any_units(exponent, offset, height, width):
    noisy, scale = with_noise(photograph(40)[:height, :width], 15), 10**exponent
    expected = denoise(noisy, prior="learned", sigma=15)
    restored = denoise(scale * (noisy + offset), prior="learned", sigma=15 * scale)
    assert restored.dtype == np.float32
    np.testing.assert_allclose(restored / scale - offset, expected, atol=0.02)


def test_strength_runs_from_nothing_to_smoother():
    noisy = with_noise(photograph(64), 15)
    changes = [rms(denoise(noisy, strength=strength) - noisy) for strength in (0, 0.5, 1, 2)]
    assert changes[0] < 1e-3
    assert changes == sorted(set(changes))


def test_tiles_equal_the_whole(monkeypatch):
    noisy = with_noise(data.camera()[100:401, 200:330], 20)
    whole = denoise(noisy, sigma=20)
    monkeypatch.setattr(learned, "TILE", 20_000)
    assert 0 < rms(denoise(noisy, sigma=20) - whole) < 0.15


@pytest.mark.parametrize(
    "options",
    [{"weight": 5}, {"solver": "dual"}, {"iterations": 9}, {"fidelity": "l1"}, {"order": 2}, {"spacing": (3, 1)}],
)
def test_options_of_an_energy_choose_total_variation(options):
    noisy = with_noise(photograph(32), 10)
    np.testing.assert_array_equal(denoise(noisy, **options), denoise(noisy, prior="tv", **options))
    if "spacing" not in options:
        with pytest.raises(ValueError, match=next(iter(options))):
            denoise(noisy, prior="learned", **options)


def test_the_denoiser_for_other_solvers():
    scene = np.moveaxis(colour_photograph(50), 2, 0)
    assert psnr(denoised(NUMPY, with_noise(scene, 20), 20.0), scene) > 30


def test_deconvolution_beats_total_variation():
    psf = motion_psf(11, 30)
    blurred, sharp = blurred_pair(photograph(140), psf)
    noisy = with_noise(blurred, 2.5)
    assert psnr(deconvolve(noisy, psf, prior="learned"), sharp) > psnr(deconvolve(noisy, psf), sharp) + 0.5


@pytest.mark.parametrize("engine", ["jax", "onnx"])
@pytest.mark.parametrize(
    "restore",
    [
        lambda **options: denoise(colour_photograph(27), sigma=EVERYTHING, channel_axis=-1, **options),
        lambda **options: deconvolve(photograph(27), motion_psf(5, 20), prior="learned", **options),
    ],
    ids=["denoise", "deconvolve"],
)
def test_engines_agree(engine, restore):
    np.testing.assert_allclose(restore(engine=engine), restore(engine="numpy"), atol=0.03)


@pytest.mark.parametrize("prior", ["learned", "tv"])
def test_the_device_takes_the_noise_level_at_run_time(tmp_path, prior):
    noisy = with_noise(photograph(96), 10)
    export("denoise", tmp_path / "model.onnx", like=noisy, prior=prior, sigma=EVERYTHING, tile=96)
    expected = denoise(noisy, prior=prior, sigma=EVERYTHING)
    restorer = Restorer(tmp_path / "model.onnx")
    assert rms(restorer.run(noisy) - expected) < 0.3
    assert rms(restorer.run(noisy, sigma=2.0) - noisy) < rms(expected - noisy) / 2
