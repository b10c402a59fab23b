import tracemalloc

import cv2
import numpy as np
import pytest
from fmo.clips import film, path_errors, scene, straight, with_waving_arm
from hypothesis import given, settings
from hypothesis import strategies as st

from relens import Cancelled, track_fmos
from relens.core.frames import LazyFrames
from relens.samples.fmo import Ball, filmed, thrown

WHITE = (250, 235, 200)
PLAIN = Ball(straight((60, 20), (10, 45)), 10, patch=WHITE)


@pytest.fixture(scope="module")
def video():
    return film([PLAIN])


@pytest.mark.parametrize(
    ("exposure", "spin"), [(1.0, (0.3, -0.3, 0.2)), (0.8, (-0.2, 0.5, -0.9)), (0.5, (1.5, 0.9, 1.2))]
)
def test_a_bouncing_ball_s_speed_and_spin(exposure, spin):
    ball = Ball(thrown((40, 20), (10, 42), 8, 185), 12, spin)
    (track,) = track_fmos(film([ball], 8, exposure), fps=50, diameter=0.06)
    assert track.frames == range(8)
    assert path_errors(track, ball, exposure).max() < 1.5
    assert track.exposure == pytest.approx(exposure, abs=0.03)
    assert track.bounces == pytest.approx([(np.sqrt(10**2 + 2 * 8 * 145) - 10) / 8], abs=0.1)
    for frame in (0, 2):
        pixels = np.hypot(10 + 8 * (frame + exposure / 2), 42)
        assert track.speed(frame) == pytest.approx(pixels * 50 * 0.06 / 24, rel=0.03)
    assert track.spin_rate == pytest.approx(np.linalg.norm(spin) * 50 / (2 * np.pi), rel=0.1)
    assert track.spin_axis @ spin / np.linalg.norm(spin) > np.cos(np.radians(10))
    blues = track.texture[..., 2]
    assert np.quantile(blues, 0.05) < 70 < 150 < np.quantile(blues, 0.95)  # patches of 30 on a ball of 200, shaded


def test_a_plain_ball_has_its_colour_and_no_spin(video):
    before = video.copy()
    (track,) = track_fmos(video)
    assert track.spin_rate is None
    assert track.bounces == ()
    assert track.mask.sum() == pytest.approx(np.pi * 10**2, rel=0.12)
    assert np.average(track.appearance.reshape(-1, 3), 0, track.mask.ravel()) == pytest.approx(
        np.multiply(WHITE, 0.9), abs=15
    )
    assert track.at(2.5) == pytest.approx(PLAIN.path(2.5), abs=1)
    assert np.array_equal(video, before)


def test_three_crossing_objects_keep_their_identities():
    velocities = np.array([(0, 42), (30, 28), (-29, -30)])
    balls = [Ball(straight((150, 210) - 4.4 * velocity, velocity), 9, patch=WHITE) for velocity in velocities]
    tracks = track_fmos(film(balls, 9, 0.9, scene((300, 420))))
    assert [track.seen for track in tracks] == [tuple(range(9))] * 3
    errors = np.array([[path_errors(track, ball, 0.9).max() for track in tracks] for ball in balls])
    assert errors.min(axis=1).max() < 1.5


def test_objects_that_fall_side_by_side_are_counted():
    balls = [
        Ball(straight((15 + 4 * n, 150 + 17 * n), (34, 0)), 6, colour=(20, 20, 20), patch=(20, 20, 20))
        for n in range(3)
    ]
    assert len(track_fmos(film(balls, 5, 0.7, np.full((200, 360, 3), 170.0)))) == 3


def test_a_track_goes_on_while_its_object_slows():
    ball = Ball(lambda time: (100, 20 + 300 * (1 - np.exp(-time / 5))), 10, patch=WHITE)
    (track,) = track_fmos(film([ball], 20))
    assert track.frames == range(20)
    assert track.speed(19) < 2
    assert path_errors(track, ball).max() < 1.5


def test_a_hand_held_camera():
    def offset(time):
        return np.array([3 * np.sin(0.9 * time), 6 * time])

    def behind(index):
        shift = np.column_stack([np.eye(2), offset(index + 0.5)[::-1] - (60, 30)])
        return cv2.warpAffine(scene((260, 460)), shift, (360, 200), flags=cv2.INTER_CUBIC)

    ball = Ball(lambda time: PLAIN.path(time) + offset(time), 10, patch=WHITE)
    (track,) = track_fmos(film([ball], 6, behind=behind))
    assert path_errors(track, ball).max() < 1.5
    assert track.speed(3) == pytest.approx(np.hypot(10, 45), rel=0.03)


def test_a_ball_is_told_from_an_arm_in_flickering_light():
    def behind(index):
        return with_waving_arm(scene(), index)

    light = np.array([1, 1.1, 0.9, 1.05, 0.85, 1.1, 1])[:, None, None, None]
    (track,) = track_fmos(film([PLAIN], behind=behind) * light)
    assert path_errors(track, PLAIN).max() < 1.5
    assert not track_fmos(film([], 20, behind=behind))


@pytest.mark.parametrize("depth", [0.25, 0.55])
def test_a_shadow_is_no_object(depth):
    shape = Ball(PLAIN.path, 10, colour=(1, 1, 1), patch=(1, 1, 1))
    clip = film([], behind=lambda index: scene() * (1 - depth * filmed(np.zeros((200, 360, 3)), [shape], index, 1)))
    assert not track_fmos(clip)


def test_a_stroke_picks_one_object_whichever_way_it_is_drawn():
    other = Ball(straight((180, 330), (-4, -45)), 8, patch=WHITE)
    (track,) = track_fmos(film([PLAIN, other]), strokes=[[(3, 102, 198), (3, 88, 157)]])
    assert track.frames == range(7)
    assert path_errors(track, PLAIN).max() < 1.5


def test_a_stroke_finds_what_is_too_slow_to_be_found():
    ball = Ball(straight((100, 100), (0, 6)), 10, patch=WHITE)
    clip = film([ball], 14)
    assert not track_fmos(clip)
    (track,) = track_fmos(clip, strokes=[[(6, 100, 130), (6, 100, 148)]])
    assert len(track.frames) >= 10
    assert path_errors(track, ball).mean() < 2


@settings(max_examples=4)
@given(st.sampled_from([1e-6, 1.0, 200.0]), st.floats(-500, 500), st.sampled_from([None, 1, -1]))
def test_units_and_layout_do_not_matter(video, gain, offset, axis):
    frames = video[:4].mean(axis=-1) if axis is None else np.moveaxis(video[:4], -1, axis)
    (plain,), (scaled,) = (track_fmos(clip, channel_axis=axis) for clip in (frames, gain * (frames + offset)))
    assert path_errors(plain, PLAIN).max() < 1
    assert np.abs(scaled.positions(2, 4) - plain.positions(2, 4)).max() < 0.02
    assert np.abs(scaled.appearance / gain - offset - plain.appearance).mean() < 1


@pytest.mark.parametrize("shape", [(4, 1, 1), (5, 1, 70), (3, 33, 5, 3), (6, 64, 65)])
@pytest.mark.parametrize("noise", [0, 1])
def test_nothing_is_found_in_nothing(shape, noise):
    tracks = track_fmos(noise * np.random.default_rng(0).random(shape))
    assert list(tracks) == []
    assert str(tracks) == f"No fast moving object was found in {shape[0]} frames."


def test_memory_does_not_grow_with_length():
    still = scene((120, 160)).astype(np.uint8)

    class Endless(LazyFrames):
        def frame(self, index):
            return still.copy()

    peaks = []
    for length in (50, 200):
        tracemalloc.start()
        track_fmos(Endless((length, *still.shape), np.uint8))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 5 * still.nbytes


def test_progress_rises_and_cancels(video):
    seen = []
    track_fmos(video, progress=seen.append)
    assert np.diff(seen).min() > -1e-9
    assert seen[-1] == 1

    def cancel(fraction):
        if fraction > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        track_fmos(video, progress=cancel)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda v: v[:2], {}, "has 2 frames; at least 3"),
        (lambda v: v[0, ..., 0], {}, "pass .frame, row, column."),
        (lambda v: v, {"channel_axis": 0}, "cannot be the first"),
        (lambda v: "clip.mp4", {}, "open_video"),
        (lambda v: np.concatenate([v, v[:1] * np.nan]), {}, "NaN"),
        (lambda v: v, {"fps": 0}, "fps is 0"),
        (lambda v: v, {"diameter": -1}, "diameter is -1"),
        (lambda v: v, {"strokes": [[(1, 2), (3, 4)]]}, "frame, row, column"),
        (lambda v: v, {"strokes": [[(9, 20, 20), (9, 30, 40)]]}, "within one frame"),
        (lambda v: v, {"strokes": [[(1, 180, 200), (1, 180, 260)]]}, "nothing moves under the stroke"),
    ],
)
def test_wrong_input_is_named(video, change, options, message):
    with pytest.raises(ValueError, match=message):
        track_fmos(change(video), **options)
