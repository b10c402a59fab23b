"""`relens track-fmos`, `relens deblat` and `relens temporal-super-resolve`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import relens

from ..fmo import save_slow_motion, track_table
from ..io import check_writable, read_frames, read_picture, write_picture
from ..io.atomic import check_output, check_outputs
from ..io.tracks import check_table_name, write_table
from ..io.video import SUFFIXES
from ..picture import Picture
from .parts import PATH, frame_inputs, options_from, output_option, progress_bar


@click.command()
@frame_inputs
@output_option("The CSV table, with a row for each object in each frame.")
@options_from(relens.track_fmos)
def track_fmos(sources: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Track fast moving objects in a video, a stack or a folder of frames."""
    check_output(output, sources)
    check_table_name(output)
    clip = read_frames(sources, lazy=True)
    with progress_bar() as progress:
        tracks = relens.track_fmos(clip.data, channel_axis=clip.channel_axis, progress=progress, **options)
    write_table(output, *track_table(tracks))
    click.echo(tracks)


@click.command()
@frame_inputs
@output_option("A video, or a stack such as a TIFF file.")
@options_from(relens.temporal_super_resolve)
@click.option(
    "--fps",
    type=click.FloatRange(0, 100_000, min_open=True),
    help="The rate at which the video plays.  [default: the input's, which is slow motion]",
)
def temporal_super_resolve(sources: tuple[Path, ...], output: Path, fps: float | None, **options: Any) -> None:
    """Show fast moving objects sharp: in slow motion, or with --factor 1 at the original rate."""
    check_output(output, sources)
    clip, to_video = read_frames(sources, lazy=True), output.suffix.lower() in SUFFIXES
    if not to_video:
        check_writable(output, clip)
    with progress_bar() as progress:
        slow = relens.temporal_super_resolve(
            clip.data, channel_axis=clip.channel_axis, progress=progress.part(0, 0.3), **options
        )
        if to_video:
            save_slow_motion(slow, output, fps=fps, progress=progress.part(0.3, 1))
        else:
            write_picture(output, clip.with_data(np.asarray(slow)).as_type(clip.data.dtype))
    click.echo(slow.tracks)


@click.command()
@click.argument("frame", type=PATH)
@click.argument("background", type=PATH)
@output_option("The sharp object on black, in the frame's own type.")
@click.option("--mask", type=PATH, help="Also write its mask, from 0 to 255.")
@click.option("--trajectory", type=PATH, help="Also write its path, as a CSV table.")
@options_from(relens.deblat)
def deblat(
    frame: Path, background: Path, output: Path, mask: Path | None, trajectory: Path | None, **options: Any
) -> None:
    """Recover a fast moving object from its streak in FRAME, given the BACKGROUND without it."""
    check_outputs((output, mask, trajectory), (frame, background))
    streaked, empty = (read_picture(path).without_alpha() for path in (frame, background))
    check_writable(output, streaked)
    if mask is not None:
        check_writable(mask, Picture.of(np.zeros((1, 1), np.uint8)))
    if trajectory is not None:
        check_table_name(trajectory)
    with progress_bar() as progress:
        axis = streaked.channel_axis
        found = relens.deblat(streaked.data, empty.data, channel_axis=axis, progress=progress, **options)
    cover = found.mask if found.appearance.ndim == 2 else np.expand_dims(found.mask, -1 if axis is None else axis)
    write_picture(output, streaked.with_data(found.appearance * cover).as_type(streaked.data.dtype))
    if mask is not None:
        write_picture(mask, Picture.of(found.mask * 255, rgb=False).as_type(np.uint8))
    if trajectory is not None:
        write_table(trajectory, ("row", "column"), found.trajectory.tolist())
