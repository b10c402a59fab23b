"""The runtime as a library."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from device.cases import captured, case
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import firmware_runtime
from firmware_runtime import Restorer
from firmware_runtime.registration import RegisteredStack
from firmware_runtime.survey import informative_patch
from firmware_runtime.tiling import tiles


@given(st.integers(1, 300), st.integers(0, 20), st.integers(1, 60), st.sampled_from([1, 8]))
def test_tiles_cover_once_and_keep_their_halo(length, halo, inside, grid):
    side, covered = (2 * -(-halo // grid) + inside) * grid, np.zeros(length, int)
    for (source,), (keep,), (target,) in tiles([length], [side], [halo], grid):
        covered[target] += 1
        assert range(length)[source][keep] == range(length)[target]
        assert source.start % grid == 0 < source.stop - source.start <= side
        assert source.start <= max(target.start - halo, 0)
        assert source.stop >= min(target.stop + halo, length)
    assert np.all(covered == 1)


@given(st.integers(1, 150), st.integers(1, 90), st.integers(1, 70), st.sampled_from(["denoise", "denoise_learned"]))
def test_streaming_any_size_in_any_blocks_equals_the_whole(model, height, width, block, name):
    restorer, frame = Restorer(model(name)), captured(data.astronaut()[:height, :width], 10)
    rows = frame if block == 1 else (frame[top : top + block] for top in range(0, height, block))
    np.testing.assert_array_equal(np.concatenate(list(restorer.stream(rows, height))), restorer.run(frame))


def test_rows_come_out_before_all_have_gone_in_and_none_is_read_too_many(model):
    restorer, count = Restorer(model("denoise_16_bit")), itertools.count(1)
    rows = (np.full(70, next(count), np.uint16) for _ in itertools.count())
    bands = restorer.stream(rows, 500)
    assert len(next(bands)) > 0
    assert next(count) == 65
    assert sum(map(len, bands)) < 500
    assert next(count) == 502


@pytest.mark.parametrize("name", ["inpaint", "super_resolve", "blind_deconvolve"])
def test_streaming_with_masks_stacks_and_surveys(model, name):
    restorer, frames = Restorer(model(name)), case(name).frames
    rows = frames.swapaxes(0, 1) if restorer.manifest.stack else frames
    np.testing.assert_array_equal(np.concatenate(list(restorer.stream(rows, len(rows)))), restorer.run(frames))


def test_threads_and_providers_change_nothing(model):
    frame, path = case("denoise").frames.copy(), model("denoise")
    one, many = Restorer(path, threads=1, providers=["cpu"]), Restorer(path, threads=5)
    assert one.providers == ["CPUExecutionProvider"]
    np.testing.assert_array_equal(one.run(frame), many.run(frame))
    np.testing.assert_array_equal(frame, case("denoise").frames)


def test_a_budget_costs_threads_before_it_refuses(model):
    restorer = Restorer(model("denoise"), threads=64, memory=100)
    assert 1 < restorer.threads_for((3000, 4000), streamed=True) < 64
    with pytest.raises(ValueError, match=r"memory is 100 MB, and this needs 1\d\d MB; stream"):
        restorer.run(np.broadcast_to(np.uint8(0), (3000, 4000, 3)))


@pytest.mark.parametrize(
    ("options", "text"),
    [({"memory": 30}, "memory is 30"), ({"threads": 0}, "threads is 0"), ({"providers": ["abacus"]}, "no provider")],
)
def test_wrong_limits(model, options, text):
    with pytest.raises(ValueError, match=text):
        Restorer(model("denoise"), **options)


@pytest.mark.parametrize(
    ("frame", "inputs", "text"),
    [
        (np.zeros((9, 9, 3), np.uint16), {}, "is uint16, and the model takes uint8"),
        (np.zeros((9, 9), np.uint8), {}, r"takes \(height, width, 3\)"),
        (np.zeros((9, 9, 4), np.uint8), {}, r"shape \(9, 9, 4\)"),
        (np.zeros((0, 9, 3), np.uint8), {}, r"shape \(0, 9, 3\)"),
        (np.zeros((9, 9, 3), np.uint8), {"sigma": -1}, "sigma is -1"),
        (np.zeros((9, 9, 3), np.uint8), {"sigma": np.nan}, "sigma is nan"),
        (np.zeros((9, 9, 3), np.uint8), {"sigma": "low"}, "sigma is 'low'"),
        (np.zeros((9, 9, 3), np.uint8), {"psf": np.eye(3)}, "no input 'psf'; its inputs are: sigma"),
    ],
)
def test_wrong_frames_and_inputs(model, frame, inputs, text):
    with pytest.raises(ValueError, match=text):
        Restorer(model("denoise")).run(frame, **inputs)


@pytest.mark.parametrize(
    ("shapes", "text"),
    [([(70, 9)], "after 70 of 100 rows"), ([(70, 9), (30, 8)], "rows of 8 pixels"), ([(101, 9)], "past the height")],
)
def test_wrong_streams(model, shapes, text):
    with pytest.raises(ValueError, match=text):
        list(Restorer(model("denoise_16_bit")).stream((np.zeros(shape, np.uint16) for shape in shapes), 100))


def test_any_damage_to_a_model_is_noticed(model, tmp_path):
    whole, path = model("denoise").read_bytes(), tmp_path / "damaged.onnx"
    for place in [*np.linspace(0, len(whole) - 1, 40).astype(int), *range(len(whole) - 32, len(whole))]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|did not export|newer"):
                Restorer(path)


def test_foreign_and_newer_models(model, tmp_path):
    graph, path = onnx.load(model("denoise")), tmp_path / "other.onnx"
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    for changed, text in [(metadata | {"relens.format": "2"}, "newer format 2"), ({}, "Relens did not export")]:
        onnx.helper.set_model_props(graph, changed)
        onnx.save(graph, path)
        with pytest.raises(ValueError, match=text):
            Restorer(path)
    onnx.helper.set_model_props(graph, metadata | {"relens.checksum": "null"})  # as after a deliberate conversion
    onnx.save(graph, path)
    assert Restorer(path).manifest.task == "denoise"


def test_registration_finds_a_far_shift_and_a_change_of_exposure():
    scene = data.camera().astype(np.float32)
    stack = np.stack([scene[50:400, 50:450], 0.8 * scene[9:359, 87:487] + 5])[:, None]
    found = RegisteredStack(stack, 0, register=True, chained=False).placements[1]
    np.testing.assert_allclose(found.motion @ [175, 200, 1], [175 + 41, 200 - 37, 1], atol=0.05)
    np.testing.assert_allclose([found.gain, found.bias / 100], [0.8, 0.05], atol=0.01)


def test_the_informative_patch_has_edges_both_ways_and_no_clipped_light():
    checks = np.kron(np.indices((8, 8)).sum(0) % 2, np.ones((8, 8)))
    frame = np.hstack([checks * 255, checks[:1].repeat(64, 0) * 200, checks * 0, checks * 100])
    np.testing.assert_array_equal(informative_patch(frame[None], (64, 64), 255)[0], checks * 100)


def test_it_is_small_and_imports_numpy_and_onnxruntime_alone_with_telemetry_off(model):
    assert sum(path.stat().st_size for path in Path(firmware_runtime.__file__).parent.glob("*.py")) < 100_000
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY")
class Watch:
    def find_spec(self, name, *_):
        assert name != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, Watch())
before = set(sys.modules)
import firmware_runtime.tiling, firmware_runtime.pixels
assert "onnxruntime" not in sys.modules
from firmware_runtime.command import main
main(["bench", {str(model("denoise"))!r}, "--frames", "1"])
loaded = {{name.split(".")[0] for name in set(sys.modules) - before if hasattr(sys.modules[name], "__file__")}}
assert loaded - sys.stdlib_module_names == {{"firmware_runtime", "numpy", "onnxruntime"}}, loaded
"""
    subprocess.run([sys.executable, "-c", script], check=True)
