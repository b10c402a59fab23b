import cv2
import numpy as np
import pytest
from fmo.clips import film, scene, straight
from scipy import signal, special
from scipy.spatial.transform import Rotation
from truth import psnr, rms

from relens import deblat, path_psf, temporal_super_resolve, track_fmos
from relens.fmo.spectra import ellipse_spectra, pictures
from relens.fmo.sphere import about_axes, degrees_and_orders, even_points, harmonics
from relens.fmo.views import Window
from relens.samples.fmo import Ball, filmed

BALL = Ball(straight((60, 30), (10, 48)), 12, (0.3, -0.5, 0.6))


def outline(kind):
    mask = np.zeros((51, 51), np.float32)
    if kind == "ring":
        return cv2.circle(mask, (25, 25), 15, 1, 6)
    return cv2.fillConvexPoly(mask, np.array([(14, 8), (34, 12), (37, 40), (16, 42)]), 1)


def composite(background, blur, mask, appearance):
    def spread(picture):
        return np.dstack([signal.fftconvolve(blur, plane, "same") for plane in np.moveaxis(picture, -1, 0)])

    return (1 - spread(mask[..., None])) * background + spread(mask[..., None] * appearance)


def sweep(*corners):
    kernel, blur = path_psf(corners), np.zeros((200, 360))
    blur[100, 180] = 1
    return signal.fftconvolve(blur, kernel, "same")


@pytest.mark.parametrize("kind", ["ring", "box"])
def test_deblat_recovers_what_is_not_round(kind):
    mask, behind, colour = outline(kind), scene(photo="astronaut"), np.array([60, 230, 250.0])
    clean = composite(behind, sweep((0, 0), (20, 100)), mask, colour)
    found = deblat(np.random.default_rng(0).normal(clean, 1.5), behind)
    ends = found.trajectory[[0, -1]]
    assert np.abs(ends[np.argsort(ends[:, 1])] - [(90, 130), (110, 230)]).max() < 6
    assert found.blur.sum() == pytest.approx(1)
    margin = (len(found.mask) - 51) // 2
    truth = np.pad(mask, margin) if margin >= 0 else mask[-margin:margin, -margin:margin]
    assert np.minimum(truth, found.mask).sum() / np.maximum(truth, found.mask).sum() > 0.6
    streak = np.abs(clean - behind).max(axis=-1) > 2
    again = composite(behind, found.blur, found.mask, found.appearance)
    assert rms((again - clean)[streak]) < 0.12 * rms((behind - clean)[streak])


def test_deblat_follows_a_bounce_in_the_stroke_s_direction():
    ball = Ball(lambda time: (150 - 130 * abs(time - 0.4), 240 - 110 * time), 11, patch=(250, 235, 200))
    frame, truth = film([ball], 1)[0], [ball.path(time) for time in (np.arange(64) + 0.5) / 64]
    assert (
        np.linalg.norm(
            deblat(frame, scene(), stroke=[(100, 240), (148, 196), (75, 132)]).trajectory - truth, axis=1
        ).mean()
        < 2.5
    )
    found = deblat(frame, scene()).trajectory
    assert min(np.linalg.norm(path - truth, axis=1).mean() for path in (found, found[::-1])) < 2.5


def test_deblat_shrugs_off_stray_pixels():
    clean, box = filmed(scene(), [BALL], 0, 1), np.s_[50:80, 20:90]
    frame = film([BALL], 1)[0]
    frame[box][np.random.default_rng(0).random((30, 70)) < 0.03] = 255
    found = deblat(frame, scene())
    bias = (composite(scene(), found.blur, found.mask, found.appearance) - clean)[box].mean()
    assert abs(bias) < 0.25 * (frame - clean)[box].mean()  # least squares would take up nearly all of it


@pytest.mark.parametrize("engine", ["jax", "onnx"])
def test_engines_agree(engine):
    frame, behind = film([BALL], 1)[0, 30:100, :110], scene()[30:100, :110]
    assert np.abs(deblat(frame, behind, engine=engine).mask - deblat(frame, behind).mask).max() < 0.01


def test_deblat_names_wrong_input():
    with pytest.raises(ValueError, match=r"\(200, 360, 3\), but background has \(100, 360, 3\)"):
        deblat(scene(), scene()[:100])
    with pytest.raises(ValueError, match="shows no object"):
        deblat(film([], 1)[0], scene())


@pytest.mark.parametrize(("exposure", "spin", "gain"), [(1.0, True, 12), (0.6, True, 12), (1.0, False, 6)])
def test_slow_motion_is_what_a_faster_camera_would_see(exposure, spin, gain):
    video = film([BALL], 6, exposure)
    slow = temporal_super_resolve(video, factor=4, tracks=track_fmos(video, spin=spin))
    assert (slow.shape, slow.dtype) == ((24, 200, 360, 3), np.float32)
    box = np.s_[60:110, 105:195]
    for part in range(4):
        truth, drawn = filmed(scene(), [BALL], 2 + part / 4, 1 / 4), slow[8 + part]
        assert psnr(drawn[box], truth[box]) > psnr(video[2][box], truth[box]) + gain
        drawn[box] = video[2][box]
        assert np.array_equal(drawn, video[2])


def test_sharp_frames_at_the_original_rate():
    video = film([BALL], 5, 0.8).mean(axis=-1)
    sharp, truth = temporal_super_resolve(video, factor=1), filmed(scene(), [BALL], 2.4, 0).mean(axis=-1)
    assert sharp.shape == video.shape
    assert (
        psnr(sharp[2, 60:110, 105:195], truth[60:110, 105:195])
        > psnr(video[2, 60:110, 105:195], truth[60:110, 105:195]) + 5
    )
    rescaled = temporal_super_resolve(video * 1e-4 + 1e-3, factor=1)[2]
    assert rms((rescaled - 1e-3) * 1e4 - sharp[2]) < 0.1


def test_a_clip_with_no_object_is_only_slowed():
    video = np.moveaxis(film([], 3), -1, 1)
    slow = temporal_super_resolve(video, factor=2, channel_axis=1)
    assert np.array_equal(slow, np.repeat(video, 2, axis=0))
    with pytest.raises(ValueError, match="tracks is not from"):
        temporal_super_resolve(film([], 4), tracks=slow.tracks)
    with pytest.raises(ValueError, match="factor is 0"):
        temporal_super_resolve(video, factor=0, channel_axis=1)


def test_harmonics_are_orthonormal_and_turn_with_the_ball():
    points = even_points(4000)
    values = harmonics(points, 5)
    assert np.abs(values.T @ values / len(points) - np.eye(36)).max() < 0.005
    assert values[:, 20] == pytest.approx(3 * special.eval_legendre(4, points[:, 2]), abs=1e-4)
    axis = np.array([0.6, 0, 0.8])
    pole, zonal = about_axes(axis[None], 5)[0], degrees_and_orders(5)[1] == 0
    turned = harmonics(Rotation.from_rotvec(axis).apply(points), 5)
    assert np.abs(((turned - values) @ pole)[:, zonal]).max() < 1e-3


def test_an_ellipse_s_spectrum_and_its_slopes():
    window, shape = Window(0j, (48, 50), 2), np.array([[200.0, 60], [60, 120]])
    spectra = ellipse_spectra(window, shape)
    assert pictures(window, spectra[0]).sum() * 4 == pytest.approx(np.pi * np.sqrt(np.linalg.det(shape)), rel=1e-3)
    for slope, step in zip(spectra[1:], ([[1, 0], [0, 0]], [[0, 0], [0, 1]], [[0, 1], [1, 0]]), strict=True):
        larger, smaller = (ellipse_spectra(window, shape + np.multiply(step, by))[0] for by in (8, -8))
        difference = (larger - smaller) / 16
        assert np.abs(difference - slope).max() < 0.03 * np.abs(slope).max()
