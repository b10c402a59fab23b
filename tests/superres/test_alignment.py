import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from truth import rms

from relens import align_burst
from relens.core.alignment import Aligner, Motion, align, valid_area, warp
from relens.core.alignment.motion import pixel_grid
from relens.samples.superres import hand_held

SCENE = data.camera().astype(np.float32)
POINTS = np.random.default_rng(0).uniform(0.2, 0.8, (200, 2))


def seen_through(matrix, shrink=4):
    """An aliased pair, and the true places of the reference's points."""
    moved = cv2.warpPerspective(SCENE, matrix, (512, 512), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
    pair = [cv2.resize(each, (512 // shrink,) * 2, interpolation=cv2.INTER_AREA) for each in (SCENE, moved)]
    places = cv2.perspectiveTransform(POINTS[None] * 512, matrix)[0]
    return *pair, (POINTS * 512 + 0.5) / shrink - 0.5, (places + 0.5) / shrink - 0.5


def turn(degrees, zoom, x, y):
    return np.vstack([cv2.getRotationMatrix2D((256, 256), degrees, zoom) + np.array([[0, 0, x], [0, 0, y]]), [0, 0, 1]])


@pytest.mark.parametrize(
    ("model", "matrix", "allowed"),
    [
        ("translation", turn(0, 1, 5.3, -2.9), 0.02),
        ("translation", turn(0, 1, 150.6, -110.1), 0.02),
        ("similarity", turn(35, 1.15, 4, 9), 0.03),
        ("affine", turn(1, 1, 3.3, 1.2) @ np.diag([1.02, 0.99, 1]), 0.02),
        ("homography", np.array([[1, 0.01, 2.2], [0, 1, -3.1], [4e-5, -3e-5, 1]]), 0.02),
    ],
)
def test_aliased_frames_align_to_hundredths_of_a_pixel(model, matrix, allowed):
    reference, frame, points, places = seen_through(matrix)
    found = align(reference, frame, model)
    assert found.ok
    assert rms(found.motion(points) - places) < allowed


def test_a_moving_thing_and_a_change_of_exposure_do_not_mislead():
    reference, frame, points, places = seen_through(turn(0.5, 1, 6, 3), 2)
    frame[60:160, 20:120] = reference[60:160, 35:135]
    found = align(reference, 0.6 * frame + 20)
    assert rms(found.motion(points) - places) < 0.05
    assert (found.gain, found.bias) == (pytest.approx(0.6, abs=0.01), pytest.approx(20, abs=1.5))


def test_a_mask_chooses_what_is_followed():
    reference = SCENE[::2, ::2]
    frame, mask = reference.copy(), np.zeros(reference.shape, bool)
    frame[40:140, 70:170], mask[50:130, 80:160] = reference[40:140, 67:167], True
    assert Aligner(reference, "translation", mask=mask)(frame).motion.offset == pytest.approx((0, 3), abs=0.03)


def test_a_shrunk_search_answers_in_full_pixels():
    reference, frame, points, places = seen_through(turn(2, 1.02, 7.5, -4.2), 1)
    assert rms(Aligner(reference, max_pixels=30_000)(frame).motion(points) - places) < 0.05


def test_flow_follows_a_ripple():
    reference = cv2.resize(data.gravel()[:256, :256], (128, 128), interpolation=cv2.INTER_AREA).astype(np.float32)
    grid = pixel_grid((128, 128))
    ripple = np.sin(grid[..., ::-1] / 14) * 1.5
    result = align_burst([cv2.remap(reference, grid + ripple, None, cv2.INTER_LANCZOS4), reference])
    assert result.model == "flow"
    assert rms((result.motion[1].positions() - grid - ripple)[12:-12, 12:-12]) < 0.1


@pytest.mark.parametrize("model", ["translation", "homography", "flow"])
def test_an_unrelated_or_blank_frame_fails_and_stays_put(model):
    for frame in (data.coins()[:128, :128], np.zeros((128, 128))):
        found = align(SCENE[::4, ::4], frame, model)
        assert not found.ok
        assert found.motion.offset == (0, 0)


@given(st.floats(-20, 20), st.floats(0.8, 1.2), st.floats(-9, 9), st.booleans())
def test_motions_compose_and_invert(degrees, zoom, shift, bent):
    flow = np.sin(pixel_grid((64, 64)) / 9) if bent else None
    first, second = Motion((512, 512), turn(degrees, zoom, shift, 2), flow), Motion((512, 512), turn(3, 1, 1, 2), flow)
    points = (POINTS * 0.5 + 0.25) * 512
    np.testing.assert_allclose(first.then(second)(points), second(first(points)), atol=0.02)
    np.testing.assert_allclose(first.inverse()(first(points)), points, atol=0.02)
    np.testing.assert_allclose(first.resized((1024, 1024))(2 * points + 0.5), 2 * first(points) + 0.5, atol=0.02)


def test_a_whole_shift_is_a_slice():
    motion, frame = Motion.shift((6, 8), 1, -2), np.arange(48.0).reshape(6, 8)
    seen = np.zeros((6, 8), bool)
    seen[:5, 2:] = True
    np.testing.assert_array_equal(valid_area(motion), seen)
    np.testing.assert_allclose(warp(frame, motion)[:5, 2:], frame[1:, :6], atol=1e-4)


def test_align_burst_lays_frames_on_the_reference():
    frames, offsets = hand_held(data.astronaut()[:192, 100:292], 2, 4, blur=0.6, noise=0)
    frames = frames * np.array([1, 1, 0.7, 1])[:, None, None, None]
    frames[3] = data.coffee()[:96, :96]
    result = align_burst(np.moveaxis(frames, -1, 1), match_exposure=True, channel_axis=1)
    assert result.aligned.tolist() == [True, True, True, False]
    assert result.advice.endswith(": 3.")
    np.testing.assert_allclose(result.offsets[:3], offsets[:3], atol=0.02)
    assert 0.9 < result.valid.mean() < 1
    assert rms((result.frames[1:3] - result.frames[0])[..., result.valid]) < 1.5
