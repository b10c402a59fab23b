"""Commands that run a recipe on one file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..batch import restore_file
from ..blur import MODELS, Blur
from ..io import read_picture
from ..io.atomic import check_output
from ..recipe import Recipe
from .parts import PATH, Decorator, progress_bar


def recipe_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options that `run_recipe` takes besides the task's own."""
    for option in (
        click.option("--save-recipe", type=PATH, help="Also save these settings, for `relens run`."),
        click.option(
            "--dtype",
            type=click.Choice(["uint8", "uint16", "float32"]),
            help="The output's type. Left out, it is the input's. Integers are rounded and clipped, never rescaled.",
        ),
        click.option("--together", help="The axes to restore together, such as ZYX. The others are looped over."),
        click.option("--axes", help="The input's axes, such as TZCYX, if its file does not name them. S is RGB."),
    ):
        command = option(command)
    return command


def map_option(name: str, help: str) -> Decorator:
    """An option that names a file with a value for each pixel."""
    return click.option(f"--{name}", type=PATH, help=f"A file. {help}")


def with_maps(options: dict[str, Any], output: Path, *names: str) -> dict[str, Any]:
    files = {name: options[name] for name in names if options[name] is not None}
    check_output(output, files.values())
    return options | {name: read_picture(file).data for name, file in files.items()}


def run_recipe(task: str, source: Path, output: Path, options: dict[str, Any], blur: Blur | None = None) -> None:
    axes, together, dtype, saved = (options.pop(name) for name in ("axes", "together", "dtype", "save_recipe"))
    recipe = Recipe(task, {name: value for name, value in options.items() if value is not None}, blur, together)
    if saved is not None:
        check_output(saved, [source])
        recipe.to_dict()
    with progress_bar() as progress:
        restore_file(recipe, source, output, axes=axes, dtype=dtype, progress=progress)
    if saved is not None:
        recipe.save(saved)


psf_option = click.option(
    "--psf",
    required=True,
    help="A PSF file; beads:FILE; or a model: gaussian:SIGMA, disc:RADIUS, motion:LENGTH,ANGLE, "
    "widefield:NA,WAVELENGTH,INDEX or confocal:NA,WAVELENGTH,INDEX,PINHOLE. "
    "Write one wavelength for each channel as 460/520, and add voxel_size=Z/Y/X in µm if the input has none.",
)


def parse_blur(text: str, output: Path | None) -> Blur:
    """The blur that `--psf` names. A file that it reads is kept safe from `output`."""
    if text.partition(":")[0] in MODELS and not Path(text).exists():
        return Blur.parse(text)
    file = text.removeprefix("beads:")
    if output is not None:
        check_output(output, [file])
    return Blur.of(read_picture(file), beads=file != text)
