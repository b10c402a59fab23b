"""`relens super-resolve`, `relens super-resolve-video` and `relens align-burst`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import superres
from ..io import check_writable, read_frames, write_picture
from ..io.atomic import check_output
from .parts import frame_inputs, one_input, options_from, output_option, progress_bar


@click.command()
@frame_inputs
@output_option("The picture, in the frames' own type. Its suffix chooses the format.")
@options_from(superres.super_resolve)
@click.option(
    "--region", type=int, nargs=4, metavar="TOP LEFT BOTTOM RIGHT", help="Work on this part of the reference."
)
def super_resolve(sources: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Make one finer picture from a burst: a folder, several files, one stack, or a short video."""
    check_output(output, sources)
    burst = read_frames(sources)
    check_writable(output, burst.like_one_frame(burst.data[0]))
    with progress_bar() as progress:
        result = superres.super_resolve(burst.data, channel_axis=burst.channel_axis, progress=progress, **options)
    write_picture(output, burst.like_one_frame(result.image, zoom=options["scale"]).as_type(burst.data.dtype))
    _list_frames(result.offsets, "weight", result.weights)
    if result.advice and options["scale"] > 1:
        click.echo(result.advice, err=True)


@click.command()
@one_input
@output_option("The video to write. Its suffix chooses the container.")
@options_from(superres.super_resolve_frames)
def super_resolve_video(source: Path, output: Path, **options: Any) -> None:
    """Enlarge a video with detail from neighbouring frames."""
    with progress_bar() as progress:
        superres.super_resolve_video(source, output, progress=progress, **options)


@click.command()
@frame_inputs
@output_option("The stack, in the frames' own type: a TIFF, OME-Zarr or NumPy file.")
@options_from(superres.align_burst)
def align_burst(sources: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Align the frames of a burst: a folder, several files, one stack, or a short video."""
    check_output(output, sources)
    burst = read_frames(sources)
    check_writable(output, burst)
    with progress_bar() as progress:
        result = superres.align_burst(burst.data, channel_axis=burst.channel_axis, progress=progress, **options)
    write_picture(output, burst.with_data(result.frames).as_type(burst.data.dtype))
    _list_frames(result.offsets, "match", result.quality)
    if result.advice:
        click.echo(result.advice, err=True)


def _list_frames(offsets: np.ndarray, name: str, values: np.ndarray) -> None:
    click.echo(f"frame {'rows':>8} {'columns':>8} {name:>7}")
    for index, ((rows, columns), value) in enumerate(zip(offsets, values, strict=True)):
        click.echo(f"{index:5} {rows:8.2f} {columns:8.2f} {value:7.2f}")
