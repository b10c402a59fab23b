from typing import get_args

import dask.array
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from truth import colour_photograph, photograph, psnr, rms, with_noise

import relens
from relens import diffuse
from relens.catalog import TASKS
from relens.core.engines import NUMPY
from relens.core.stencils import conduction, operator_of, pairs
from relens.diffusion.flows import TENSOR_MARGIN
from relens.diffusion.task import Method

METHODS = get_args(Method)


@pytest.mark.parametrize("time", [0.1, 0.5, 8, 5000])
def test_isotropic_diffusion_is_a_gaussian_blur(time):
    volume = with_noise(np.zeros((7, 30, 41)), 50)
    blurred = ndimage.gaussian_filter(volume, np.sqrt(2 * time) / np.array([2.5, 1, 1]))
    assert np.abs(diffuse(volume, method="isotropic", time=time, spacing=(0.5, 0.2, 0.2)) - blurred).max() < 1e-3


@pytest.mark.parametrize("method", ["perona-malik", "edge-enhancing", "bilateral"])
def test_with_no_edges_to_keep_it_is_the_heat_equation(method):
    volume = ndimage.gaussian_filter(with_noise(np.zeros((20, 30, 30)), 50), 2)
    heated = ndimage.gaussian_filter(volume, (1, 2, 2))
    result = diffuse(volume, method=method, time=2, threshold=1e6, spacing=(2, 1, 1))
    assert rms(result - heated) < 0.15 * rms(volume - heated)


def test_perona_malik_follows_a_fine_explicit_scheme():
    noisy = with_noise(photograph(64), 15)
    fine = noisy.astype(float)
    for _ in range(100):
        p = np.pad(fine, 1, "edge")
        down, right = np.diff(p, axis=0), np.diff(p, axis=1)
        sideways = (down[1:] + down[:-1]) / 2, (right[:, 1:] + right[:, :-1]) / 2
        across_rows = (sideways[1][1:] + sideways[1][:-1]) / 2
        across_columns = (sideways[0][:, 1:] + sideways[0][:, :-1]) / 2
        rows = down[:, 1:-1] * np.exp(-(down[:, 1:-1] ** 2 + across_rows**2) / 40**2)
        columns = right[1:-1] * np.exp(-(right[1:-1] ** 2 + across_columns**2) / 40**2)
        fine += 0.04 * (np.diff(rows, axis=0) + np.diff(columns, axis=1))
    assert rms(diffuse(noisy, time=4, threshold=40) - fine) < 0.08 * rms(noisy - fine)


@pytest.mark.parametrize("spacing", [(1, 1), (1.5, 1), (1, 1, 1), (2, 1, 1)])
def test_curvature_flow_shrinks_a_ball_by_its_law(spacing):
    """r² falls by 2(N − 1) in a unit of time."""
    axes = np.ix_(*(np.arange(-20, 20, size) for size in spacing))
    radius = np.sqrt(sum(axis**2 for axis in axes))
    result = diffuse(radius**2, method="curvature-flow", time=10, spacing=spacing)
    shell = np.abs(radius - 8) < 2
    assert np.allclose((result - radius**2)[shell], 20 * (len(spacing) - 1), rtol=0.03)


def test_biased_diffusion_settles_on_the_minimiser_of_its_energy():
    noisy = with_noise(photograph(48), 10)
    minimiser = relens.denoise(noisy, prior="tikhonov", weight=2, iterations=200)
    assert rms(diffuse(noisy, method="biased", bias=0.5, time=40, threshold=1e6) - minimiser) < 0.02


def test_bilateral_matches_its_formula_at_one_pixel():
    noisy = with_noise(photograph(32), 10)
    squared = np.sum((np.indices((11, 11)) - 5) ** 2, axis=0)
    window = noisy[11:22, 11:22]
    weights = np.exp(-squared / 8 - (window - noisy[16, 16]) ** 2 / 30**2) * (squared <= 25)
    result = diffuse(noisy, method="bilateral", time=2, threshold=30)
    assert result[16, 16] == pytest.approx(np.average(window, weights=weights), abs=1e-3)


def test_coherence_enhancing_smooths_along_stripes_alone():
    rows, columns = np.indices((64, 64))
    stripes = 50 * np.sin(0.7 * rows + 0.4 * columns)
    result = diffuse(with_noise(stripes, 20), method="coherence-enhancing", time=8)
    assert rms((result - stripes)[8:-8, 8:-8]) < 7


@pytest.mark.parametrize("method", ["perona-malik", "edge-enhancing", "biased", "bilateral"])
def test_defaults_remove_noise_and_keep_edges(method):
    clean = colour_photograph(96)
    noisy = with_noise(clean, 25)
    assert psnr(diffuse(noisy, method=method, channel_axis=-1), clean) > psnr(noisy, clean) + 4


@given(st.lists(st.integers(1, 5), min_size=2, max_size=3), st.integers(0, 99))
def test_conduction_is_symmetric_and_within_its_bound(shape, seed):
    ndim, size = len(shape), int(np.prod(shape))
    normals = np.random.default_rng(seed).normal(size=(ndim, 1, *shape))
    normals /= np.linalg.norm(normals, axis=0)
    tensor = {(i, j): (i == j) - normals[i] * normals[j] for i, j in pairs(ndim)}
    matrix = operator_of(NUMPY, conduction(NUMPY, tensor, [1] * ndim))(np.eye(size).reshape(size, *shape))
    matrix = matrix.reshape(size, size)
    rates = np.linalg.eigvalsh(-matrix)
    assert np.allclose(matrix, matrix.T) and np.allclose(matrix.sum(axis=0), 0)
    assert rates.min() > -1e-9 and rates.max() <= 4 * ndim * TENSOR_MARGIN


@pytest.mark.parametrize("method", METHODS)
def test_a_long_time_is_stable(method):
    """A blow-up would be clipped to the extremes, and so would raise the spread."""
    noise = with_noise(np.zeros((8, 10, 12)), 1)
    result = diffuse(noise, method=method, time=100, threshold=2, spacing=(3, 1, 1))
    assert result.std() < 0.8 * noise.std() and noise.min() < result.min() <= result.max() < noise.max()


@given(st.sampled_from(METHODS), st.lists(st.integers(1, 9), min_size=1, max_size=3), st.sampled_from([1e-6, 300]))
def test_any_shape_in_any_units(method, shape, gain):
    picture = with_noise(np.zeros(shape), 1)
    scaled = diffuse(picture * gain + 5 * gain, method=method)
    assert scaled.dtype == np.float32
    assert np.allclose(scaled / gain - 5, diffuse(picture, method=method), atol=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_tiles_and_the_onnx_engine_give_the_whole_picture(method):
    noisy = with_noise(photograph(96), 15)
    whole = diffuse(noisy, method=method)
    plan = TASKS["diffuse"].plan(noisy[None], method=method)
    region = (slice(40, 56), slice(36, 60))
    assert np.abs(plan.run_region(noisy[None], region, "numpy")[0] - whole[region]).max() < 0.3
    assert np.abs(diffuse(noisy, method=method, engine="onnx") - whole).max() < 0.05


def test_a_dask_array_stays_lazy():
    noisy = with_noise(photograph(64), 15)
    lazy = diffuse(dask.array.from_array(noisy, 32))
    assert isinstance(lazy, dask.array.Array) and np.allclose(lazy, diffuse(noisy), atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_no_time_changes_nothing(method):
    assert np.allclose(diffuse(photograph(16), method=method, time=0), photograph(16), atol=1e-4)


@pytest.mark.parametrize("option", [{"method": "heat"}, {"time": -1}, {"time": 1e9}, {"threshold": 0}, {"scale": 1e6}])
def test_wrong_options_are_named(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))} is"):
        diffuse(photograph(16), **option)
