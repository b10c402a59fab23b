"""`relens depth-from-defocus`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import relens

from ..defocus import save_surface
from ..defocus.files import notes, optics_of
from ..io import check_writable, read_frames, write_picture
from ..io.atomic import check_outputs
from ..io.mesh import check_mesh_name
from ..io.pictures import holds_floats
from ..options import options_of
from .parts import PATH, frame_inputs, options_from, output_option, progress_bar


@click.command()
@frame_inputs
@output_option("The all-in-focus picture, in the slices' own type. Its suffix chooses the format.")
@click.option("--depth", type=PATH, help="Also write the depth: as floats, or as a 16-bit PNG that spans the sweep.")
@click.option("--confidence", type=PATH, help="Also write the depth's confidence, from 0 to 1 (in a PNG, to 65535).")
@click.option("--mesh", type=PATH, help="Also write the coloured surface, as .ply, .obj or .stl.")
@click.option("--crop", is_flag=True, help="Keep only the rectangle that all slices see.")
@options_from(relens.depth_from_defocus)
@options_from(optics_of)
def depth_from_defocus(
    sources: tuple[Path, ...],
    output: Path,
    depth: Path | None,
    confidence: Path | None,
    mesh: Path | None,
    crop: bool,
    **options: Any,
) -> None:
    """Find depth and an all-in-focus picture from a focal stack: a folder, several files, or one stack."""
    check_outputs((output, depth, confidence, mesh), sources)
    stack = read_frames(sources, lazy=True)
    frame = stack.like_one_frame(stack.data[0])
    check_writable(output, frame)
    for path in filter(None, (depth, confidence)):
        check_writable(path, stack.like_one_frame(np.zeros((1, 1), np.float32 if holds_floats(path) else np.uint16)))
    if mesh is not None:
        check_mesh_name(mesh)
    optics = optics_of(stack, **{name: options.pop(name) for name in options_of(optics_of)})

    with progress_bar() as progress:
        result = relens.depth_from_defocus(
            stack.data, optics=optics, channel_axis=stack.channel_axis, progress=progress, **options
        )
    for note in notes(result):
        click.echo(note, err=True)
    area = result.valid_box() if crop else (slice(None), slice(None))
    write_picture(output, stack.like_one_frame(result.image[area]).as_type(stack.data.dtype))
    for target, values, share in (
        (depth, result.depth, result.slice_depth / (result.count - 1)),
        (confidence, result.confidence, result.confidence),
    ):
        if target is not None and holds_floats(target):
            write_picture(target, stack.like_one_frame(values[area]))
        elif target is not None:
            write_picture(target, stack.like_one_frame(share[area] * 65535).as_type(np.uint16))
    if mesh is not None:
        save_surface(result, mesh)
