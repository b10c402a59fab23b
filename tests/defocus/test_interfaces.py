import numpy as np
import pytest
from truth import psnr, rms

from relens.io import read_picture, write_picture
from relens.picture import Picture
from relens.samples.defocus import focal_stack, still_life


@pytest.fixture
def folder(scene, tmp_path):
    """The scene's slices as 16-bit files, with a blank one at the end."""
    (tmp_path / "slices").mkdir()
    for index, picture in enumerate([*scene.stack, scene.stack[0] * 0]):
        write_picture(tmp_path / "slices" / f"s{index + 7}.tif", Picture.of(picture * 200).as_type(np.uint16))
    return tmp_path / "slices"


def test_the_command_writes_picture_depth_confidence_and_mesh(command, scene, folder, tmp_path):
    sharp, depth, confidence, mesh = (tmp_path / name for name in ("s.png", "d.tif", "c.png", "m.ply"))
    extras = "--depth", depth, "--confidence", confidence, "--mesh", mesh, "--z-step", 3
    done = command("depth-from-defocus", folder, "-o", sharp, *extras)
    assert done.exit_code == 0
    assert "Slice 5 was left out: it is blank" in done.output
    assert read_picture(sharp).data.dtype == np.uint16
    assert psnr(read_picture(sharp).data / 200, scene.radiance) > 36
    assert rms(read_picture(depth).data - 3 * scene.result.depth) < 0.05
    assert rms(read_picture(confidence).data / 65535 - scene.result.confidence) < 0.02
    assert mesh.read_bytes().startswith(b"ply")


def test_the_command_takes_the_step_from_a_file(command, scene, tmp_path):
    write_picture(tmp_path / "z.ome.tif", Picture(scene.stack[..., 1], "ZYX", (4.0, 0.5, 0.5), "µm"))
    command("depth-from-defocus", tmp_path / "z.ome.tif", "-o", tmp_path / "o.tif", "--depth", tmp_path / "d.tif")
    depth = read_picture(tmp_path / "d.tif")
    assert np.median(np.abs(depth.data - 4 * scene.depth)) < 0.5
    assert depth.scale == pytest.approx((0.5, 0.5))


@pytest.mark.parametrize(
    ("extra", "message"),
    [(("--mesh", "m.glb"), ".ply"), (("--depth", "o.tif"), "same name"), (("--focus-distances", "near"), "numbers")],
)
def test_the_command_refuses_before_it_writes(command, folder, tmp_path, monkeypatch, extra, message):
    monkeypatch.chdir(tmp_path)
    done = command("depth-from-defocus", folder, "-o", "o.tif", *extra)
    assert done.exit_code == 1
    assert message in done.output
    assert not (tmp_path / "o.tif").exists()


@pytest.fixture
def widget(dock):
    from relens.widgets.defocus import DefocusWidget

    return dock(DefocusWidget)


def test_the_widget_on_a_microscope_stack(viewer, widget, scene, tmp_path):
    source = viewer.add_image(scene.stack[..., 1], scale=(4, 0.5, 0.5), translate=(0, 7, 9), name="chip")
    widget.set(source=source).run().wait()
    depth, surface = viewer.layers["chip depth"], viewer.layers["chip surface"]
    assert np.median(np.abs(depth.data - 4 * scene.depth)) < 0.5
    assert psnr(viewer.layers["chip in focus"].data, scene.radiance[..., 1]) > 36
    np.testing.assert_allclose(depth.data_to_world((10, 20)), source.data_to_world((0, 10, 20))[1:])
    np.testing.assert_allclose(surface.data_to_world((1, 10, 20)), source.data_to_world((1, 10, 20)))
    assert surface.texture.shape == (150, 200, 3)

    widget.set(focus=1.0).set(focus=4.0).wait()
    assert psnr(viewer.layers["chip refocused"].data, scene.clean[4, ..., 1]) > 32
    widget.save_mesh(tmp_path / "chip.obj").wait()
    assert (tmp_path / "chip.obj").read_text().startswith("v ")

    widget.set(in_3d=True, relief=2)
    assert (viewer.dims.ndisplay, surface.visible, source.visible) == (3, True, False)
    assert surface.scale[0] == pytest.approx(-8)
    widget.set(in_3d=False)
    assert (viewer.dims.ndisplay, surface.visible, source.visible, surface.scale[0]) == (2, False, True, 4)


def test_the_widget_on_a_folder(viewer, widget, scene, folder):
    widget.set(frames_from="a folder", folder=folder, mode="fast").run().wait()
    assert psnr(viewer.layers["slices in focus"].data / 200, scene.radiance) > 34
    assert "Slice 5 was left out" in widget.message.text()


def test_the_widget_on_the_sample_as_selected_layers(viewer, widget):
    viewer.layers.selection = [viewer.add_image(picture) for picture in focal_stack()[0][0]]
    result = widget.set(frames_from="the selected layers").run().wait()
    radiance, depth = still_life()
    assert np.median(np.abs(result.depth - 4 * depth)) < 0.1
    assert psnr(result.image[result.valid], radiance[result.valid]) > 35
