"""`python -m firmware_runtime`, `relens export`, and the bundle."""

import json
import subprocess
import sys

import numpy as np
import pytest
from device.cases import GREY, captured, case
from PIL import Image
from scipy import ndimage
from truth import psnr

import relens
from firmware_runtime import Restorer
from firmware_runtime import command as device
from firmware_runtime.gyro import Shake
from firmware_runtime.gyro_log import read_gyro


def run(*words):
    device.main(list(map(str, words)))


@pytest.mark.parametrize(("name", "size"), [("denoise_16_bit", "150x128"), ("depth_from_defocus", "180x120")])
def test_a_pipe_restores_frame_after_frame(runtime, model, name, size):
    frames = [case(name).frames, case(name).frames[..., ::-1]]
    stream = b"".join(frame.tobytes() for frame in frames)
    done = runtime(model(name), "-", "-", "--size", size, input=stream, check=True)
    assert done.stdout == b"".join(Restorer(model(name)).run(frame).tobytes() for frame in frames)


def test_a_stream_that_ends_mid_frame(runtime, model, tmp_path):
    stream = case("denoise").frames.tobytes() * 2
    done = runtime(model("denoise"), "-", tmp_path / "out.raw", "--size", "120x96", input=stream[:-5])
    assert done.returncode == 1
    assert done.stderr.decode().startswith("Error: the stream ended mid-frame, after 34555 of 34560 bytes")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "suffix"), [("denoise", ".png"), ("denoise_16_bit", ".png"), ("diffuse", ".tif")])
def test_picture_files(model, tmp_path, name, suffix):
    frame, source, target = case(name).frames, tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    Image.fromarray(frame).save(source)
    run(model(name), source, target)
    np.testing.assert_array_equal(np.asarray(Image.open(target)), Restorer(model(name)).run(frame))


def test_several_files_are_a_stack_and_npz_gets_every_output(model, tmp_path):
    stack, files = case("depth_from_defocus").frames, [tmp_path / f"{index}.png" for index in range(3)]
    for picture, file in zip(stack, files, strict=True):
        Image.fromarray(picture).save(file)
    run(model("depth_from_defocus"), *files, tmp_path / "out.npz", "--set", "sigma=3")
    expected = Restorer(model("depth_from_defocus")).outputs(stack, sigma=3)
    np.testing.assert_equal(dict(np.load(tmp_path / "out.npz")), expected)


def test_errors_leave_the_folder_as_it_was(refused, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, path = case("denoise").frames, model("denoise")
    np.save("in.npy", frame)
    np.save("deep.npy", case("denoise_16_bit").frames)
    Image.fromarray(frame).save("in.png")
    for whole in ("in.npy", "in.png"):
        (tmp_path / f"cut-{whole}").write_bytes((tmp_path / whole).read_bytes()[:5000])
    (tmp_path / "in.raw").write_bytes(frame.tobytes())
    (tmp_path / "link.npy").symlink_to("in.npy")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    refused("would overwrite", path, "in.npy", "./in.npy")
    refused("would overwrite", path, "in.npy", "link.npy")
    refused("would overwrite", path, "in.npy", path)
    refused("would overwrite", path, "in.png", "in.npy", "--psf", "in.npy")
    refused("damaged", "in.png", "in.npy", "out.npy")
    refused("cut short", path, "cut-in.npy", "out.npy")
    refused("cut short", path, "cut-in.png", "out.npy")
    refused("No such file", path, "absent.npy", "out.npy")
    refused("folder that exists", path, "in.npy", "absent/out.npy")
    refused("cannot hold", path, "in.npy", "out.unknown")
    refused("cannot hold", model("denoise_16_bit"), "deep.npy", "out.jpg")
    refused("takes uint8", path, "deep.npy", "out.npy")
    refused("need their --size", path, "in.raw", "out.raw")
    refused("goes on after one frame", path, "in.raw", "out.png", "--size", "120x48")
    refused("memory is 40 MB", path, "in.npy", "out.npy", "--memory", 40)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_gyroscope_log_gives_each_frame_and_tile_its_blur(refused, tmp_path):
    log, times = tmp_path / "gyro.csv", np.arange(0, 1.001, 0.005)
    rates = np.column_stack([times, np.where(times < 0.5, 0.2, 0), np.where(times < 0.5, 0, 0.2), 0 * times])
    np.savetxt(log, rates, delimiter=",", header="time,x,y,z", comments="")
    # A turn of 0.02 rad moves the picture by 8 pixels: down in the first frame, and across in the second.
    frames = np.stack([captured(ndimage.convolve(GREY, relens.motion_psf(8, angle)), 1) for angle in (90, 0)])
    assert Shake.from_log(read_gyro(log), GREY.shape, exposure=0.1, focal_length=400, start=0.1).psf_size <= 13
    relens.export("deconvolve", tmp_path / "model.onnx", like=frames[0], psf_size=13, tile=128)
    frames.tofile(tmp_path / "in.raw")
    words = [tmp_path / name for name in ("model.onnx", "in.raw", "out.raw")]
    words += ["--size", "150x128", "--gyro", log, "--exposure", 0.1, "--focal-length", 400, "--start", 0.1]
    refused("log", *words, "--period", 0.85)
    refused("--period", *words)
    assert not (tmp_path / "out.raw").exists()
    run(*words, "--period", 0.5)
    for frame, restored in zip(frames, np.fromfile(tmp_path / "out.raw", np.uint8).reshape(frames.shape), strict=True):
        assert psnr(restored, GREY) > psnr(frame, GREY) + 5


@pytest.mark.parametrize("name", ["inpaint", "depth_from_defocus", "blind_deconvolve"])
def test_bench_and_info(model, capsys, name):
    run("bench", model(name), "--size", "90x70", "--frames", 1, "--threads", 1)
    figures = json.loads(capsys.readouterr().out)
    assert (figures["task"], figures["size"], figures["threads"]) == (name, [70, 90], 1)
    assert figures["seconds_per_megapixel"] == pytest.approx(figures["frame_seconds"] / 0.0063, rel=0.05)
    run("info", model(name))
    assert f'task: "{name}"' in capsys.readouterr().out


def test_a_bundle_stands_alone_and_its_self_test_can_fail(command, refused, tmp_path):
    Image.fromarray(case("deconvolve").frames).save(tmp_path / "like.png")
    folder = tmp_path / "camera"
    words = ["export", "deconvolve", "--like", tmp_path / "like.png", "--psf-size", 7, "--tile", 64, "--bundle", "-o"]
    for _ in range(2):  # an earlier bundle may be replaced
        assert command(*words, folder, "--iterations", 4).exit_code == 0
    script = "from firmware_runtime import command; print(command.__file__); command.main(['selftest'])"
    where, verdict = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).splitlines()
    assert where.startswith(str(folder))
    assert verdict.startswith("Passed")
    answer = dict(np.load(folder / "selftest.npz"))
    answer["out.picture"][5, 5] ^= 2
    np.savez(folder / "selftest.npz", **answer)
    refused("self-test failed", "selftest", folder)
    (folder / "notes.txt").write_text("mine")
    assert "holds more than a bundle" in command(*words, folder).output
    assert (folder / "notes.txt").exists()


def test_the_export_command_takes_each_tasks_options(command, tmp_path):
    def export(task, name, *words):
        frames = case(name).frames
        like = tmp_path / name
        like.mkdir()
        for index, frame in enumerate(frames if case(name).truth.ndim < frames.ndim else [frames]):
            Image.fromarray(frame).save(like / f"{index}.png")
        like = like if case(name).truth.ndim < frames.ndim else like / "0.png"
        result = command("export", task, "--like", like, "-o", tmp_path / "model.onnx", *words)
        assert result.exit_code == 0, result.output
        assert "would overwrite" in command("export", task, "--like", like, "-o", like, *words).output
        return Restorer(tmp_path / "model.onnx")

    manifest = export("denoise", "denoise", "--prior", "huber", "--sigma", 7, "--tile", 80).manifest
    assert (manifest.tile, manifest.options["prior"], manifest.input("setting").default) == ([80, 80], "huber", 7)
    assert export("deconvolve", "deconvolve", "--psf", "disc:2", "--iterations", 3).manifest.iterations == 3
    assert export("depth-from-defocus", "depth_from_defocus", "--reference", 2).manifest.stack["reference"] == 2
    Image.fromarray(case("inpaint").options["mask"]).save(tmp_path / "dead.png")
    filled = export("inpaint", "inpaint", "--mask", tmp_path / "dead.png").run(case("inpaint").frames)
    assert psnr(filled, case("inpaint").truth) > 38
    assert "cannot be exported" in command("export", "deblat").output
