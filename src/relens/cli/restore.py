"""`relens denoise` and `relens deconvolve`."""

from pathlib import Path
from typing import Any

import click

import relens

from .parts import one_input, options_from, output_option
from .recipes import parse_blur, psf_option, recipe_options, run_recipe


@click.command()
@one_input
@output_option()
@options_from(relens.denoise)
@recipe_options
def denoise(source: Path, output: Path, **options: Any) -> None:
    """Remove noise from a picture, a stack or a volume."""
    run_recipe("denoise", source, output, options)


@click.command()
@one_input
@output_option()
@psf_option
@options_from(relens.deconvolve)
@recipe_options
def deconvolve(source: Path, output: Path, psf: str, **options: Any) -> None:
    """Undo a known blur in a picture, a stack or a volume."""
    run_recipe("deconvolve", source, output, options, parse_blur(psf, output))
