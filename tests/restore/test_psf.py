import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

import relens


def moments(psf):
    offsets = np.indices(psf.shape).reshape(psf.ndim, -1) - np.floor_divide(psf.shape, 2)[:, None]
    return offsets @ psf.ravel(), (offsets * psf.ravel()) @ offsets.T


@given(st.floats(0.7, 5), st.floats(0.7, 5))
def test_gaussian_has_its_variance_plus_the_pixels(rows, columns):
    _, spread = moments(relens.gaussian_psf((rows, columns)))
    np.testing.assert_allclose(spread, np.diag([rows**2, columns**2]) + np.eye(2) / 12, rtol=5e-3, atol=1e-4)


@given(st.floats(1.6, 12))
def test_disc_is_flat_inside_and_matches_counted_area(radius):
    psf = relens.disc_psf(radius)
    side = len(psf)
    fine = (np.arange(side * 40) + 0.5) / 40 - side / 2
    area = (np.hypot(fine[:, None], fine) < radius).reshape(side, 40, side, 40).mean((1, 3))
    np.testing.assert_allclose(psf * np.pi * radius**2, area, atol=0.015)


@given(st.floats(6, 40), st.floats(-180, 180))
def test_motion_has_its_length_and_direction(length, angle):
    centre, spread = moments(relens.motion_psf(length, angle))
    direction = np.array([-np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    np.testing.assert_allclose(centre, 0, atol=1e-4)
    np.testing.assert_allclose(spread, length**2 / 12 * np.outer(direction, direction), atol=0.26)


def test_tiny_blurs_are_one_pixel():
    assert relens.motion_psf(0).tolist() == relens.disc_psf(0.3).tolist() == [[1]]


def test_a_path_spends_its_time_by_length():
    psf = relens.path_psf([(0, 0), (0, 30), (10, 30)])
    assert np.sort(psf.sum(axis=1))[-2:].sum() == pytest.approx(0.75, abs=0.03)


def test_a_slow_lens_gives_airys_pattern_and_axial_zero():
    psf = relens.widefield_psf(0.2, 500, 1.0, voxel_size=(2.475, 0.1, 0.1), shape=(31, 41, 41))
    v = 2 * np.pi * 0.2 / 0.5 * 0.1 * np.arange(1, 21)
    np.testing.assert_allclose(psf[15, 20, 21:] / psf.max(), (2 * special.j1(v) / v) ** 2, atol=0.01)
    assert np.argmin(psf[15:30, 20, 20]) == 10  # at λ / (1 − cos θ) = 24.75 µm


def test_widefield_planes_all_hold_the_same_light():
    planes = relens.widefield_psf(voxel_size=(0.2, 0.1, 0.1), shape=(5, 121, 121)).sum((1, 2))
    np.testing.assert_allclose(planes, 0.2, rtol=0.02)


def test_a_closed_pinhole_squares_the_widefield_psf():
    optics = {"voxel_size": (0.15, 0.02, 0.02), "shape": (9, 31, 31)}
    confocal, widefield = relens.confocal_psf(pinhole=0.15, excitation=520, **optics), relens.widefield_psf(**optics)
    np.testing.assert_allclose(confocal / confocal.max(), (widefield / widefield.max()) ** 2, atol=0.03)


def test_resampling_matches_sampling_anew():
    coarse = relens.resample_psf(relens.gaussian_psf((5, 2)), (0.1, 0.2), (0.25, 0.1))
    centre, spread = moments(coarse)
    np.testing.assert_allclose(centre, 0, atol=1e-3)
    np.testing.assert_allclose(np.sqrt(np.diag(spread)), (2, 4), rtol=0.03)


def test_beads_give_a_centred_psf_without_background_or_clumps():
    rng = np.random.default_rng(0)
    grid = np.indices((40, 90, 90)).T
    places = [(19.3, 20.6, 20.2), (21.5, 65.1, 24.7), (18.8, 30.4, 68.5), (20, 68, 66), (20, 68, 72)]
    light = sum(400 * np.exp(-(((grid - place) / (2.5, 1.3, 1.3)) ** 2).sum(-1).T / 2) for place in places)
    psf = relens.psf_from_beads(rng.poisson(light + 100))
    centre, spread = moments(psf)
    np.testing.assert_allclose(centre, 0, atol=0.15)
    np.testing.assert_allclose(np.sqrt(np.diag(spread)), (2.5, 1.3, 1.3), rtol=0.15)
    assert ndimage.maximum_position(psf) == tuple(np.floor_divide(psf.shape, 2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: relens.gaussian_psf(0), "sigma is 0"),
        (lambda: relens.disc_psf(1e9), "largest"),
        (lambda: relens.motion_psf(5, np.nan), "angle"),
        (lambda: relens.path_psf([1, 2, 3]), "pairs"),
        (lambda: relens.widefield_psf(1.4, 520, 1.0, voxel_size=(1, 1)), "below refractive_index"),
        (lambda: relens.widefield_psf(1.4, 0.52, voxel_size=(1, 1)), "nanometres"),
        (lambda: relens.psf_from_beads(np.random.default_rng(0).poisson(9, (20, 40, 40))), "no bead"),
    ],
)
def test_wrong_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
