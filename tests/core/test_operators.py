import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from truth import assert_adjoint

from relens.core.engines import NUMPY
from relens.core.namespace import Namespace
from relens.core.operators import Canvas, Convolution, Gradient

shapes = st.lists(st.integers(1, 9), min_size=1, max_size=3).map(tuple)
PLAIN = Namespace(np)


@given(shapes, st.booleans(), st.integers(1, 3), st.sampled_from([NUMPY, PLAIN]))
def test_gradient_has_its_adjoint(shape, periodic, channels, xp):
    gradient = Gradient((1.0, 2.5, 1.5)[: len(shape)], periodic)
    assert_adjoint(lambda u: gradient(xp, u), lambda p: gradient.adjoint(xp, p), (channels, *shape))


def test_gradient_by_hand():
    rows, columns = Gradient((2.0, 1.0))(NUMPY, np.float32([[[1, 4], [7, 2]]]))
    assert rows.tolist() == [[[3, -1], [0, 0]]]
    assert columns.tolist() == [[[3, 0], [-5, 0]]]


@given(shapes)
def test_gradient_power_is_the_periodic_laplacian(shape):
    gradient = Gradient((1.0, 2.5, 1.5)[: len(shape)], periodic=True)
    u = np.random.default_rng(0).normal(size=(1, *shape)).astype(np.float32)
    spectral = Convolution(gradient.power(shape))(NUMPY, u)
    np.testing.assert_allclose(spectral, gradient.adjoint(NUMPY, gradient(NUMPY, u)), atol=1e-4)
    assert gradient.power(shape).max() <= gradient.squared_bound + 1e-5


@given(st.data(), shapes, st.sampled_from([NUMPY, PLAIN]))
def test_observing_is_a_convolution_with_no_wrap_round(data, frame, xp):
    sides = tuple(data.draw(st.integers(1, 6)) for _ in frame)
    rng = np.random.default_rng(0)
    psf = rng.random((1, *sides)).astype(np.float32)
    canvas = Canvas.around(frame, sides)
    blur = Convolution.of(xp, psf, canvas.shape)
    scene = rng.random((1, *canvas.shape)).astype(np.float32)
    full = signal.convolve(scene[0], psf[0])
    window = tuple(
        slice(part.start + side // 2, part.stop + side // 2) for part, side in zip(canvas.region, sides, strict=True)
    )
    np.testing.assert_allclose(blur.observe(xp, scene, canvas)[0], full[window], rtol=1e-4, atol=1e-4)
    assert_adjoint(lambda u: blur.observe(xp, u, canvas), lambda f: blur.spread(xp, f, canvas), scene.shape)
    assert_adjoint(lambda u: blur(xp, u), lambda f: blur.adjoint(xp, f), scene.shape)
    assert_adjoint(lambda u: canvas(xp, u), lambda f: canvas.adjoint(xp, f), scene.shape)


@pytest.mark.parametrize("by", [-7, -2, 0, 1, 3])
def test_shift_repeats_the_border(by):
    row = np.arange(5.0)
    np.testing.assert_array_equal(NUMPY.shift(row[None], 1, by)[0], row[np.clip(np.arange(5) + by, 0, 4)])
