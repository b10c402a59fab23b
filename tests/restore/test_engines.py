import subprocess
import sys

import numpy as np
import pytest
from truth import colour_photograph, with_noise

from relens import deconvolve, denoise, gaussian_psf, motion_psf

COLOUR = np.abs(with_noise(colour_photograph(40)[:33], 10))
VOLUME = np.abs(with_noise(np.full((7, 12, 10), 100), 30))


@pytest.mark.parametrize("engine", ["jax", "onnx"])
@pytest.mark.parametrize(
    "restore",
    [
        lambda **options: denoise(COLOUR, prior="tv", channel_axis=-1, **options),
        lambda **options: denoise(VOLUME, prior="huber", fidelity="poisson", spacing=(3, 1, 1), **options),
        lambda **options: deconvolve(COLOUR, motion_psf(5, 20), channel_axis=-1, **options),
        lambda **options: deconvolve(COLOUR, motion_psf(5, 20), method="wiener", channel_axis=-1, **options),
        lambda **options: deconvolve(
            VOLUME, gaussian_psf(0.7, ndim=3), method="richardson-lucy", prior="tv", **options
        ),
    ],
    ids=["dual", "primal-dual", "admm", "wiener", "richardson-lucy"],
)
def test_engines_agree(engine, restore):
    np.testing.assert_allclose(
        restore(engine=engine, iterations=15), restore(engine="numpy", iterations=15), atol=255e-4
    )


def test_a_small_job_loads_nothing_heavy():
    program = (
        "import sys, numpy, relens; relens.denoise(numpy.eye(32));"
        "print(*sorted({'jax', 'onnx', 'onnx_ir', 'onnxruntime', 'napari', 'qtpy', 'dask'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b""
