"""`relens demo`."""

import importlib.util
import os
import sys
from pathlib import Path

import click
import numpy as np

from firmware_runtime import Restorer

from ..blur import Blur
from ..io import read_picture, write_picture
from ..recipe import Recipe
from ..samples import sample_path
from .parts import PATH, progress_bar


@click.command()
@click.option("-o", "--output", type=PATH, default="relens-demo", show_default=True, help="The folder for the results.")
@click.option("--viewer/--no-viewer", default=None, help="Open napari.  [default: where there is a screen]")
def demo(output: Path, viewer: bool | None) -> None:
    """Restore the samples, export, run the device runtime, and write before-and-after pictures."""
    output.mkdir(parents=True, exist_ok=True)
    shake = Blur.of(read_picture(sample_path("shaken_psf.tif")))
    for name, recipe in (("noisy", Recipe("denoise")), ("shaken", Recipe("deconvolve", blur=shake))):
        before, model = read_picture(sample_path(f"{name}.png")), output / f"{recipe.task}.onnx"
        with progress_bar() as progress:
            after = recipe.apply(before, progress=progress).as_type(np.uint8)
        recipe.export(model, before)
        on_device = Restorer(model).run(before.data)
        comparison = output / f"{recipe.task}.png"
        write_picture(comparison, before.with_data(np.hstack([before.data, after.data, on_device])))
        click.echo(f"{comparison}: before | after | as the device restores it with {model}")
    has_screen = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    has_napari = importlib.util.find_spec("napari") is not None
    if viewer and not has_napari:
        raise ValueError("napari is not installed; install Relens's `gui` extra")
    if viewer or (viewer is None and has_screen and has_napari):
        _open_viewer()


def _open_viewer() -> None:
    import napari

    viewer = napari.Viewer()
    viewer.open_sample("napari-relens", "shaken")
    viewer.window.add_plugin_dock_widget("napari-relens", "Deconvolve")[1].run()
    napari.run()
