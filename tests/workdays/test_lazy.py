import dask.array
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import ndimage
from truth import colour_photograph, rms, with_noise

import relens
from relens import Picture, Recipe

PSF = relens.gaussian_psf((1.2, 1, 1))
VOLUME = np.random.default_rng(0).poisson(
    ndimage.gaussian_filter((np.random.default_rng(1).random((12, 150, 170)) < 1e-3) * 3e4, 2) + 20
)


@pytest.fixture(autouse=True, params=[0, 10**9], ids=["own halo", "shared halo"])
def small_chunks(monkeypatch, request):
    monkeypatch.setattr("relens.core.chunked.SHARED_SAMPLES", request.param)
    monkeypatch.setattr("relens.core.chunked.CHUNK_SAMPLES", 50_000)


@pytest.mark.parametrize(
    "restore",
    [
        lambda volume: relens.denoise(volume, spacing=(2, 1, 1)),
        lambda volume: relens.deconvolve(volume, PSF, method="richardson-lucy"),
    ],
    ids=["denoise", "deconvolve"],
)
def test_chunks_give_what_the_whole_does(restore):
    lazy, whole = restore(dask.array.from_array(VOLUME, (1, 64, 64))), restore(VOLUME)
    assert lazy.npartitions > 1
    assert (lazy.shape, lazy.dtype) == (VOLUME.shape, np.float32)
    assert rms(lazy.compute() - whole) < 0.005 * rms(whole)


@pytest.mark.parametrize("part_in_one_chunk", [0, 10**6])
def test_looped_axes_and_colours_stay_lazy(monkeypatch, part_in_one_chunk):
    monkeypatch.setattr("relens.recipe.PART_IN_ONE_CHUNK", part_in_one_chunk)
    film = with_noise(np.stack([colour_photograph(160)] * 2), 15)
    recipe = Recipe("denoise")
    lazy = recipe.apply(Picture(dask.array.from_array(film, 50), "TYXS")).data
    assert rms(lazy.compute() - recipe.apply(Picture(film, "TYXS")).data) < 0.3


def test_a_nan_in_any_chunk_is_named():
    spoilt = np.tile(VOLUME[0], (6, 6)).astype(np.float32)
    spoilt[-1, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        relens.denoise(dask.array.from_array(spoilt, 200), prior="tv", iterations=2).compute()


def test_it_runs_on_a_cluster():
    options = {"method": "richardson-lucy", "iterations": 4}
    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        result = relens.deconvolve(dask.array.from_array(VOLUME, 80), PSF, **options).compute()
    whole = relens.deconvolve(VOLUME, PSF, **options)
    assert rms(result - whole) < 0.005 * rms(whole)


@pytest.mark.parametrize("output", ["out.zarr", "out.tif"])
def test_the_command_works_chunk_by_chunk(tmp_path, command, monkeypatch, output):
    monkeypatch.setattr("relens.io.ome_zarr.LAZY_BYTES", 0)
    relens.write_picture(tmp_path / "in.zarr", Picture(VOLUME.astype(np.uint16), "ZYX", (0.2, 0.1, 0.1), "µm"))
    assert command("denoise", tmp_path / "in.zarr", "-o", tmp_path / output, "--weight", 3).exit_code == 0
    result = relens.read_picture(tmp_path / output)
    assert (result.data.dtype, result.scale) == (np.uint16, pytest.approx((0.2, 0.1, 0.1)))
    assert np.abs(np.asarray(result.data) - relens.denoise(VOLUME, weight=3, spacing=(2, 1, 1))).max() < 0.75
