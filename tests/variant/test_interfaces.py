"""The command and the widget, on the samples."""

import numpy as np
import pytest
from skimage import data
from truth import photograph, psnr

from relens import deblur_variant, motion_psf
from relens.io import read_picture, write_picture
from relens.picture import Picture
from relens.samples import sample_path, variant
from relens.widgets.variant import VariantWidget

TURNED, LOG = sample_path("turned.png"), sample_path("turned_gyro.csv")
FLAGS = [part for name, value in variant.CAMERA.items() for part in ("--" + name.replace("_", "-"), value)]
SIDE_BY_SIDE = np.hstack([motion_psf(7, 45), motion_psf(7, -45)])


def test_the_command_undoes_the_sample_and_its_psfs_can_be_used_again(command, tmp_path):
    first, again, psfs = (tmp_path / name for name in ("first.png", "again.png", "psfs.tif"))
    assert command("deblur-variant", TURNED, "-o", first, "--gyro", LOG, *FLAGS, "--save-psfs", psfs).exit_code == 0
    sharp = data.astronaut()[24:424, 40:440]
    assert psnr(read_picture(first).data, sharp) > psnr(read_picture(TURNED).data, sharp) + 2
    assert command("deblur-variant", TURNED, "-o", again, "--psfs", psfs).exit_code == 0
    assert psnr(read_picture(again).data + 0.01, read_picture(first).data) > 50


def test_the_command_names_a_log_that_misses_the_exposure_and_writes_nothing(command, tmp_path):
    result = command("deblur-variant", TURNED, "-o", tmp_path / "out.png", "--gyro", LOG, *FLAGS, "--start", 0.25)
    assert result.exit_code == 1
    assert "runs from 0.0000 to 0.2980 s, and misses the exposure" in result.output
    assert not list(tmp_path.iterdir())


def test_the_command_takes_regions_painted_in_colour(command, tmp_path):
    paint = np.pad(np.full((40, 40, 3), (0, 200, 30), np.uint8), [(10, 14), (10, 14), (0, 0)])
    write_picture(tmp_path / "in.png", Picture.of(photograph(64)).as_type(np.uint8))
    write_picture(tmp_path / "paint.png", Picture.of(paint))
    files = ("--regions", tmp_path / "paint.png", "--save-regions", tmp_path / "used.png")
    line = ("--line-length", 5, "--line-angle", 0)
    assert command("deblur-variant", tmp_path / "in.png", "-o", tmp_path / "out.png", *files, *line).exit_code == 0
    np.testing.assert_array_equal(read_picture(tmp_path / "used.png").data, paint.any(2) * 255)
    changed = read_picture(tmp_path / "out.png").data != photograph(64)
    assert changed.any()
    assert not changed[~paint.any(2)].any()


def test_the_widget_takes_the_log_from_the_sample(viewer, dock):
    ((pixels, details, _),) = variant.turned()
    source = viewer.add_image(pixels, scale=(2, 2), **details)
    widget = dock(VariantWidget).set(iterations=2)
    result = widget.run().wait()
    expected = deblur_variant(pixels, gyro=LOG, iterations=2, channel_axis=-1, **variant.CAMERA)
    np.testing.assert_allclose(result.image, expected.image, atol=1e-3)
    for layer in widget.layers:
        np.testing.assert_allclose(layer.extent.world, source.extent.world)
    with pytest.raises(ValueError, match="misses the exposure"):
        widget.set(start=9).run().wait()


def test_the_widget_finds_the_moving_sample_and_takes_painted_regions(viewer, dock):
    ((pixels, details, _),) = variant.moving_object()
    viewer.add_image(pixels, **details)
    widget = dock(VariantWidget)
    (line,) = widget.run().wait().lines.values()
    assert line[:2] == pytest.approx((17.7, 16.4), abs=1.5)
    assert viewer.layers["passing regions"].data[150, 230] == 1
    painted = widget.new_regions()
    with pytest.raises(ValueError, match="regions is empty"):
        widget.run().wait()
    painted.brush_size = 150
    painted.paint((150, 230), 3)
    assert widget.run().wait().lines[3][:2] == pytest.approx((17.7, 16.4), abs=1.5)


def test_the_widget_takes_psfs_side_by_side_and_ignores_hidden_controls(viewer, dock):
    source, psfs = viewer.add_image(photograph(64)), viewer.add_image(SIDE_BY_SIDE, name="PSFs")
    widget = dock(VariantWidget).set(source=source, exposure=0.1, blur="grid", psfs=psfs, layout="1x2")
    np.testing.assert_allclose(widget.run().wait().psfs.psfs[0, 1], motion_psf(7, -45), atol=1e-6)
