"""Exported models on this computer: speed against scikit-image, quality against the desktop, and memory."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import print_table, psnr, timed
from scipy import ndimage
from skimage import data, registration, restoration

import firmware_runtime
import relens
from firmware_runtime import Restorer
from firmware_runtime.pixels import to_type
from relens.exporting.trial import desktop_picture
from relens.samples.defocus import breathing, photographed, still_life
from relens.samples.superres import hand_held

RNG = np.random.default_rng(0)
PHOTO = data.astronaut()[:384, 64:448].astype(np.float32)
SHAKE = relens.path_psf([(0, 0), (6, 2), (9, 11)])


def captured(scene, sigma):
    return to_type(RNG.normal(scene, sigma), np.uint8)


def runtime(*words, **streams):
    """The figures that the device's command reports, from a process of its own."""
    command = [sys.executable, "-m", "firmware_runtime", *map(str, words), "--report"]
    return json.loads(subprocess.run(command, stderr=subprocess.PIPE, check=True, **streams).stderr)


def total_variation(folder):
    noisy, model = RNG.normal(np.tile(data.camera(), (4, 4)) / 255, 0.1).astype(np.float32), folder / "tv.onnx"
    relens.export("denoise", model, like=noisy, prior="tv", weight=0.08)
    restorer, crop = Restorer(model, threads=1), noisy[600:900, 600:900]
    result, ours = timed(lambda: restorer.run(noisy), 3)
    exact = restoration.denoise_tv_chambolle(crop, weight=0.08, eps=0, max_num_iter=3000)

    def peer(image, steps):
        return restoration.denoise_tv_chambolle(image, weight=0.08, eps=0, max_num_iter=steps)

    def distance(part):
        return 255 * float(np.std((part - exact)[40:-40, 40:-40]))

    reached = distance(result[600:900, 600:900])
    steps = next(steps for steps in range(40, 1000, 5) if distance(peer(crop, steps + 5)) < reached)
    theirs = timed(lambda: peer(noisy, steps))[1]
    rows = [
        (f"scikit-image, {steps} steps", distance(peer(crop, steps)), theirs, 1.0),
        (f"Exported, {restorer.manifest.iterations} steps", reached, ours, theirs / ours),
    ]
    header = ("Method", "Grey levels from the minimiser", "Seconds", "Times as fast")
    print_table("Exported total variation, 2048×2048, one thread", header, rows)


def jobs():
    noisy, shaken = captured(PHOTO, 20), captured(ndimage.convolve(PHOTO, SHAKE[..., None]), 2)
    dead, (radiance, depth) = RNG.random(PHOTO.shape[:2]) < 0.1, still_life()
    sweep = captured(breathing(photographed(radiance, depth, np.linspace(0, 1, 5), 7.0), RNG), 2)
    return [
        ("denoise", noisy, PHOTO, {"prior": "tv"}),
        ("denoise", noisy, PHOTO, {"prior": "learned"}),
        ("deconvolve", shaken, PHOTO, {"psf": SHAKE}),
        ("deconvolve", shaken, PHOTO, {"psf": SHAKE, "prior": "learned"}),
        ("blind_deconvolve", shaken, PHOTO, {"psf_size": 19}),
        ("diffuse", noisy, PHOTO, {}),
        ("inpaint", np.uint8(PHOTO * ~dead[..., None]), PHOTO, {"mask": dead}),
        ("super_resolve", hand_held(PHOTO, 2, 8)[0], PHOTO, {"scale": 2}),
        ("super_resolve", hand_held(PHOTO, 3, 12)[0], PHOTO, {"scale": 3}),
        ("depth_from_defocus", sweep, radiance, {}),
    ]


def quality(task, picture, truth):
    picture = picture.astype(float)
    if task == "blind_deconvolve":  # which cannot know where the picture lay
        shift = registration.phase_cross_correlation(truth[..., 1], picture[..., 1], upsample_factor=20)[0]
        picture = ndimage.shift(picture, (*shift, 0), mode="nearest")
    return psnr(picture[16:-16, 16:-16], truth[16:-16, 16:-16])


def each_task(folder):
    def row(task, frames, truth, options):
        model, source, target = (folder / name for name in ("task.onnx", "in.npy", "out.npy"))
        relens.export(task, model, like=frames, channel_axis=-1, **options)
        np.save(source, frames)
        cost = runtime(model, source, target, "--threads", 1)
        desktop = to_type(desktop_picture(Restorer(model).manifest, frames), np.uint8)
        name = ", ".join([task, *(f"{key} {options[key]}" for key in ("prior", "scale") if key in options)])
        figures = (cost[key] for key in ("seconds_per_megapixel", "load_seconds", "peak_megabytes"))
        return name, quality(task, np.load(target), truth), quality(task, desktop, truth), *figures

    header = ("Task", "Device, dB", "Desktop, dB", "Seconds an input megapixel", "Seconds to load", "Peak MB")
    print_table("Each task on small RGB frames, one thread", header, (row(*job) for job in jobs()))


def twelve_megapixels(folder):
    def row(task, frames, truth, options):
        model, source, frame = folder / "large.onnx", folder / "large.npy", np.tile(frames, (8, 11, 1))[:3000, :4000]
        np.save(source, frame)
        relens.export(task, model, like=frame, channel_axis=-1, memory=128, **options)
        whole = runtime(model, source, folder / "out.npy")
        piped = runtime(model, "-", folder / "out.raw", "--size", "4000x3000", "--memory", 128, input=frame.tobytes())
        keys = ("peak_megabytes", "threads", "frame_seconds")
        return f"{task} {options.get('prior', '')}", *(cost[key] for cost in (whole, piped) for key in keys)

    header = ("Task", "Whole: peak MB", "Threads", "Seconds", "Streamed in 128 MB: peak MB", "Threads", "Seconds")
    print_table("A 4000×3000 RGB frame", header, (row(*job) for job in jobs()[:3]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (total_variation, each_task, twelve_megapixels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="one table; twelve_megapixels takes about two minutes")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        for part in [parts[only]] if only else parts.values():
            part(Path(scratch))
    code = sum(path.stat().st_size for path in Path(firmware_runtime.__file__).parent.glob("*.py"))
    print(f"\nThe runtime's own code is {code / 1000:.0f} kB.")
