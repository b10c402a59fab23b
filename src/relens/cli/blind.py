"""`relens blind-deconvolve` and `relens deblur-burst`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import relens

from ..io import check_writable, read_frames, write_picture
from ..io.atomic import check_outputs
from ..picture import Picture
from .one_part import OnePart, check_holds_floats
from .parts import PATH, frame_inputs, one_input, options_from, output_option, progress_bar


@click.command()
@one_input
@output_option()
@click.option("--save-psf", type=PATH, help="Also write the kernel, as .tif or .npy, for `relens deconvolve --psf`.")
@click.option("--save-relevance", type=PATH, help="Also write the relevance map, for `relens deconvolve --trust`.")
@click.option("--save-uncertainty", type=PATH, help="For vb and elbo: also write the kernel's standard deviation.")
@options_from(relens.blind_deconvolve)
def blind_deconvolve(
    source: Path,
    output: Path,
    save_psf: Path | None,
    save_relevance: Path | None,
    save_uncertainty: Path | None,
    **options: Any,
) -> None:
    """Find the blur of a shaken or soft picture, and undo it."""
    extras = (save_psf, save_relevance, save_uncertainty)
    part = OnePart(source, [output, *extras])
    for path in extras:
        _check_extra(path)
    if save_uncertainty is not None and options["method"] == "map":
        raise ValueError("the method 'map' has no uncertainty to save; add --method vb")
    with progress_bar() as progress:
        result = relens.blind_deconvolve(part.data, channel_axis=part.layout.channel_axis, progress=progress, **options)
    click.echo(result.summary, err=True)
    part.write(output, result.image)
    for path, values in zip(extras, (result.psf, result.relevance, result.psf_deviation), strict=True):
        if path is not None:
            write_picture(path, Picture.of(values, rgb=False))


@click.command()
@frame_inputs
@output_option("The picture, in the frames' own type. Its suffix chooses the format.")
@click.option("--save-psfs", type=PATH, help="Also write the frames' kernels, as a stack in .tif or .npy.")
@options_from(relens.deblur_burst)
def deblur_burst(sources: tuple[Path, ...], output: Path, save_psfs: Path | None, **options: Any) -> None:
    """Make one sharp picture from a shaken burst: a folder, several files, one stack, or a short video."""
    check_outputs((output, save_psfs), sources)
    _check_extra(save_psfs)
    burst = read_frames(sources)
    check_writable(output, burst.like_one_frame(burst.data[0]))
    with progress_bar() as progress:
        result = relens.deblur_burst(burst.data, channel_axis=burst.channel_axis, progress=progress, **options)
    click.echo(result.summary, err=True)
    write_picture(output, burst.like_one_frame(result.image).as_type(burst.data.dtype))
    if save_psfs is not None:
        write_picture(save_psfs, Picture.of(result.psfs, rgb=False))


def _check_extra(path: Path | None) -> None:
    check_holds_floats(path)
    if path is not None:
        check_writable(path, Picture.of(np.zeros((1, 1), np.float32)))
