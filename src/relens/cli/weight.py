"""`relens choose-weight`."""

from pathlib import Path
from typing import Any

import click

from ..restore import weights
from .one_part import OnePart, kernel_option
from .parts import PATH, one_input, options_from, progress_bar


@click.command()
@one_input
@click.option("-o", "--output", type=PATH, help="Also write the picture that this weight gives.")
@kernel_option
@options_from(weights.choose_weight)
def choose_weight(source: Path, output: Path | None, psf: str | None, **options: Any) -> None:
    """Print the weight that a rule finds, for `relens denoise` or `relens deconvolve` with the same prior."""
    part = OnePart(source, [output])
    with progress_bar() as progress:
        found = weights.choose_weight(part.data, part.kernel(psf), **options, **part.options, progress=progress)
    click.echo(f"weight {found.weight:.5g}\nmisfit {found.misfit:.5g}\nroughness {found.roughness:.5g}")
    if output is not None:
        part.write(output, found.image)
