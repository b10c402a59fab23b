"""What a process really holds, against what the runtime promises."""

import json
import subprocess
import sys

import numpy as np
import pytest
from device.cases import case

from firmware_runtime import Restorer
from firmware_runtime.layout import frame_shape
from firmware_runtime.memory import memory_needed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process's own peak")


@pytest.mark.parametrize(
    ("name", "size", "changes"),
    [
        ("denoise_learned", (500, 500), {"tile": None}),
        ("deconvolve", (700, 700), {"tile": None, "iterations": 4}),
        ("inpaint", (96, 120), {"tile": None}),
        ("depth_from_defocus", (500, 600), {"tile": None}),
        ("super_resolve", (100, 100), {}),
        ("blind_deconvolve", (200, 200), {}),
    ],
)
def test_the_count_of_memory_is_an_upper_bound(runtime, model, tmp_path, name, size, changes):
    path = case(name).export(tmp_path / "model.onnx", **changes) if changes else model(name)
    manifest = Restorer(path).manifest
    np.save(tmp_path / "in.npy", np.resize(case(name).frames, frame_shape(manifest, size)))
    done = runtime(path, tmp_path / "in.npy", tmp_path / "out.npz", "--threads", 2, "--report", check=True)
    peak = json.loads(done.stderr)["peak_megabytes"]
    assert 0.55 < peak / memory_needed(manifest, size, threads=2) <= 1


def test_twelve_megapixels_whole_and_streamed(runtime, tmp_path):
    path = case("denoise").export(tmp_path / "model.onnx", tile=None, iterations=2)  # steps cost time, not memory
    frame = np.resize(case("denoise").frames, (3000, 4000, 3))
    np.save(tmp_path / "in.npy", frame)
    whole = runtime(path, tmp_path / "in.npy", tmp_path / "out.npy", "--memory", 256, "--report", check=True)
    piped = runtime(path, "-", "-", "--size", "4000x3000", "--memory", 128, "--report", input=frame.tobytes())
    assert json.loads(whole.stderr)["peak_megabytes"] < 256
    assert json.loads(piped.stderr)["peak_megabytes"] < 128
    assert piped.stdout == np.load(tmp_path / "out.npy").tobytes()


def test_a_thousand_frames_leak_nothing(tmp_path):
    path = case("deconvolve").export(tmp_path / "model.onnx", iterations=1, tile=64)
    script = f"""
import threading
import numpy as np
from firmware_runtime import Restorer
from firmware_runtime.memory import peak_memory
restorer, frame = Restorer({str(path)!r}, threads=2), np.zeros((66, 64), np.uint8)
for number in range(1100):
    list(restorer.stream([restorer.run(frame)] if number % 10 == 0 else [frame], 66, psf=np.eye(1 + number % 3)))
    if number == 100:
        warm = peak_memory()
assert peak_memory() - warm < 1 and threading.active_count() == 1, (warm, peak_memory())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
