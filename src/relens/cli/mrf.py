"""`relens weak-membrane` and `relens posterior`."""

from pathlib import Path
from typing import Any

import click

from ..restore import fields
from .one_part import OnePart, check_holds_floats
from .parts import PATH, one_input, options_from, output_option, progress_bar


@click.command()
@one_input
@output_option()
@click.option("--edges", type=PATH, help="Also write the edge map: white where the membrane is torn.")
@options_from(fields.weak_membrane)
def weak_membrane(source: Path, output: Path, edges: Path | None, **options: Any) -> None:
    """Smooth a picture between its edges, and map them."""
    part = OnePart(source, [output, edges])
    with progress_bar() as progress:
        result = fields.weak_membrane(part.data, **options, **part.options, progress=progress)
    part.write(output, result.image)
    if edges is not None:
        part.write_marks(edges, result.edges)


@click.command()
@one_input
@output_option()
@click.option("--uncertainty", type=PATH, help="Also write each pixel's standard deviation, as a .tif.")
@options_from(fields.posterior)
def posterior(source: Path, output: Path, uncertainty: Path | None, **options: Any) -> None:
    """Remove noise by taking the mean of the clean pictures that could lie behind it."""
    check_holds_floats(uncertainty)
    part = OnePart(source, [output, uncertainty])
    with progress_bar() as progress:
        result = fields.posterior(part.data, **options, **part.options, progress=progress)
    part.write(output, result.image)
    if uncertainty is not None:
        part.write_floats(uncertainty, result.uncertainty)
