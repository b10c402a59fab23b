"""`relens solve`, `relens wiener-filter` and `relens condition-number`."""

import zipfile
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse

from .. import linear
from ..io import read_picture, write_picture
from ..io.atomic import check_output
from ..picture import Picture
from .one_part import OnePart, check_holds_floats, kernel_option, whole_numbers
from .parts import PATH, one_input, options_from, output_option, progress_bar


@click.command()
@one_input
@output_option("The .tif to write.")
@click.option("--operator", type=PATH, required=True, help="The matrix: NumPy's .npy, or SciPy's sparse .npz.")
@click.option("--shape", callback=whole_numbers, required=True, help="The picture's shape, such as 64,64.")
@click.option(
    "--method",
    type=click.Choice(["regularised", "minimum-norm", "constraint-norm"]),
    default="regularised",
    show_default=True,
    help="The last two fit the data exactly, with the least norm of the picture or of its derivative of --order.",
)
@options_from(linear.solve)
def solve(source: Path, output: Path, operator: Path, shape: tuple[int, ...], method: str, **options: Any) -> None:
    """Recover a picture from the measurements in INPUT, a picture or a .npy, that a matrix took of it."""
    check_holds_floats(output)
    check_output(output, [source, operator])
    if len(shape) < 2:
        raise ValueError(f"shape is {shape[0]}; a picture file needs two axes or more, such as 1,{shape[0]}")
    matrix, data = _read_array(operator), _read_array(source)
    with progress_bar() as progress:
        if method == "regularised":
            result = linear.solve(matrix, data, shape=shape, **options, progress=progress)
        elif method == "minimum-norm":
            result = linear.minimum_norm(matrix, data, shape=shape, progress=progress)
        else:
            constraint = linear.stabiliser(shape, [0] * options["order"] + [1])
            result = linear.constraint_norm(matrix, data, constraint, shape=shape, progress=progress)
    write_picture(output, Picture.of(result, rgb=False))


@click.command()
@one_input
@output_option()
@kernel_option
@click.option("--signal", required=True, help="The signal's power spectrum: a number, or a file laid out as by fftn.")
@click.option("--noise", required=True, help="The noise's, likewise. That of white noise is its variance.")
@options_from(linear.wiener_filter)
def wiener_filter(source: Path, output: Path, psf: str | None, periodic: bool, **spectra: str) -> None:
    """Filter a picture by Wiener and Kolmogorov's formula, with given spectra."""
    files = {name: Path(text) for name, text in spectra.items() if Path(text).exists()}
    part = OnePart(source, [output], list(files.values()))
    powers: dict[str, Any] = {
        name: _read_array(files[name]) if name in files else click.FLOAT(text) for name, text in spectra.items()
    }
    with progress_bar() as progress:
        options: dict[str, Any] = {"periodic": periodic, "channel_axis": part.layout.channel_axis, "progress": progress}
        part.write(output, linear.wiener_filter(part.data, part.kernel(psf), **powers, **options))


@click.command()
@one_input
@kernel_option
@click.option("-o", "--output", type=PATH, help="Also write the filter factors for --weight, as a .tif.")
@click.option("--weight", type=float, default=0.01, show_default=True, help="λ, for the filter factors.")
@click.option("--order", type=int, default=1, show_default=True, help="The stabiliser's order, for the same.")
def condition_number(source: Path, psf: str | None, output: Path | None, **options: Any) -> None:
    """Print the condition number of a blur on a picture of INPUT's size."""
    check_holds_floats(output)
    part = OnePart(source, [output])
    if psf is None:
        raise ValueError("there is no blur; name one with --psf")
    shape, kernel = [part.data.shape[axis] for axis in part.layout.together], part.kernel(psf)
    click.echo(f"{linear.condition_number(kernel, shape):.5g}")
    if output is not None:
        write_picture(output, Picture.of(linear.filter_factors(kernel, shape, **options), rgb=False))


def _read_array(path: Path) -> Any:
    if path.suffix not in (".npy", ".npz"):
        return read_picture(path).data
    try:
        if path.suffix == ".npy":
            return np.load(path)
        matrix = sparse.csr_array(sparse.load_npz(path))
        matrix.check_format()
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    return matrix
