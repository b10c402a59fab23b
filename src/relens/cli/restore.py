"""`relens denoise` and `relens deconvolve`."""

from pathlib import Path
from typing import Any

import click

import relens

from .parts import one_input, options_from, output_option
from .recipes import map_option, parse_blur, psf_option, recipe_options, run_recipe, with_maps

smoothness_option = map_option("smoothness", "A factor on the prior's weight at each pixel.")


@click.command()
@one_input
@output_option()
@options_from(relens.denoise)
@smoothness_option
@recipe_options
def denoise(source: Path, output: Path, **options: Any) -> None:
    """Remove noise from a picture, a stack or a volume."""
    run_recipe("denoise", source, output, with_maps(options, output, "smoothness"))


@click.command()
@one_input
@output_option()
@psf_option
@options_from(relens.deconvolve)
@smoothness_option
@map_option("trust", "A weight for each pixel, from 0 (ignore it) to 1.")
@recipe_options
def deconvolve(source: Path, output: Path, psf: str, **options: Any) -> None:
    """Undo a known blur in a picture, a stack or a volume."""
    run_recipe("deconvolve", source, output, with_maps(options, output, "smoothness", "trust"), parse_blur(psf, output))
