"""Blurs that are found from the picture."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from truth import blurred_pair, photograph, psnr, with_noise

from relens import blind_deconvolve, deblur_variant, disc_psf, path_psf
from relens.blind.kernels import spread
from relens.core.alignment import align, warp
from relens.samples.variant import hand_shake, passing, shaken
from relens.variant.poses import Poses


def aligned_psnr(result, sharp):
    """A blind method cannot know where the kernels' centre was."""
    return psnr(
        warp(result, align(sharp, result, "translation").motion, "cubic")[12:-12, 12:-12], sharp[12:-12, 12:-12]
    )


def test_a_pose_moves_each_place_as_a_rotation_does():
    density = np.zeros((5, 21, 21), np.float32)
    density[4, 10, 14] = 1  # a yaw of 4 pixels, and a roll of 3 at the corners
    kernels = Poses(density, width=0.5, step=1.5, origin=2).kernels(np.array([[0, 0], [0, 1], [1, 0]]))
    np.testing.assert_allclose([ndimage.center_of_mass(one) for one in kernels], [(10, 14), (13, 16), (10, 11)])


def test_the_slope_of_the_poses_is_the_adjoint_of_their_kernels():
    rng, places = np.random.default_rng(0), np.array([[0.5, -0.3], [-0.6, 0.7]])
    density, slopes = (
        np.pad(rng.random((3, 5, 5), np.float32), [(0, 0), (5, 5), (5, 5)]),
        rng.random((2, 15, 15), np.float32),
    )
    poses = Poses(density / density.sum(), width=0.4, origin=0.7)
    assert np.vdot(poses.kernels(places), slopes) == pytest.approx(
        np.vdot(poses.density, poses._gathered(slopes, places)), rel=2e-3
    )


@pytest.fixture(scope="module")
def rolled():
    scene = data.astronaut().mean(2)[:368, 40:408]
    blurred, sharp = shaken(scene, hand_shake(3, (0.01, 0.012, 0.055)), exposure=0.08, focal_length=700, start=0.1)
    blurred = with_noise(blurred, 1.5)
    return blurred, sharp, aligned_psnr(blind_deconvolve(blurred).image, sharp)


@pytest.mark.parametrize(("method", "margin"), [("rotation", 2), ("patchwise", 1)])
def test_rotational_shake_is_undone_better_than_by_one_kernel(rolled, method, margin):
    blurred, sharp, single = rolled
    fractions = []
    result = deblur_variant(blurred, method=method, progress=fractions.append)
    assert aligned_psnr(result.image, sharp) > single + margin
    assert fractions[-1] == pytest.approx(1)


def test_patches_follow_a_focus_that_fades_across_the_picture():
    sharp = data.astronaut().mean(2)[:160, 100:420]
    share = np.linspace(0, 1, 320)
    blurs = [ndimage.convolve(sharp, disc_psf(radius)) for radius in (1, 2, 3, 4)]
    blurred = with_noise(sum(np.maximum(1 - np.abs(3 * share - at), 0) * one for at, one in enumerate(blurs)), 1)
    result = deblur_variant(blurred, cells=4)
    assert spread(result.psfs.at(80, 300)) > spread(result.psfs.at(80, 20)) + 0.4
    assert aligned_psnr(result.image, sharp) > aligned_psnr(blind_deconvolve(blurred).image, sharp) + 0.5


def test_a_blur_that_does_not_change_loses_nothing():
    blurred, sharp = blurred_pair(photograph(150), path_psf([(0, 0), (3, 6), (8, 7)]))
    blurred = with_noise(blurred, 1)
    assert (
        aligned_psnr(deblur_variant(blurred).image, sharp) > aligned_psnr(blind_deconvolve(blurred).image, sharp) - 0.2
    )


@pytest.mark.parametrize("method", ["rotation", "object"])
def test_a_sharp_picture_comes_back_as_it_is(method):
    sharp = photograph(160)
    np.testing.assert_array_equal(deblur_variant(sharp, method=method).image, sharp)


@pytest.fixture(scope="module")
def street():
    ground, thing = data.coffee()[100:340, 100:500].mean(2), data.astronaut()[20:260, 100:500].mean(2)
    first, second = (cv2.circle(np.zeros((240, 400), np.uint8), (x, 120), 75, 1, -1) for x in (105, 300))
    frame, _, left = passing(ground, thing, first, (0, 15))
    frame, _, right = passing(frame, thing, second, (-9, 9))
    return with_noise(frame, 1.5), np.where(first | second, thing, ground), left + 7 * right


def test_each_painted_region_gets_its_own_line_and_the_rest_is_untouched(street):
    frame, sharp, labels = street
    result = deblur_variant(frame, regions=labels)
    assert [result.lines[label].length for label in (1, 7)] == pytest.approx([15, 12.7], abs=0.8)
    assert [result.lines[label].angle for label in (1, 7)] == pytest.approx([0, 45], abs=3)
    np.testing.assert_array_equal(result.image[labels == 0], frame[labels == 0])
    assert psnr(result.image, sharp) > psnr(frame, sharp) + 3


def test_a_moving_region_is_found_in_any_units(street):
    frame, sharp, labels = street
    result = deblur_variant(frame * 1e-6 + 1e-4, method="object")
    assert result.lines[1][:2] == pytest.approx((15, 0), abs=1)
    assert np.mean(result.regions[labels == 1] == 1) > 0.7
    assert psnr((result.image - 1e-4) * 1e6, sharp) > psnr(frame, sharp) + 1


def test_a_given_line_is_used_as_it_is(street):
    frame, sharp, labels = street
    result = deblur_variant(frame, regions=labels == 1, line_length=15, line_angle=0)
    assert result.lines[1][:2] == (15, 0)
    assert psnr(result.image[labels == 1], sharp[labels == 1]) > psnr(frame[labels == 1], sharp[labels == 1]) + 3


def test_a_region_painted_over_something_still_is_left_alone():
    sharp, regions = photograph(160), np.pad(np.ones((100, 100), int), 30)
    result = deblur_variant(sharp, regions=regions)
    np.testing.assert_array_equal(result.image, sharp)
    assert "Region 1 shows no line blur" in result.summary
