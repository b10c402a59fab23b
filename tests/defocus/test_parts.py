from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from truth import assert_adjoint, psnr, rms

from firmware_runtime.session import open_session
from relens import Optics
from relens.core.engines import NUMPY, NumpyEngine, choose_engine
from relens.core.engines.onnx_arrays import OnnxNamespace
from relens.core.engines.onnx_tensor import Recording
from relens.core.operators import Gradient
from relens.core.potentials import Absolute
from relens.core.solvers.varying_blur import JointDeconvolution, VaryingBlur, VaryingDeconvolution
from relens.defocus import save_surface
from relens.defocus.focus import HALO, stack_by_focus

RNG = np.random.default_rng(0)
PSFS = RNG.dirichlet(np.ones(15), 2).reshape(2, 5, 3).astype(np.float32)
SHARES = ndimage.gaussian_filter(RNG.uniform(0, 0.5, (2, 21, 18)), (0, 1, 1)).astype(np.float32)


def test_the_varying_blur_mixes_convolutions_and_has_an_exact_adjoint():
    blur = VaryingBlur.of(NUMPY, PSFS, SHARES)
    scene = np.random.default_rng(1).normal(size=(1, *blur.canvas.shape)).astype(np.float32)
    parts = [ndimage.convolve(scene[0], psf)[*blur.canvas.region] for psf in (*PSFS, np.ones((1, 1)))]
    wanted = sum(part * share for part, share in zip(parts, (*SHARES, 1 - SHARES.sum(0)), strict=True))
    np.testing.assert_allclose(blur(NUMPY, scene)[0], wanted, atol=1e-5)
    assert_adjoint(lambda x: blur(NUMPY, x), lambda y: blur.adjoint(NUMPY, y), (2, *blur.canvas.shape))


@pytest.mark.parametrize("engine", ["numpy", "jax", "onnx"])
def test_the_solver_recovers_a_square_on_every_engine(engine):
    blur, solver = VaryingBlur.of(NUMPY, PSFS, SHARES), VaryingDeconvolution(Absolute(), Gradient((1.0, 1.0)))
    scene = np.zeros((1, *blur.canvas.shape), np.float32)
    scene[:, 8:16, 6:13] = 1
    inputs = {"observed": blur(NUMPY, scene), "psfs": PSFS, "shares": SHARES, "weight": 1e-3, "knee": 0.0}
    result = choose_engine(engine, solver, scene.shape, 1).solve(solver, inputs, 60)
    assert rms(result - blur.canvas(NUMPY, scene)) < 0.005
    np.testing.assert_allclose(result, NumpyEngine().solve(solver, inputs, 60), atol=1e-4)


def test_several_views_of_one_plane_have_an_exact_adjoint():
    shares = np.stack([SHARES, SHARES[::-1] / 2], axis=1)
    blur = VaryingBlur.of(NUMPY, PSFS, shares.reshape(4, 21, 18))
    scene = np.random.default_rng(1).normal(size=(1, *blur.canvas.shape)).astype(np.float32)
    wanted = [VaryingBlur.of(NUMPY, PSFS, shares[:, view])(NUMPY, scene)[0] for view in range(2)]
    np.testing.assert_allclose(blur(NUMPY, scene), wanted, atol=1e-5)
    assert_adjoint(lambda x: blur(NUMPY, x), lambda y: blur.adjoint(NUMPY, y), scene.shape)


@pytest.mark.parametrize("engine", ["numpy", "jax"])
def test_one_view_gives_the_stripes_that_the_other_has_lost(engine):
    stripes = np.tile(np.cos(np.arange(36) * np.pi * 2 / 3), (1, 20, 1)).astype(np.float32)
    psfs = np.array([[[0, 1, 1, 1, 0]], [[1, 1, 1, 1, 1]]], np.float32) / np.float32([[[3]], [[5]]])
    views = np.concatenate([stripes * 0, stripes * -0.2])  # what boxes of 3 and of 5 leave of a period of 3
    ones = np.ones_like(views)
    inputs = {"observed": views, "first": views[:1], "psfs": psfs, "shares": np.concatenate([ones, ones])}
    inputs["shares"][1:3] = 0
    inputs |= {"trust": ones / 2, "lever": ones, "outlier": 1.0, "damping": 1.0, "weight": 1e-5, "knee": 0.0}
    solver = JointDeconvolution(Absolute(), Gradient((1.0, 1.0)))
    result = choose_engine(engine, solver, stripes.shape, 1).solve(solver, inputs, 100)
    assert rms((result - stripes)[..., 9:-9]) < 0.1


def test_the_fast_arithmetic_traces_and_tiles(scene):
    stack = np.ascontiguousarray(np.moveaxis(scene.stack, -1, 1))
    whole = stack_by_focus(NUMPY, stack, 2.0)
    assert psnr(np.moveaxis(whole[0], 0, -1), scene.radiance) > 35
    assert np.median(np.abs(whole[1][0] - scene.depth)) < 0.15
    tile, recording = np.ascontiguousarray(stack[..., :120]), Recording()
    traced = stack_by_focus(OnnxNamespace(recording), recording.input("stack", tile.shape), 2.0)
    session = open_session(recording.model(dict(zip("abc", traced, strict=True))))
    for found, wanted in zip(session.run(None, {"stack": tile}), whole, strict=True):
        np.testing.assert_allclose(found[..., : 120 - HALO], wanted[..., : 120 - HALO], atol=0.01)


@pytest.mark.parametrize("index", [0, 2, 4])
def test_refocusing_gives_back_the_slices(scene, index):
    rendered = scene.result.refocus(index)
    assert psnr(rendered, scene.clean[index]) > max(33, psnr(scene.result.image, scene.clean[index]) + 6)
    np.testing.assert_array_equal(scene.result.refocus(index, blur=0), scene.result.image)


def read_mesh(path):
    """The corners of every triangle."""
    data = path.read_bytes()
    if path.suffix == ".stl":
        return np.frombuffer(data, [("normal", "<3f4"), ("corners", "<(3,3)f4"), ("", "<u2")], offset=84)["corners"]
    if path.suffix == ".obj":
        rows = [line.split() for line in data.decode().splitlines()]
        vertices, faces = (np.array([row[1:4] for row in rows if row[0] == kind], float) for kind in "vf")
        return vertices[faces.astype(int) - 1]
    header, body = data.split(b"end_header\n")
    count = int(header.split(b"element vertex")[1].split()[0])
    vertices = np.frombuffer(body, [("place", "<3f4"), ("colour", "3u1")], count)
    faces = np.frombuffer(body, [("sides", "u1"), ("corners", "<3i4")], offset=vertices.nbytes)
    assert (faces["sides"] == 3).all()
    return vertices["place"][faces["corners"]]


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl"])
def test_a_mesh_has_the_true_size_and_faces_the_viewer(scene, tmp_path, suffix):
    ramp = np.tile(np.arange(150, dtype=np.float32)[:, None] / 50, (1, 200))
    result = replace(scene.result, slice_depth=ramp, optics=Optics(z_step=10, pixel_size=0.5))
    save_surface(result, tmp_path / f"surface{suffix}", side=40)
    corners = read_mesh(tmp_path / f"surface{suffix}")
    x, y, z = corners.reshape(-1, 3).T
    assert len(corners) == 2 * 39 * 29
    assert (np.ptp(x), np.ptp(y)) == pytest.approx((39 * 2.5, 29 * 2.5))
    np.testing.assert_allclose(z, (y / 0.5 - 74.5) / 50 * 10, atol=1e-3)
    assert (np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] > 0).all()
