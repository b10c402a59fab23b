from types import SimpleNamespace

import numpy as np
import pytest

import relens
from relens.samples.defocus import photographed, still_life


@pytest.fixture(scope="package")
def scene():
    """A known scene, its five slices at a noise of 2, and what the defaults make of them."""
    radiance, depth = still_life(200)
    clean = photographed(radiance, depth, np.linspace(0, 1, 5), 7.0)
    stack = np.random.default_rng(0).normal(clean, 2).astype(np.float32)
    result = relens.depth_from_defocus(stack, channel_axis=-1)
    return SimpleNamespace(radiance=radiance, depth=depth * 4, clean=clean, stack=stack, result=result)
