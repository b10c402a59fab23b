"""`relens run`."""

from pathlib import Path

import click

from ..batch import run_batch
from ..recipe import Recipe
from .parts import PATH, progress_bar


@click.command()
@click.argument("recipe", type=PATH)
@click.argument("folder", type=PATH)
@click.option("-o", "--output", type=PATH, help="The folder for the results.  [default: FOLDER/restored]")
def run(recipe: Path, folder: Path, output: Path | None) -> None:
    """Run a saved recipe on each picture in a folder.

    A bad file is reported and passed over. Run it again after an interruption, and it goes on where it stopped.
    """
    with progress_bar() as progress:
        report = run_batch(Recipe.load(recipe), folder, output, progress=progress)
    click.echo(str(report), err=bool(report.failed))
    if report.failed:
        raise SystemExit(1)
