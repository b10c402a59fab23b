"""`relens diffuse`."""

from pathlib import Path
from typing import Any

import click

import relens

from .parts import one_input, options_from, output_option
from .recipes import recipe_options, run_recipe


@click.command()
@one_input
@output_option()
@options_from(relens.diffuse)
@recipe_options
def diffuse(source: Path, output: Path, **options: Any) -> None:
    """Smooth a picture, a stack or a volume by diffusion."""
    run_recipe("diffuse", source, output, options)
