"""`relens deblur-variant`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import relens

from ..io import check_writable, read_picture, write_picture
from ..picture import Picture
from ..variant.grid import unpacked
from .one_part import OnePart, check_holds_floats
from .parts import PATH, one_input, options_from, output_option, progress_bar


@click.command()
@one_input
@output_option()
@click.option(
    "--psfs", type=PATH, help="Known PSFs: a file of (grid rows, grid columns, height, width), or see --layout."
)
@click.option("--layout", help="For PSFs side by side in one picture, or in a stack: rows by columns, such as 3x4.")
@click.option("--gyro", type=PATH, help="A gyroscope's log: a CSV file of time and three rates.")
@click.option("--regions", type=PATH, help="A picture that is black but for what moved, with a value for each object.")
@click.option("--save-psfs", type=PATH, help="Also write the grid of PSFs, as --psfs takes it.")
@click.option("--save-regions", type=PATH, help="Also write the regions that moved, as --regions takes them.")
@options_from(relens.deblur_variant, skip=("gyro",))
def deblur_variant(
    source: Path,
    output: Path,
    psfs: Path | None,
    layout: str | None,
    regions: Path | None,
    save_psfs: Path | None,
    save_regions: Path | None,
    **options: Any,
) -> None:
    """Undo a blur that changes across the picture: camera shake, a lens's soft corners, or an object that moved."""
    part = OnePart(source, [output, save_psfs, save_regions], [psfs, regions, options["gyro"]])
    objects = options["method"] == "object" or regions is not None or options["line_length"] is not None
    if (save_psfs if objects else save_regions) is not None:
        raise ValueError(
            "the method 'object' gives --save-regions, and the others --save-psfs; leave out the wrong one"
        )
    check_holds_floats(save_psfs)
    if save_regions is not None:
        check_writable(save_regions, Picture.of(np.zeros((1, 1), np.uint8)))
    grid = None if psfs is None else unpacked(read_picture(psfs).data, layout)
    labels = None if regions is None else _read_labels(regions)
    with progress_bar() as progress:
        result = relens.deblur_variant(
            part.data, grid, regions=labels, channel_axis=part.layout.channel_axis, progress=progress, **options
        )
    click.echo(result.summary, err=True)
    part.write(output, result.image)
    if save_psfs is not None and result.psfs is not None:
        write_picture(save_psfs, Picture.of(result.psfs.psfs, rgb=result.psfs.psfs.ndim == 5))
    if save_regions is not None and result.regions is not None:
        numbers = np.searchsorted(np.union1d([0], result.regions), result.regions)
        write_picture(save_regions, Picture.of(numbers * 255 // max(numbers.max(), 1)).as_type(np.uint8))


def _read_labels(path: Path) -> np.ndarray:
    """Each grey value or colour but black is a region."""
    picture = read_picture(path).without_alpha()
    values = np.asarray(picture.data)
    if picture.channel_axis is None:
        return values
    return np.moveaxis(values, picture.channel_axis, -1).astype(np.int64) @ 256 ** np.arange(
        values.shape[picture.channel_axis]
    )
