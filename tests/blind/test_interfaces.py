import numpy as np
import pytest
from truth import psnr

import relens
from firmware_runtime import Restorer
from relens.io import read_picture, write_picture
from relens.picture import Picture
from relens.samples import blind as samples
from relens.samples import sample_path


def test_the_command_saves_what_deconvolve_takes(command, tmp_path, shake, restored):
    source, output, psf, relevance = (tmp_path / f"{name}.tif" for name in ("in", "out", "psf", "relevance"))
    write_picture(source, Picture.of(shake.blurred))
    extras = "--save-psf", psf, "--save-relevance", relevance
    assert command("blind-deconvolve", source, "-o", output, "--psf-size", 19, *extras).exit_code == 0
    np.testing.assert_allclose(read_picture(output).data, restored.image, atol=0.01)
    assert command("deconvolve", source, "-o", output, "--psf", psf, "--trust", relevance).exit_code == 0
    assert psnr(read_picture(output).data, restored.image) > 38


@pytest.mark.parametrize(("option", "name"), [("--save-psf", "psf.png"), ("--save-uncertainty", "doubt.tif")])
def test_an_extra_that_cannot_be_saved_stops_the_command(command, tmp_path, option, name):
    outcome = command(
        "blind-deconvolve", sample_path("unknown_shake.png"), "-o", tmp_path / "o.png", option, tmp_path / name
    )
    assert outcome.exit_code == 1
    assert not list(tmp_path.iterdir())


def test_the_burst_command_finds_the_samples_shakes(command, tmp_path, shake):
    options = "--psf-size", 23, "--save-psfs", tmp_path / "psfs.npy"
    assert command("deblur-burst", sample_path("shaken_burst"), "-o", tmp_path / "o.png", *options).exit_code == 0
    assert read_picture(tmp_path / "o.png").data.shape == (256, 256)
    for found, path in zip(np.load(tmp_path / "psfs.npy"), samples.SHAKES, strict=True):
        assert shake.likeness(found, relens.path_psf(path)) > 0.95


def test_the_widget_hands_its_kernel_to_deconvolve_and_to_export(viewer, dock, tmp_path, shake, restored):
    from relens.widgets.blind import BlindWidget
    from relens.widgets.restore import DeconvolveWidget

    source = viewer.add_image(shake.blurred, name="shot", scale=(0.5, 0.5), translate=(10, 20))
    widget = dock(BlindWidget).set(psf_size=19)
    widget.run().wait()
    sharp = viewer.layers["shot deblurred"]
    np.testing.assert_allclose(sharp.data, restored.image, atol=0.01)
    np.testing.assert_allclose(sharp.data_to_world((3, 4)), source.data_to_world((3, 4)))
    assert not widget.kernel_view.pixmap().isNull()

    follower = dock(DeconvolveWidget).set(source=source)
    follower.run().wait()
    assert psnr(np.asarray(follower.layers[-1].data), restored.image) > 38
    widget.export(tmp_path / "model.onnx").wait()
    assert psnr(Restorer(tmp_path / "model.onnx").run(shake.blurred), restored.image) > 36


def test_the_burst_widget_takes_a_stack(viewer, dock):
    from relens.widgets.blind import BurstWidget

    frames = samples.shaken_burst()[0][0][:3, :110, :110]
    viewer.add_image(frames, name="burst")
    dock(BurstWidget).set(reference=1, psf_size=21).run().wait()
    expected = relens.deblur_burst(frames, reference=1, psf_size=21)
    np.testing.assert_allclose(viewer.layers["burst deblurred"].data, expected.image, atol=0.01)
    np.testing.assert_allclose(viewer.layers["burst frame 1 PSF"].data, expected.psfs[1], atol=1e-6)


def test_a_bursts_kernels_cannot_replace_its_picture(command, tmp_path):
    output = tmp_path / "sharp.tif"
    outcome = command("deblur-burst", sample_path("shaken_burst"), "-o", output, "--save-psfs", output)
    assert (outcome.exit_code, output.exists()) == (1, False)
    assert "same name" in outcome.output
