import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft
from skimage.restoration import denoise_tv_chambolle
from truth import colour_photograph, photograph, psnr, rms, with_noise

from relens import denoise

CLEAN = photograph(96)
NOISY = with_noise(CLEAN, 20)


@pytest.mark.parametrize("solver", ["dual", "primal-dual", "admm"])
def test_each_solver_reaches_scikit_images_minimiser(solver):
    noisy = NOISY[:40, :37]
    exact = denoise_tv_chambolle(noisy.astype(float), weight=15, eps=0, max_num_iter=3000)
    assert rms(denoise(noisy, prior="tv", weight=15, solver=solver, iterations=500) - exact) < 0.05
    assert rms(denoise(noisy, prior="tv", weight=15, solver=solver) - exact) < 0.5


def test_a_step_shrinks_by_weight_over_width():
    step = np.repeat([0.0, 10.0], [4, 8])
    np.testing.assert_allclose(
        denoise(step, prior="tv", weight=2, iterations=800), np.repeat([0.5, 9.75], [4, 8]), atol=1e-3
    )


def test_coupled_colours_shrink_along_their_common_direction():
    step = np.repeat([[0.0, 0.0], [6.0, 8.0]], 4, axis=0)
    result = denoise(step, prior="tv", weight=2, iterations=800, channel_axis=1)
    np.testing.assert_allclose(result[0], [0.3, 0.4], atol=1e-3)


def test_tikhonov_is_a_cosine_filter_that_knows_the_spacing():
    noisy = NOISY[:31, :40]
    rows, columns = (4 * np.sin(np.pi * np.arange(size) / size / 2) ** 2 for size in noisy.shape)
    exact = fft.idctn(fft.dctn(noisy) / (1 + 2 * (rows[:, None] / 9 + columns)))
    assert rms(denoise(noisy, prior="tikhonov", weight=2, spacing=(0.3, 0.1), iterations=200) - exact) < 0.01


@pytest.mark.parametrize(("prior", "gain"), [(None, 6), ("tv", 6), ("huber", 6), ("tikhonov", 4)])
def test_automatic_weights_are_good(prior, gain):
    assert psnr(denoise(NOISY, prior=prior), CLEAN) > psnr(NOISY, CLEAN) + gain


@pytest.mark.parametrize("fidelity", ["l1", "cauchy"])
def test_robust_fidelities_remove_stray_pixels(fidelity):
    rng = np.random.default_rng(0)
    spoilt = np.where(rng.random(CLEAN.shape) < 0.1, 255 * rng.integers(0, 2, CLEAN.shape), with_noise(CLEAN, 3))
    assert psnr(denoise(spoilt, fidelity=fidelity), CLEAN) > psnr(spoilt, CLEAN) + 10


def test_poisson_fidelity_keeps_counts_positive():
    counts = np.random.default_rng(0).poisson(CLEAN / 10)
    result = denoise(counts, fidelity="poisson")
    assert result.min() >= 0
    assert psnr(10 * result, CLEAN) > psnr(10 * counts, CLEAN) + 5
    assert result.sum() == pytest.approx(counts.sum(), rel=0.05)


@pytest.mark.parametrize("prior", [None, "tv"])
@pytest.mark.parametrize(("gain", "offset"), [(1e-8, 0), (200, 3000), (1, -500)])
def test_units_do_not_matter(prior, gain, offset):
    result = denoise(NOISY.astype(float) * gain + offset, prior=prior)
    assert rms((result.astype(float) - offset) / gain - denoise(NOISY, prior=prior)) < 0.02


def test_the_channel_axis_can_be_anywhere():
    noisy = with_noise(colour_photograph(48), 15)
    first = denoise(np.moveaxis(noisy, -1, 0), channel_axis=0)
    np.testing.assert_allclose(np.moveaxis(first, 0, -1), denoise(noisy, channel_axis=-1), atol=1e-2)


@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=4),
    st.sampled_from(["uint8", "int16", "float16", "float64", "bool"]),
)
def test_any_shape_and_type(shape, dtype):
    image = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    image.flags.writeable = False
    result = denoise(image)
    assert (result.shape, result.dtype) == (image.shape, np.float32)
    assert result.std() <= image.astype(float).std() * 1.01 + 1e-3


@pytest.mark.parametrize("value", [0, 7e-7, 60000])
def test_a_flat_picture_stays(value):
    np.testing.assert_allclose(denoise(np.full((20, 20), value)), value, rtol=1e-4, atol=0 if value else 1e-4)


def test_tiles_give_what_the_whole_does():
    noisy = with_noise(np.tile(photograph(256), (2, 2)), 25)
    crop = np.s_[130:380, 130:380]  # the tiles meet inside it, and it is small enough to be one tile itself
    tiled, whole = (denoise(part, prior="tv", weight=20, iterations=30) for part in (noisy, noisy[crop]))
    assert np.abs(tiled[crop] - whole)[32:-32, 32:-32].max() < 0.5


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.float32([[1, np.nan]]), {}, "image holds NaN"),
        (np.float32([[1, -np.inf]]), {}, "infinite"),
        (np.zeros((0, 4)), {}, "image is empty"),
        (np.ones((4, 4), complex), {}, "complex"),
        (np.array([["a"]]), {}, "real numbers"),
        (np.float64([[1e300, 0]]), {}, "scale it"),
        (NOISY, {"channel_axis": 2}, "channel_axis is 2"),
        (NOISY, {"prior": "smooth"}, "prior is 'smooth'.*'tv'"),
        (NOISY, {"weight": -1}, "weight is -1"),
        (NOISY, {"sigma": np.nan}, "sigma is nan"),
        (NOISY, {"iterations": 2.5}, "iterations is 2.5"),
        (NOISY, {"spacing": (1, 1, 1)}, "spacing"),
        (NOISY, {"engine": "cuda"}, "engine is 'cuda'"),
        (NOISY, {"solver": "dual", "fidelity": "l1"}, "cannot take.*'primal-dual'"),
        (-NOISY, {"fidelity": "poisson"}, "needs counts"),
    ],
)
def test_wrong_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        denoise(image, **options)
