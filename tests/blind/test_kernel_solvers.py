import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, ndimage, optimize
from skimage import transform
from truth import assert_adjoint, photograph

from relens.blind.alternation import lp_share, shock_filter
from relens.blind.fusion import Fusion, common_psf
from relens.blind.kernels import centred, centroid, compact
from relens.blind.posterior import ClosedForm, StochasticGradients
from relens.blind.traced import estimate_psf
from relens.core.engines import NUMPY
from relens.core.kernel_fit import fit_kernels
from relens.core.kernel_step import central_lags, transfer_of


def random_kernels(count, side, seed=0):
    kernels = np.random.default_rng(seed).random((count, side, side), np.float32) ** 4
    return kernels / kernels.sum(axis=(1, 2), keepdims=True)


@given(st.integers(7, 20), st.integers(7, 20), st.sampled_from([1, 3, 7]))
def test_transfer_is_a_centred_convolution_and_lags_are_its_adjoint(rows, columns, side):
    shape, kernel = (rows, columns), random_kernels(1, side)
    scene = np.random.default_rng(1).normal(size=shape)

    def blur(kernels):
        return fft.irfft2(transfer_of(NUMPY, kernels, shape) * fft.rfft2(scene), shape)

    def correlate(frames):
        return central_lags(NUMPY, fft.rfft2(frames) * fft.rfft2(scene).conj(), shape, (side, side))

    np.testing.assert_allclose(blur(kernel)[0], ndimage.convolve(scene, kernel[0], mode="wrap"), atol=1e-5)
    assert_adjoint(blur, correlate, kernel.shape)


@pytest.mark.parametrize(("scale", "iterations", "error"), [(1, 24, 0.001), (2, 80, 0.1)])
def test_fit_recovers_each_frames_kernel(scale, iterations, error):
    scene, kernels = photograph(120), random_kernels(2, 5)
    frames = np.stack([transform.downscale_local_mean(ndimage.convolve(scene, one), scale) for one in kernels])
    trust = np.ones_like(frames)
    frames[:, 20:30, 20:30], trust[:, 20:30, 20:30] = 1000, 0
    found = fit_kernels(frames, scene[None], 5, scale=scale, trust=trust, iterations=iterations)
    assert np.abs(found - kernels).sum(axis=(1, 2)).max() < error


def test_lp_share_is_hard_thresholding_at_0_and_soft_at_1():
    slopes = np.float32([0.2, 3, 10])
    np.testing.assert_allclose(slopes * lp_share(NUMPY, slopes**2, 1.0), [0, 3, 10], atol=1e-3)
    np.testing.assert_allclose(slopes * lp_share(NUMPY, slopes**2, 1.0, 1.0), [0, 2, 9], atol=1e-3)


def test_shock_filter_steepens_an_edge_in_place():
    edge = np.tile(np.tanh(np.arange(-9.5, 10) / 3, dtype=np.float32), (1, 5, 1))
    np.testing.assert_allclose(shock_filter(NUMPY, edge, 1.0)[0, 2, 8:12], edge[0, 2, [7, 8, 11, 12]], atol=1e-6)


def test_centring_moves_all_kernels_alike_and_compacting_drops_specks():
    kernels = np.zeros((2, 9, 9), np.float32)
    kernels[0, 2, 6], kernels[1, 3, 6], kernels[1, 8, 0] = 1, 0.99, 0.01
    tidy = centred(compact(kernels), 0)
    assert tidy.shape == (2, 3, 3)
    np.testing.assert_allclose([centroid(kernel) for kernel in tidy], [[0, 0], [1, 0]])


@pytest.mark.parametrize("full", [False, True])
def test_both_updates_find_the_gaussian_posterior(full):
    rng = np.random.default_rng(0)
    root = rng.normal(size=(12, 6))
    precision, slope, mean = 400 * root.T @ root, rng.normal(0, 900, 6), np.full(6, 1 / 6)
    best = optimize.minimize(
        lambda taps: ((taps - mean) @ precision @ (taps - mean) / 2 + slope @ (taps - mean)) / 1000,
        mean,
        bounds=[(0, 1)] * 6,
        constraints={"type": "eq", "fun": lambda taps: taps.sum() - 1},
        tol=1e-12,
    ).x
    assert best.min() < 1e-9  # the bound matters here
    covariance = np.linalg.inv(precision) if full else np.diag(1 / np.diag(precision))
    for update, tolerance in ((ClosedForm(full), 1e-4), (StochasticGradients(full, rng, steps=1500), 0.06)):
        found = update(mean, precision, slope)
        np.testing.assert_allclose(found.mean, best, atol=tolerance / 5)
        np.testing.assert_allclose(found.covariance, covariance, atol=tolerance * covariance.max())


def test_fused_frames_are_the_scene_under_the_common_blur():
    scene, kernels = photograph(96), random_kernels(3, 7)
    frames, psf = np.stack([ndimage.convolve(scene, one) for one in kernels]), common_psf(kernels)
    fused = Fusion.of(kernels, np.ones_like(frames), robust=False).fuse(frames, psf)
    assert np.abs(fused - ndimage.convolve(scene, psf))[10:-10, 10:-10].mean() < 0.1


def test_the_traceable_estimate_finds_the_shake(shake):
    assert shake.likeness(estimate_psf(NUMPY, shake.blurred[None], 19, 1.0)[0], shake.psf) > 0.93
