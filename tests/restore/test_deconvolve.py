from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal
from skimage import data
from skimage.restoration import richardson_lucy
from truth import blurred_pair, colour_photograph, photograph, psnr, rms, with_noise

from relens import deconvolve, denoise, disc_psf, gaussian_psf, motion_psf, path_psf
from relens.catalog import TASKS

PSF = path_psf([(0, 0), (2, 6), (7, 7)])
CLEAR, SHARP = blurred_pair(photograph(112), PSF)
BLURRED = with_noise(CLEAR, 1.5)
METHODS = ["variational", "wiener", "richardson-lucy"]


@pytest.mark.parametrize(
    ("options", "gain"),
    [
        ({}, 8),
        ({"prior": "tv"}, 8),
        ({"prior": "huber"}, 8),
        ({"prior": "tikhonov"}, 5),
        ({"fidelity": "poisson"}, 7),
        ({"method": "wiener"}, 5),
        ({"method": "richardson-lucy"}, 4.5),
        ({"method": "richardson-lucy", "prior": "tv"}, 5),
    ],
)
def test_defaults_sharpen_up_to_the_rim(options, gain):
    result = deconvolve(BLURRED, PSF, **options)
    assert psnr(result, SHARP) > psnr(BLURRED, SHARP) + gain
    rim = np.pad(np.zeros(np.subtract(SHARP.shape, 8), bool), 4, constant_values=True)
    assert rms((result - SHARP)[rim]) < rms((BLURRED - SHARP)[rim])
    assert result.mean() == pytest.approx(SHARP.mean(), rel=0.005)


def test_tikhonov_equals_the_dense_solution_with_unknown_borders():
    psf, frame = np.array([0.5, 0.3, 0.2]), BLURRED[20, :28].astype(float)  # the scene is then exactly 30 long
    blur = np.transpose([np.convolve(impulse, psf, "valid") for impulse in np.eye(30)])
    slopes = np.diff(np.eye(30), axis=0)
    exact = np.linalg.solve(blur.T @ blur + 0.1 * slopes.T @ slopes, blur.T @ frame)[1:-1]
    np.testing.assert_allclose(deconvolve(frame, psf, prior="tikhonov", weight=0.1, iterations=300), exact, atol=0.02)
    wiener = deconvolve(frame, psf, method="wiener", weight=0.1, iterations=300)
    np.testing.assert_allclose(wiener[6:-6], exact[6:-6], atol=0.05)


def test_no_blur_is_denoising():
    options = {"prior": "tv", "weight": 5, "iterations": 400}
    assert rms(deconvolve(BLURRED[:40, :40], [[7]], **options) - denoise(BLURRED[:40, :40], **options)) < 0.05


@pytest.mark.parametrize("shape", [(3, 3), (4, 6), (5, 2)])
def test_the_psf_is_a_convolution_centred_at_half_its_shape(shape):
    psf = np.zeros(shape)
    psf[shape[0] // 2 - 1, shape[1] // 2] = 3
    assert rms((deconvolve(ndimage.convolve(SHARP, psf / 3), psf, weight=1e-3) - SHARP)[2:-2]) < 0.5


@pytest.mark.parametrize("fidelity", ["l1", "cauchy"])
def test_robust_fidelities_survive_stray_pixels(fidelity):
    spoilt = np.where(np.random.default_rng(0).random(BLURRED.shape) < 0.05, 255, BLURRED)
    assert psnr(deconvolve(spoilt, PSF, fidelity=fidelity), SHARP) > psnr(BLURRED, SHARP) + 3


@pytest.mark.parametrize("method", METHODS)
def test_untrusted_pixels_are_ignored(method):
    trust = np.random.default_rng(0).random(BLURRED.shape) > 0.05
    result = deconvolve(np.where(trust, BLURRED, 255), PSF, method=method, trust=trust, sigma=1.5)
    assert psnr(result, SHARP) > psnr(BLURRED, SHARP) + 3


def test_each_channel_can_have_its_own_blur():
    psfs = np.stack([np.pad(motion_psf(8, 0), ((4, 4), (0, 0))), np.pad(motion_psf(8, 90), ((0, 0), (4, 4)))], -1)
    pairs = [blurred_pair(colour_photograph(80)[..., channel], psfs[..., channel]) for channel in range(2)]
    blurred, sharp = (np.stack(parts, -1) for parts in zip(*pairs, strict=True))
    assert psnr(deconvolve(blurred, psfs, channel_axis=-1, sigma=0.2), sharp) > psnr(blurred, sharp) + 6


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gain", [1e-8, 250])
def test_units_do_not_matter(method, gain):
    offset = 0 if method == "richardson-lucy" else 40 * gain
    result = deconvolve(BLURRED.astype(float) * gain + offset, PSF, method=method)
    assert rms((result.astype(float) - offset) / gain - deconvolve(BLURRED, PSF, method=method)) < 0.05


@given(st.tuples(*[st.integers(1, 20)] * 4), st.sampled_from(METHODS))
def test_any_sizes_leave_a_flat_picture_flat(sizes, method):
    result = deconvolve(np.full(sizes[:2], 9, np.uint16), np.ones(sizes[2:]), method=method)
    np.testing.assert_allclose(result, np.full(sizes[:2], 9), rtol=2e-3)


def beads():
    rng = np.random.default_rng(0)
    psf = gaussian_psf((2, 1.2, 1.2))
    blurred, sharp = blurred_pair(ndimage.gaussian_filter((rng.random((36, 50, 50)) < 1e-3) * 3e4, 1) + 1, psf)
    return rng.poisson(blurred).astype(np.uint16), psf, sharp


def test_richardson_lucy_needs_under_half_of_scikit_images_steps_and_keeps_the_light():
    counts, psf, sharp = beads()
    ours = deconvolve(counts, psf, method="richardson-lucy", iterations=12)
    theirs = richardson_lucy(counts.astype(float), psf, num_iter=30, clip=False)
    assert rms((ours - sharp)[5:-5, 5:-5, 5:-5]) < 1.02 * rms((theirs - sharp)[5:-5, 5:-5, 5:-5])
    assert ours.sum() == pytest.approx(sharp.sum(), rel=0.02)


def test_richardson_lucy_stops_near_its_best():
    counts, psf, sharp = beads()
    errors = [
        rms(deconvolve(counts, psf, method="richardson-lucy", iterations=n) - sharp) for n in (4, 8, 16, 32, None)
    ]
    assert errors[-1] < 1.25 * min(errors)


@pytest.mark.parametrize("method", METHODS)
def test_background_is_taken_away(method):
    counts, psf, sharp = beads()
    result = deconvolve(counts + 100, psf, method=method, background=100)
    assert result.mean() == pytest.approx(sharp.mean(), rel=0.1)


def test_zeros_and_a_lone_photon_stay_finite():
    dark = np.zeros((40, 40))
    assert deconvolve(dark, disc_psf(2), method="richardson-lucy").max() < 1e-3
    dark[20, 20] = 1
    assert deconvolve(dark, disc_psf(2), method="richardson-lucy").sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_tiles_give_what_the_whole_does(method):
    blurred = with_noise(signal.fftconvolve(data.camera()[100:260], PSF, "valid"), 1.5)[None]
    plan = TASKS["deconvolve"].plan(blurred, psf=PSF, method=method).counted(blurred)
    tiled = replace(plan, tile_samples=50_000).run(blurred)
    assert 0 < rms(tiled - plan.run(blurred)) < 0.5


@pytest.mark.parametrize(
    ("psf", "options", "message"),
    [
        (np.zeros((3, 3)), {}, "psf sums to 0"),
        (np.full((3, 3), np.nan), {}, "psf holds NaN"),
        (np.ones((3, 3, 3)), {}, "psf has 3 axes"),
        (PSF, {"method": "magic"}, "method is 'magic'"),
        (PSF, {"method": "wiener", "prior": "tv"}, "with method 'wiener', prior is 'tv'"),
        (PSF, {"solver": "dual"}, "and a blur; use .*'admm'"),
        (PSF, {"trust": np.ones((3, 3))}, "trust has shape"),
        ([[-1, 3, -1]], {"method": "richardson-lucy"}, "negative"),
    ],
)
def test_wrong_input_is_named(psf, options, message):
    with pytest.raises(ValueError, match=message):
        deconvolve(BLURRED, psf, **options)
