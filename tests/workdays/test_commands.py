import subprocess
import sys
import time

import numpy as np
import pytest
from truth import blurred_pair, colour_photograph, photograph, psnr, with_noise

import relens
from relens import Picture, Recipe, read_picture, write_picture
from relens.cli import COMMANDS

NOISY = Picture.of(with_noise(colour_photograph(48), 15)).as_type(np.uint8)


@pytest.fixture
def noisy(tmp_path):
    write_picture(tmp_path / "noisy.png", NOISY)
    return tmp_path / "noisy.png"


def test_denoise_gives_the_functions_pixels(command, noisy, tmp_path):
    assert command("denoise", noisy, "-o", tmp_path / "out.png", "--prior", "huber", "--strength", 1.5).exit_code == 0
    wanted = relens.denoise(NOISY.data, prior="huber", strength=1.5, channel_axis=-1)
    np.testing.assert_array_equal(read_picture(tmp_path / "out.png").data, np.clip(np.rint(wanted), 0, 255))


@pytest.mark.parametrize("psf", ["motion:9,30", "motion:angle=30,length=9", "psf.tif"])
def test_deconvolve_takes_a_model_or_a_file(command, tmp_path, monkeypatch, psf):
    monkeypatch.chdir(tmp_path)
    blurred, sharp = blurred_pair(photograph(80) * 257, relens.motion_psf(9, 30))
    write_picture("in.tif", Picture.of(blurred).as_type(np.uint16))
    write_picture("psf.tif", Picture.of(relens.motion_psf(9, 30) * 1e5).as_type(np.uint16))
    assert command("deconvolve", "in.tif", "--psf", psf, "-o", "out.tif").exit_code == 0
    result = read_picture("out.tif").data
    assert result.dtype == np.uint16
    assert psnr(result, sharp) > psnr(blurred, sharp) + 6


def test_gathered_light_is_not_cut_off(command, tmp_path):
    star = np.pad(relens.gaussian_psf(2), 10) * 6000
    write_picture(tmp_path / "in.tif", Picture.of(star).as_type(np.uint8))
    command(
        "deconvolve",
        tmp_path / "in.tif",
        "--psf",
        "gaussian:2",
        "--method",
        "richardson-lucy",
        "-o",
        tmp_path / "out.tif",
    )
    result = read_picture(tmp_path / "out.tif").data
    assert result.max() > 300
    assert result.sum() == pytest.approx(6000, rel=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("denoise noisy.png -o noisy.png", "would overwrite the input"),
        ("denoise noisy.png -o link.png", "would overwrite the input"),
        ("denoise noisy.png -o out.png --save-recipe noisy.png", "would overwrite the input"),
        ("deconvolve noisy.png --psf zero.tif -o zero.tif", "would overwrite the input"),
        ("denoise missing.png -o out.png", "no such file"),
        ("denoise cut.png -o out.png", "damaged or cut short"),
        ("denoise nan.tif -o out.tif", "NaN"),
        ("denoise complex.npy -o out.tif", "complex"),
        ("denoise noisy.png -o nowhere/out.png", "does not exist"),
        ("denoise noisy.png -o out.png --axes ZYXS", "axes is 'ZYXS'"),
        ("denoise noisy.png -o out.png --together ZYX", "together is 'ZYX'"),
        ("deconvolve noisy.png --psf zero.tif -o out.png", "psf sums to 0"),
        ("deconvolve noisy.png --psf motion:far -o out.png", "motion:LENGTH,ANGLE"),
        ("deconvolve noisy.png --psf disc -o out.png", "radius"),
        ("run noisy.png .", "cannot read the recipe"),
    ],
)
def test_a_failure_is_one_message_and_changes_nothing(command, noisy, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.png").symlink_to(noisy)
    (tmp_path / "cut.png").write_bytes(noisy.read_bytes()[:500])
    write_picture("nan.tif", Picture.of(np.full((9, 9), np.nan)))
    write_picture("zero.tif", Picture.of(np.zeros((3, 3))))
    np.save("complex.npy", np.ones((5, 5), complex))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = command(*arguments.split())
    assert outcome.exit_code == 1
    assert message in outcome.output
    assert len(outcome.output.splitlines()) == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_its_options(command, name):
    from relens.cli import relens as group

    assert command(name.replace("_", "-"), "--help").exit_code == 0
    assert all(option.help for option in group.get_command(None, name).params if option.param_type_name == "option")


def test_help_loads_no_numerics():
    program = "from relens.cli import relens, sys; relens(['-h'], standalone_mode=False); exit('numpy' in sys.modules)"
    assert b"denoise" in subprocess.run([sys.executable, "-c", program], check=True, capture_output=True).stdout


def test_a_batch_reports_a_bad_file_goes_on_and_resumes(command, noisy, tmp_path):
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    command("denoise", noisy, "-o", tmp_path / "z.tif", "--weight", 9, "--save-recipe", tmp_path / "recipe.json")
    first = command("run", tmp_path / "recipe.json", tmp_path)
    assert first.exit_code == 1
    assert "bad.png: cannot read" in first.output
    assert "2 restored, 0 already done, 1 failed" in first.output
    np.testing.assert_array_equal(
        read_picture(tmp_path / "restored/noisy.png").data, read_picture(tmp_path / "z.tif").data
    )
    write_picture(tmp_path / "bad.png", NOISY)
    second = command("run", tmp_path / "recipe.json", tmp_path)
    assert (second.exit_code, second.output.split(";")[0]) == (0, "1 restored, 2 already done, 0 failed")


def test_a_batch_replaces_neither_its_inputs_nor_other_results(noisy, tmp_path):
    relens.run_batch(Recipe("denoise", {"weight": 3}), tmp_path)
    with pytest.raises(ValueError, match="other settings"):
        relens.run_batch(Recipe("denoise", {"weight": 4}), tmp_path)
    with pytest.raises(ValueError, match="overwrite the inputs"):
        relens.run_batch(Recipe("denoise"), tmp_path, tmp_path)
    with pytest.raises(OSError, match="cannot write"):
        relens.run_batch(Recipe("denoise"), tmp_path, noisy / "inside")


def test_a_killed_batch_leaves_whole_files_and_a_rerun_finishes(tmp_path):
    for number in range(30):
        write_picture(tmp_path / f"{number}.png", NOISY)
    recipe = Recipe("denoise", {"weight": 9, "iterations": 150, "engine": "numpy"})
    recipe.save(tmp_path / "recipe.json")
    with subprocess.Popen([sys.executable, "-m", "relens", "run", tmp_path / "recipe.json", tmp_path]) as batch:
        while batch.poll() is None and not (tmp_path / "restored/1.png").exists():
            time.sleep(0.001)
        batch.kill()
    report = relens.run_batch(recipe, tmp_path)
    assert len(report.skipped) >= 2
    results = [path for path in (tmp_path / "restored").iterdir() if path.name != "recipe.json"]
    assert len(results) == 30
    assert len({path.read_bytes() for path in results}) == 1
