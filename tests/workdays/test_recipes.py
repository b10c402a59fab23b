import json
import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from truth import blurred_pair, colour_photograph, rms, with_noise

import relens
from relens import Blur, Picture, Recipe

RNG = np.random.default_rng(0)
HYPERSTACK = RNG.poisson(50, (2, 2, 6, 14, 12)).astype(np.uint16)  # TCZYX
VOXEL = (0.4, 0.1, 0.12)
TV = {"prior": "tv", "weight": 5, "iterations": 10}


@given(st.permutations(range(5)))
def test_axes_may_come_in_any_order(order):
    scale = (30, 1, *VOXEL)
    picture = Picture(
        HYPERSTACK.transpose(order), "".join("TCZYX"[i] for i in order), tuple(scale[i] for i in order), "µm"
    )
    psfs = np.random.default_rng(1).random((2, 3, 5, 3))
    recipe = Recipe("deconvolve", TV | {"method": "richardson-lucy"}, Blur.of(Picture(psfs, "CZYX")))
    result = recipe.apply(picture).data.transpose(np.argsort(order))
    wanted = relens.deconvolve(HYPERSTACK[0, 1], psfs[1], method="richardson-lucy", spacing=VOXEL, **TV)
    np.testing.assert_allclose(result[0, 1], wanted, rtol=0.03)


@pytest.mark.parametrize(
    ("axes", "together", "joint"),
    [("ZYX", None, True), ("QYX", None, False), ("TYX", "tyx", True), ("ZYX", "YX", False)],
)
def test_which_axes_go_together(axes, together, joint):
    volume = HYPERSTACK[0, 0]
    wanted = relens.denoise(volume, **TV) if joint else [relens.denoise(plane, **TV) for plane in volume]
    np.testing.assert_array_equal(Recipe("denoise", TV, together=together).apply(Picture(volume, axes)).data, wanted)


def test_labels_name_the_axes():
    assert Picture.of(HYPERSTACK, ["Time", "-4", "channel", "-2", "-1"]).axes == "TQCYX"
    assert Picture.of(HYPERSTACK[0, 0], ["y", "x", "z"]).axes == "YXZ"


def test_alpha_is_passed_through():
    colours = with_noise(colour_photograph(32), 10)
    alpha = RNG.integers(0, 255, (32, 32))
    result = Recipe("denoise", TV).apply(Picture.of(np.dstack([colours, alpha]))).data
    np.testing.assert_allclose(result, np.dstack([relens.denoise(colours, channel_axis=-1, **TV), alpha]), atol=1e-3)


def test_each_channel_gets_the_psf_of_its_wavelength_at_the_pictures_voxel_size():
    recipe = Recipe("deconvolve", {"iterations": 3}, Blur.parse("confocal:1.2,460/670,refractive-index=1.33"))
    result = recipe.apply(Picture(HYPERSTACK[0], "CZYX", (1, 400, 100, 120), "nm")).data
    psf = relens.confocal_psf(1.2, 670, 1.33, voxel_size=VOXEL)
    np.testing.assert_allclose(
        result[1], relens.deconvolve(HYPERSTACK[0, 1], psf, iterations=3, spacing=VOXEL), atol=1e-2
    )
    with pytest.raises(ValueError, match="needs the voxel size"):
        recipe.apply(Picture(HYPERSTACK[0], "CZYX"))
    with pytest.raises(ValueError, match="2 wavelengths, and the picture has 1"):
        recipe.apply(Picture(HYPERSTACK[0, 0], "ZYX", VOXEL, "µm"))


def test_a_psf_from_another_voxel_size_is_resampled():
    blur = Blur.of(Picture(relens.gaussian_psf(4), "YX", (0.05, 0.05), "µm"))
    assert blur.kernel(2, (0.1, 0.1)).max() == pytest.approx(relens.gaussian_psf(2).max(), rel=0.02)


def test_a_preview_is_a_piece_of_the_result():
    stack = with_noise(np.stack([colour_photograph(150)] * 2), 15)
    picture, recipe = Picture.of(stack), Recipe("denoise", {"prior": "tv"})
    region = np.s_[1:2, 40:90, 0:70, :]
    np.testing.assert_allclose(recipe.preview(picture, region), recipe.apply(picture).data[region], atol=0.5)


def test_format_1_opens(tmp_path):
    stored = (
        '{"relens_recipe": 1, "task": "deconvolve", "options": {"strength": 2}, "blur": {"model": "disc", "radius": 2}}'
    )
    (tmp_path / "recipe.json").write_text(stored, encoding="utf-8-sig")
    result = Recipe.load(tmp_path / "recipe.json").apply(Picture.of(HYPERSTACK[0, 0, 0]))
    np.testing.assert_array_equal(result.data, relens.deconvolve(HYPERSTACK[0, 0, 0], relens.disc_psf(2), strength=2))


def test_the_saved_recipe_and_the_script_give_the_same_pixels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = """it's "a'); raise SystemExit #.tif"""
    picture = Picture(HYPERSTACK[0, 0].astype(np.float32), "ZYX", VOXEL, "µm")
    relens.write_picture(name, Picture.of(picture.data))
    recipe = Recipe("deconvolve", {"strength": 0.5}, Blur.of(RNG.random((3, 3, 3))))
    wanted = recipe.apply(picture).data
    recipe.save("recipe.json")
    np.testing.assert_array_equal(Recipe.load("recipe.json").apply(picture).data, wanted)
    (tmp_path / "script.py").write_text(recipe.script(name, picture), encoding="utf-8")
    runpy.run_path("script.py")
    np.testing.assert_array_equal(relens.read_picture(name.replace(".tif", "-restored.tif")).data, wanted)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"relens_recipe": 2, "task": "denoise"}, "format 2.*update Relens"),
        ([1, 2], "not a Relens recipe"),
        ({"relens_recipe": 1, "task": "export"}, "task is 'export'"),
        ({"relens_recipe": 1, "task": "denoise", "options": {"wieght": 1}}, "'wieght'"),
        ({"relens_recipe": 1, "task": "deconvolve"}, "needs a blur"),
    ],
)
def test_a_wrong_recipe_is_named(tmp_path, stored, message):
    (tmp_path / "recipe.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=message):
        Recipe.load(tmp_path / "recipe.json")


def test_a_glance_at_a_deconvolution_is_close_to_the_result():
    blurred = with_noise(blurred_pair(colour_photograph(150), relens.disc_psf(3))[0], 2)
    picture, recipe = Picture.of(blurred), Recipe("deconvolve", blur=Blur.parse("disc:3"))
    region = np.s_[40:90, 0:70, :]
    result = recipe.apply(picture).data[region]
    assert rms(recipe.preview(picture, region) - result) < 0.2 * rms(blurred[region] - result)
