"""Every task through each of its interfaces, cold and warm, at three sizes, with peak memory.

Each measurement has a process of its own. Cold is its first call, with the imports that the call makes; for the
command it is the whole process. Warm is the third call, by which time "auto" has settled on its engine.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import peak_megabytes, print_table, timed

SIZES = {"small": (192, 256), "usual": (480, 640), "large": (1518, 2024)}
INTERFACES = ("function", "command", "widget", "runtime")
WIDGETS = {
    "denoise": "Denoise",
    "deconvolve": "Deconvolve",
    "blind_deconvolve": "Blind deconvolution",
    "deblur_burst": "Deblur burst",
    "deblur_variant": "Space-variant deblurring",
    "depth_from_defocus": "Depth from defocus",
    "super_resolve": "Super-resolve",
    "track_fmos": "Track fast objects",
    "diffuse": "Diffuse",
    "inpaint": "Inpaint",
}
MOTION = {"length": 11, "angle": 25}


def simulate(task, shape, folder):
    """Write the task's input, from a photograph that no default was tuned on."""
    import cv2
    from skimage import data

    import relens
    from relens.samples import defocus, fmo, superres

    rng, (height, width) = np.random.default_rng(0), shape

    def scene(zoom=1):
        tiled = np.pad(data.rocket(), [(0, zoom * height), (0, zoom * width), (0, 0)], "symmetric")
        return tiled[150 : 150 + zoom * height, 200 : 200 + zoom * width].astype(np.float32)

    def shaken():
        return cv2.filter2D(scene(), -1, relens.path_psf(np.cumsum(rng.normal(0, 3, (4, 2)), axis=0)))

    def throw():
        ball = fmo.Ball(lambda time: (30 + 6 * time + time**2, 10 + 30 * time), 9)
        return [fmo.filmed(scene(), [ball], index, 0.9) for index in range(8)]

    slope = np.tile(np.linspace(0, 1, width), (height, 1))
    pixels = {
        "deconvolve": lambda: cv2.filter2D(scene(), -1, relens.motion_psf(**MOTION)),
        "blind_deconvolve": shaken,
        "deblur_variant": shaken,
        "deblur_burst": lambda: [shaken() for _ in range(4)],
        "depth_from_defocus": lambda: defocus.photographed(scene(), slope, np.linspace(0, 1, 5), 6),
        "super_resolve": lambda: superres.hand_held(scene(2), 2, 6, noise=0, turn=0.1)[0],
        "track_fmos": throw,
    }.get(task, scene)()
    noisy = rng.normal(pixels, 15 if task in ("denoise", "diffuse") else 2)
    relens.write_picture(folder / "input.tif", relens.Picture.of(noisy).as_type(np.uint8))
    scratches = np.add.outer(np.arange(height), 2 * np.arange(width)) % 97 < 7
    relens.write_picture(folder / "mask.png", relens.Picture.of(scratches * np.uint8(255)))


def arguments(task, folder):
    import relens

    extra = {"deconvolve": {"psf": relens.motion_psf(**MOTION)}}
    extra["inpaint"] = {"mask": relens.read_picture(folder / "mask.png").data > 0}
    return relens.read_picture(folder / "input.tif").data, {"channel_axis": -1, **extra.get(task, {})}


def through_function(task, folder):
    import relens

    pixels, options = arguments(task, folder)
    return lambda: getattr(relens, task)(pixels, **options)


def through_command(task, folder):
    extra = {"deconvolve": ["--psf", "motion:{length},{angle}".format(**MOTION)], "inpaint": ["--mask", "mask.png"]}
    output = "out.csv" if task == "track_fmos" else "out.tif"
    command = [sys.executable, "-m", "relens", task.replace("_", "-"), "input.tif", "-o", output, *extra.get(task, [])]
    return lambda: subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def through_widget(task, folder):
    import napari

    pixels, options = arguments(task, folder)
    viewer = napari.Viewer()
    viewer.add_image(pixels, rgb=True)
    mask = viewer.add_labels(options["mask"]) if task == "inpaint" else None
    widget = viewer.window.add_plugin_dock_widget("napari-relens", WIDGETS[task])[1]
    widget.set(**{"deconvolve": {"blur": "motion", **MOTION}, "inpaint": {"mask": mask}}.get(task, {}))
    return lambda: widget.run().wait()


def through_runtime(task, folder):
    import functools

    import tifffile

    from firmware_runtime import Restorer

    pixels, load = tifffile.imread(folder / "input.tif"), functools.cache(lambda: Restorer(folder / "model.onnx"))
    return lambda: load().run(pixels)


def measure(task, interface, folder, calls):
    work = globals()[f"through_{interface}"](task, Path(folder))
    times = [timed(work)[1] for _ in range(1 if interface == "command" else int(calls))]
    print(
        json.dumps([times[0], times[-1] if len(times) > 1 else None, peak_megabytes(children=interface == "command")])
    )


def cell(task, interface, folder, calls):
    if interface == "runtime":
        import relens
        from relens.exporting.export import TRACERS

        if task not in TRACERS:
            return "not exported"
        pixels, options = arguments(task, folder)
        relens.export(task, folder / "model.onnx", like=pixels, **options)
    command = [sys.executable, __file__, "--measure", task, interface, str(folder), str(calls)]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        return f"failed: {run.stderr.strip().splitlines()[-1]}"
    cold, warm, megabytes = json.loads(run.stdout.splitlines()[-1])
    return f"{cold:.2f}{'' if warm is None else f' / {warm:.2f}'} s, {megabytes:.0f} MB"


def responsiveness():
    import napari
    from qtpy.QtCore import QCoreApplication

    def settle(widget, strength):
        widget.set(strength=strength)
        while widget.preview.busy:
            QCoreApplication.processEvents()
            time.sleep(0.001)

    yield (
        "relens --help",
        timed(lambda: subprocess.run([sys.executable, "-m", "relens", "--help"], capture_output=True), 3)[1],
    )
    viewer = napari.Viewer()
    viewer.open_sample("napari-relens", "shaken")
    opened = {
        name: timed(lambda name=name: viewer.window.add_plugin_dock_widget("napari-relens", name, tabify=True)[1])
        for name in WIDGETS.values()
    }
    yield "Opening the slowest widget", max(seconds for _, seconds in opened.values())
    for name in ("Denoise", "Deconvolve"):
        widget = opened[name][0].set(prior="tv", preview=True)
        times = [
            timed(lambda widget=widget, strength=strength: settle(widget, strength))[1]
            for strength in np.linspace(0.7, 1.5, 9)
        ]
        yield f"{name}: TV preview of 366×420 RGB after a slider's move (median)", float(np.median(times))
        widget.set(preview=False)
    viewer.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=WIDGETS, default=list(WIDGETS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES, help="a widget needs a screen"
    )
    parser.add_argument("--cold", action="store_true", help="leave out the warm calls")
    parser.add_argument("--measure", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(*options.measure)

    def rows(shape):
        for task in options.tasks:
            with tempfile.TemporaryDirectory() as folder:
                simulate(task, shape, Path(folder))
                yield (
                    f"`{task}`",
                    *(cell(task, each, Path(folder), 1 if options.cold else 3) for each in options.interfaces),
                )

    for size in options.sizes:
        title = "{}×{} RGB".format(*SIZES[size]) + f", {math.prod(SIZES[size]) / 1e6:.2f} megapixels: cold / warm"
        print_table(title, ("Task", *map(str.title, options.interfaces)), rows(SIZES[size]))
    if "widget" in options.interfaces:
        print_table("Responsiveness", ("What", "Seconds"), responsiveness())
    return None


if __name__ == "__main__":
    main()
