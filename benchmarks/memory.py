"""Peak memory of the whole process on large inputs, each in a process of its own."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from harness import peak_megabytes, print_table
from skimage import data

import relens

RNG = np.random.default_rng(0)
VOXEL = (0.25, 0.1, 0.1)


def photograph():
    return np.tile(RNG.normal(data.astronaut(), 5).clip(0, 255).astype(np.uint8), (8, 12, 1))[:4000, :6000]


def denoise_photograph():
    """Denoise 24 megapixels, RGB"""
    relens.denoise(photograph(), channel_axis=-1)


def deblur_photograph():
    """Deconvolve 24 megapixels, RGB"""
    relens.deconvolve(photograph(), relens.motion_psf(15, 30), channel_axis=-1)


def deconvolve_stack():
    """Deconvolve a 19×1024×1024 widefield stack"""
    stack = np.stack([RNG.poisson(np.tile(data.camera(), (2, 2))).astype(np.uint16) for _ in range(19)])
    relens.deconvolve(stack, relens.widefield_psf(voxel_size=VOXEL), method="richardson-lucy")


def denoise_zarr():
    """Denoise a 4.3 GB OME-Zarr volume, from file to file"""
    import dask.array

    from relens.batch import restore_file

    block = RNG.poisson(np.broadcast_to(data.camera()[:256, :256], (64, 256, 256))).astype(np.float32)
    chunks = dask.array.core.normalize_chunks(block.shape, (256, 2048, 2048))
    volume = dask.array.map_blocks(block.copy, chunks=chunks, meta=block[:0])
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.zarr"), Path(folder, "out.zarr")
        relens.write_picture(source, relens.Picture(volume, "ZYX"))
        restore_file(relens.Recipe("denoise", {"weight": 5, "iterations": 10}), source, output)
        sample = np.s_[20:100, 200:320, 200:320]
        wanted = relens.denoise(volume[sample].compute(), weight=5, iterations=10)[8:-8, 8:-8, 8:-8]
        found = relens.read_picture(output).data[sample].compute()[8:-8, 8:-8, 8:-8]
    return f"{100 * np.linalg.norm(found - wanted) / np.linalg.norm(wanted):.3f}% from the result in memory"


def measure(job):
    start = time.perf_counter()
    remark = job()
    return job.__doc__, round(peak_megabytes()), round(time.perf_counter() - start), remark or ""


def main():
    jobs = (denoise_photograph, deblur_photograph, deconvolve_stack, denoise_zarr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table("Peak memory", ("Job", "MB", "Seconds", ""), pool.map(measure, jobs))


if __name__ == "__main__":
    main()
