"""Deconvolution with a given grid of PSFs, or with a gyroscope's log."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from truth import assert_adjoint, blurred_pair, colour_photograph, photograph, psnr, rms, with_noise

from relens import Cancelled, deblur_variant, deconvolve, gaussian_psf, motion_psf
from relens.core.engines import NUMPY
from relens.core.operators import Canvas
from relens.core.varying import VaryingConvolution
from relens.samples.variant import CAMERA, hand_shake, shaken
from relens.variant import GyroLog, PsfGrid
from relens.variant.grid import unpacked
from relens.variant.terms import tile_terms


def padded(psf, side=13):
    return np.pad(psf, [((side - size) // 2,) * 2 for size in psf.shape])


PSFS = np.array([[padded(motion_psf(9, angle)) for angle in row] for row in ((0, 30, 60), (150, 120, 90))])


def blended(scene, psfs):
    """Each node's convolution, weighed by a tent round the centre of its cell."""
    result = np.zeros(scene.shape)
    for node in np.ndindex(psfs.shape[:2]):
        tents = [
            np.maximum(1 - np.abs(np.clip((np.arange(size) + 0.5) * count / size - 0.5, 0, count - 1) - at), 0)
            for size, count, at in zip(scene.shape, psfs.shape, node, strict=False)
        ]
        result += np.outer(*tents) * ndimage.convolve(scene, psfs[node])
    return result


@given(st.integers(5, 20), st.integers(5, 20), st.integers(1, 3))
def test_the_adjoint_is_exact(rows, cols, terms):
    rng, shape = np.random.default_rng(rows), (rows, cols)
    weights = list(rng.normal(size=(terms - 1, 1, *shape)))
    blur = VaryingConvolution.of(NUMPY, rng.normal(size=(terms, 1, 5, 4)), weights, shape)
    assert_adjoint(
        lambda scene: blur(NUMPY, NUMPY.spectrum(scene, 2), shape),
        lambda frame: NUMPY.from_spectrum(blur.adjoint(NUMPY, frame), shape),
        (2, *shape),
    )


def test_the_terms_add_up_to_the_blended_convolutions():
    scene, psfs = photograph(60), np.random.default_rng(0).random((2, 3, 7, 6))
    grid = PsfGrid.of(psfs, scene.shape, 1)
    terms = tile_terms(grid, np.s_[0:60, 0:60], 1e-4)
    canvas = Canvas.around(scene.shape, terms.psf.shape[2:])
    blur = VaryingConvolution.of(NUMPY, terms.psf, list(terms.mixture[:, None]), canvas.shape)
    around = np.pad(scene, canvas.margins, "symmetric")[None]
    blurred = canvas(NUMPY, blur(NUMPY, NUMPY.spectrum(around, 2), canvas.shape))[0]
    np.testing.assert_allclose(blurred, blended(scene, grid.psfs), atol=0.01)


def test_a_grid_beats_each_of_its_own_kernels_even_at_the_rim():
    sharp = photograph(160)
    blurred = with_noise(blended(sharp, PSFS), 1)
    result = deblur_variant(blurred, PSFS).image
    assert psnr(result, sharp) > max(psnr(deconvolve(blurred, psf), sharp) for psf in PSFS.reshape(-1, 13, 13)) + 5
    rim = np.pad(np.zeros((150, 150), bool), 5, constant_values=True)
    assert rms((result - sharp)[rim]) < rms((blurred - sharp)[rim])


def test_one_kernel_gives_what_deconvolve_does():
    blurred, _ = blurred_pair(photograph(100), PSFS[0, 1])
    result = deblur_variant(blurred, PSFS[:1, 1:2], sigma=2, iterations=80).image
    assert rms((result - deconvolve(blurred, PSFS[0, 1], sigma=2, iterations=80))[8:-8, 8:-8]) < 0.5


def test_a_log_beats_the_best_single_kernel_and_tiles_leave_no_seams():
    log = hand_shake(3, (0.012, 0.015, 0.05))
    blurred, sharp = shaken(photograph(330), log, **CAMERA)
    blurred = with_noise(blurred, 1.5)
    result = deblur_variant(blurred, gyro=log, **CAMERA)
    singles = [psnr(deconvolve(blurred, result.psfs.at(*at)), sharp) for at in ((140, 140), (70, 140), (140, 210))]
    assert psnr(result.image, sharp) > max(singles) + 3
    seam = np.s_[137:145]
    assert rms((result.image - sharp)[seam]) < 1.25 * rms((result.image - sharp)[125:157])
    assert (
        psnr(result.image, sharp) > psnr(deblur_variant(blurred, gyro=log, **CAMERA | {"readout": 0}).image, sharp) + 1
    )


def test_each_channel_may_have_its_own_psfs():
    sharp = colour_photograph(96)
    psfs = np.stack([PSFS, PSFS[::-1], np.tile(padded(gaussian_psf(1)), (2, 3, 1, 1))], -1)
    blurred = np.stack([blended(sharp[..., channel], psfs[..., channel]) for channel in range(3)], -1)
    assert psnr(deblur_variant(blurred, psfs, channel_axis=-1).image, sharp) > psnr(blurred, sharp) + 2.5
    assert psnr(deblur_variant(blurred, psfs[..., ::-1], channel_axis=-1).image, sharp) < psnr(blurred, sharp)


@pytest.mark.parametrize(("gain", "offset"), [(1e-8, 0), (200, 5000)])
def test_units_do_not_matter(gain, offset):
    blurred = with_noise(blended(photograph(64), PSFS), 1)
    moved = blurred * gain + offset
    before = moved.copy()
    result = deblur_variant(moved, PSFS).image
    assert result.dtype == np.float32
    np.testing.assert_allclose((result - offset) / gain, deblur_variant(blurred, PSFS).image, atol=0.05)
    np.testing.assert_array_equal(moved, before)


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([np.uint8, np.uint16, np.float64]))
def test_a_flat_picture_of_any_size_stays_flat(rows, cols, dtype):
    np.testing.assert_allclose(
        deblur_variant(np.full((rows, cols), 77, dtype), PSFS, iterations=3).image, 77, atol=0.01
    )


@pytest.mark.parametrize("engine", ["jax", "onnx"])
def test_the_engines_agree(engine):
    blurred, options = blended(photograph(40), PSFS[:1, :2]), {"iterations": 4, "sigma": 2}
    results = [deblur_variant(blurred, PSFS[:1, :2], engine=name, **options).image for name in (engine, "numpy")]
    np.testing.assert_allclose(*results, atol=0.05)


def test_psfs_side_by_side_or_stacked_become_the_grid():
    np.testing.assert_array_equal(unpacked(np.block([list(row) for row in PSFS]), "2 × 3"), PSFS)
    np.testing.assert_array_equal(unpacked(PSFS.reshape(6, 13, 13), "2x3"), PSFS)
    for layout in (None, "2 by 3", "4x3"):
        with pytest.raises(ValueError, match="PSFs"):
            unpacked(np.ones((26, 39)), layout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"image": np.ones((4, 32, 32))}, "channel_axis"),
        ({"image": np.full((32, 32), np.nan)}, "NaN"),
        ({"psfs": PSFS[0, 0]}, "grid rows"),
        ({"psfs": PSFS * np.arange(3)[:, None, None]}, r"psfs\[0, 0\] sums to 0"),
        ({"psfs": PsfGrid(PSFS, [5, 1], [0, 1, 2])}, "psfs.rows"),
        ({"psfs": PSFS, "method": "object"}, "psfs belongs"),
        ({"psfs": PSFS, "gyro": "log.csv"}, "gyro belongs"),
        ({"exposure": 0.1}, "give gyro"),
        ({"gyro": np.ones((9, 4))}, "GyroLog"),
        ({"gyro": GyroLog(np.zeros(3), np.zeros((3, 3)))}, "rising"),
        ({"gyro": hand_shake(0, (0.01,) * 3), **CAMERA, "start": 7}, "misses the exposure"),
        ({"focal_length": 4}, "in pixels"),
        ({"method": "wobble"}, "method"),
        ({"strength": -1}, "strength"),
        ({"regions": np.ones((5, 5))}, "regions has shape"),
        ({"regions": np.zeros((64, 64))}, "regions is empty"),
        ({"regions": np.full((64, 64), 0.5)}, "fractions"),
        ({"line_length": 9}, "give both"),
    ],
)
def test_wrong_input_is_refused_before_any_work(arguments, cause):
    fractions = []
    with pytest.raises(ValueError, match=cause):
        deblur_variant(**{"image": photograph(64)} | arguments, progress=fractions.append)
    assert not any(fractions)


@pytest.mark.parametrize("arguments", [{"psfs": PSFS}, {"method": "rotation"}, {"method": "object"}])
def test_cancelling_stops_the_work(arguments):
    def cancel(fraction):
        if fraction > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        deblur_variant(photograph(64), progress=cancel, **arguments)
