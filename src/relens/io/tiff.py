"""TIFF, with the axes and pixel size of OME-TIFF and ImageJ stacks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..picture import MICROMETRES, Picture
from .limits import LAZY_BYTES, size_in_bytes
from .photos import upright

TILE = 512


def read_tiff(path: Path) -> Picture:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        page = series.keyframe
        size = size_in_bytes(series.shape, series.dtype, page.chunks)
        _check_complete(file, series)
        if size > LAZY_BYTES:
            return describe(file, _lazy(path))
        picture = describe(file, series.asarray())
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not file.is_imagej:
            colours = (page.colormap.T >> 8 if page.colormap.max() > 255 else page.colormap.T).astype(np.uint8)
            picture = Picture(colours[picture.data], picture.axes + "S")
        if picture.axes in ("YX", "YXS"):
            picture = picture.with_data(upright(picture.data, page.tags.valueof("Orientation", 1)))
        return picture


def describe(file: tifffile.TiffFile, data: Any) -> Picture:
    """`data`, which has the shape of the file's first series, with the axes and scale from its header."""
    series = file.series[0]
    page = series.keyframe
    picture = Picture.of(data, list(series.axes), profile=page.iccprofile)
    if "S" in picture.axes and page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and "C" not in picture.axes:
        alpha = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
        if not set(page.extrasamples).intersection(alpha):  # separate measurements, stored side by side
            picture = replace(picture, axes=picture.axes.replace("S", "C"))
    if picture.axes.endswith("SYX") and file.is_shaped and "axes" not in file.shaped_metadata[0]:
        # Left to itself, tifffile stores a stack of three or four planes as the colours of one.
        picture = replace(picture, axes=picture.axes.replace("S", "Q"))
    steps, unit = _steps(file)
    if steps:
        picture = replace(picture, scale=tuple(float(steps.get(axis, 1)) for axis in picture.axes), unit=unit)
    return picture


def _steps(file: tifffile.TiffFile) -> tuple[dict[str, float], str | None]:
    page = file.series[0].keyframe
    if file.is_ome:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
        steps = {
            axis: pixels[f"PhysicalSize{axis}"] * MICROMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 1)
            for axis in "ZYX"
            if f"PhysicalSize{axis}" in pixels
        }
        return steps | ({"T": pixels["TimeIncrement"]} if "TimeIncrement" in pixels else {}), "µm" if steps else None
    width, height = (1 / (density or 1) for density in page.resolution)
    if file.is_imagej:
        header = file.imagej_metadata
        factor = MICROMETRES.get(header.get("unit"), 1)
        lengths = {"Z": header.get("spacing", 1) * factor, "Y": height * factor, "X": width * factor}
        return lengths | {"T": header.get("finterval", 1)}, "µm" if header.get("unit") in MICROMETRES else None
    if page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        return {"Y": height * 1e4, "X": width * 1e4}, "µm"
    return ({"Y": height, "X": width}, "inch") if page.resolutionunit == tifffile.RESUNIT.INCH else ({}, None)


def _check_complete(file: tifffile.TiffFile, series: Any) -> None:
    """tifffile fills what is missing with zeros, or returns the pages that it could reach."""
    last = file.pages[-1]
    handle, layout = file.filehandle, file.tiff
    handle.seek(file.pages.next_page_offset)
    chain_broken = int.from_bytes(handle.read(layout.offsetsize), "little") != 0
    ends = np.add(last.dataoffsets, last.databytecounts, dtype=float)
    promised = (file.imagej_metadata or {}).get("images", 0) if file.is_imagej else 0
    planes = math.prod(size for size, axis in zip(series.shape, series.axes, strict=True) if axis not in "YXS")
    page = series.keyframe
    too_few = page.compression == 1 and sum(page.databytecounts) < page.size * page.bitspersample // 8
    if chain_broken or too_few or ends.max(initial=0) > handle.size or planes < promised:
        raise ValueError("it ends before its pixels do")


def _lazy(path: Path) -> Any:
    import dask.array

    array = dask.array.from_zarr(tifffile.imread(path, aszarr=True, level=0))
    return array.rechunk("auto", block_size_limit=32 * 2**20)


def write_tiff(path: Path, picture: Picture) -> None:
    """Stacks with named axes become OME-TIFF. A dask array is written in tiles, chunk by chunk."""
    data, axes = picture.data, picture.axes
    order = sorted(range(len(axes)), key=lambda axis: "YXS".find(axes[axis]))  # TIFF keeps planes whole
    data, stored = data.transpose(order), "".join(axes[axis] for axis in order)
    samples = data.shape[-1] if "S" in axes else 1
    steps = dict(zip(axes, picture.scale, strict=True)) if picture.scale else {}
    ome = "Q" not in axes and (len(axes.replace("S", "")) > 2 or path.name.lower().endswith((".ome.tif", ".ome.tiff")))
    options: dict[str, Any] = {
        "photometric": "rgb" if samples > 2 else "minisblack",
        "iccprofile": picture.profile,
        "metadata": {"axes": stored},
    }
    if samples > 1:
        options |= {"planarconfig": "contig", "extrasamples": ["unassalpha"] if picture.has_alpha else None}
    elif "S" in axes:
        data, options["metadata"] = data[..., 0], {"axes": stored[:-1]}
    if picture.unit in MICROMETRES and steps:
        sizes = {axis: steps[axis] * MICROMETRES[picture.unit] for axis in "ZYX" if axis in steps}
        options |= {"resolution": (1e4 / sizes["X"], 1e4 / sizes.get("Y", 1)), "resolutionunit": "centimeter"}
        options["metadata"] |= {f"PhysicalSize{axis}": size for axis, size in sizes.items()}
    elif picture.unit == "inch":
        options |= {"resolution": (1 / steps["X"], 1 / steps["Y"]), "resolutionunit": "inch"}
    if "T" in steps:
        options["metadata"]["TimeIncrement"] = steps["T"]
    if hasattr(data, "dask"):
        from .ome_zarr import store

        # Tiles leave in another order than chunks are computed, so the chunks wait on disk beside the output.
        chunks = [TILE if axis in "YX" else samples if axis == "S" else 1 for axis in options["metadata"]["axes"]]
        data = store(data, path.with_name("chunks.zarr"), chunks)
        options |= {"tile": (TILE, TILE), "shape": data.shape, "dtype": data.dtype}
        data = _tiles(data, chunks)
    tifffile.imwrite(path, data, ome=ome, bigtiff=picture.data.nbytes > 3.5e9, **options)


def _tiles(data: Any, chunk: list[int]) -> Iterator[np.ndarray]:
    for index in np.ndindex(*(math.ceil(size / side) for size, side in zip(data.shape, chunk, strict=True))):
        region = (at if side == 1 else slice(at * side, (at + 1) * side) for at, side in zip(index, chunk, strict=True))
        yield data[tuple(region)]
