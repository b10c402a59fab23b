"""The learned prior and the noise model, against BM3D and total variation."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import cv2
import imageio.v3 as iio
import numpy as np
from harness import data_folder, print_table, psnr, timed
from scipy import ndimage
from skimage import data

import relens

LAYOUT = "set12/*.png, and fmd_confocal/ and polyu/ with NAME_noisy.png and NAME_clean.png"
Capture = tuple[str, np.ndarray, np.ndarray]


def against_bm3d(title: str, pictures: list[np.ndarray]) -> None:
    """BM3D is told the noise level. Relens estimates it, and that counts in its time."""
    if importlib.util.find_spec("bm3d") is None:
        print(f"\n{title}: skipped, since the bm3d package is not installed (its licence is not free)")
        return
    import bm3d

    def score(clean: np.ndarray, sigma: int) -> tuple[float, ...]:
        noisy = np.float32(clean + rng.normal(0, sigma, clean.shape))
        ours, our_time = timed(lambda: relens.denoise(noisy), 3)
        theirs, their_time = timed(lambda: bm3d.bm3d(noisy, sigma))
        return *(psnr(each, clean) for each in (ours, theirs, relens.denoise(noisy, prior="tv"))), our_time, their_time

    rng, rows = np.random.default_rng(0), []
    for sigma in (15, 25, 50):
        means = np.mean([score(clean, sigma) for clean in pictures], 0).tolist()
        rows.append([sigma, *means, means[4] / means[3]])
    print_table(title, ["Noise", "Learned, dB", "BM3D, dB", "TV, dB", "Learned, s", "BM3D, s", "Times faster"], rows)


def with_the_model(title: str, captures: Iterator[Capture]) -> None:
    def gains(noisy: np.ndarray, clean: np.ndarray) -> list[object]:
        axis = -1 if noisy.ndim == 3 else None
        model = relens.estimate_noise(noisy, channel_axis=axis)
        choices = ({}, {"sigma": model.sigma}, {"prior": "tv"})
        results = (relens.denoise(noisy, channel_axis=axis, **options) for options in choices)
        return [*(psnr(result, clean) - psnr(noisy, clean) for result in results), model.describe()]

    header = ["Capture", "Default, dB gained", "With σ alone", "TV", "Found"]
    print_table(title, header, ([name, *gains(noisy, clean)] for name, noisy, clean in captures))


def simulated_captures() -> Iterator[Capture]:
    rng, grey, colour = np.random.default_rng(0), data.camera(), data.stereo_motorcycle()[0][:400, 150:662]
    white = rng.normal(size=grey.shape)
    yield "Photons, 8 levels each", rng.poisson(grey / 8) * 8, grey
    yield "Correlated", grey + 30 * ndimage.gaussian_filter(white, 0.7), grey
    yield "Clipped", np.clip(np.rint(grey + 35 * white), 0, 255), grey
    yield "Hot pixels", np.where(rng.random(grey.shape) < 0.003, 255, grey + 8 * white), grey
    for quality in (98, 85):
        yield f"Camera, JPEG quality {quality}", developed(colour, rng, quality), developed(colour, None, 100)


def developed(scene: np.ndarray, rng: np.random.Generator | None, quality: int) -> np.ndarray:
    """Through a Bayer sensor with 400 photons for white, demosaicing, gamma and JPEG. Without `rng`, free of noise."""
    rows, columns = np.indices(scene.shape[:2])
    photons = 400 * (scene[rows, columns, rows % 2 + columns % 2] / 255) ** 2.2
    if rng is not None:
        photons = rng.poisson(photons) + rng.normal(0, 1, photons.shape)
    linear = cv2.cvtColor(np.uint16(np.clip(photons / 400, 0, 1) * 65535), cv2.COLOR_BayerRGGB2RGB) / 65535
    picture = np.uint8(np.rint(255 * linear ** (1 / 2.2)))
    return iio.imread(iio.imwrite("<bytes>", picture, extension=".jpg", quality=quality))


def real_captures(folder: Path) -> Iterator[Capture]:
    for name in ("fmd_confocal", "polyu"):
        for path in sorted(folder.glob(f"{name}/*_noisy.png")):
            yield path.stem, iio.imread(path), iio.imread(path.with_name(path.name.replace("noisy", "clean")))


def invents_nothing() -> None:
    rng, spots = np.random.default_rng(0), np.zeros((660, 660))
    rows = [
        ["Pure noise: share of its standard deviation left", float(relens.denoise(rng.normal(size=(512, 512))).std())],
        ["A clean picture (camera) comes back at, dB", psnr(relens.denoise(data.camera()), data.camera())],
    ]
    spots[16::33, 16::33] = 2 * np.pi * 1.5**2
    beads, areas = ndimage.gaussian_filter(spots, 1.5), ndimage.maximum_filter(spots > 0, 13)
    for peak in (2, 3, 5, 10):
        truth = 4 + 2 * peak * beads
        for name, noisy in ("Gaussian", rng.normal(truth, 2)), ("photon", rng.poisson(truth)):
            kept = (relens.denoise(noisy) - 4)[areas].sum() / (noisy - 4)[areas].sum()
            rows.append([f"Beads of σ 1.5 px, peak {peak} × the ground's {name} noise: share of intensity kept", kept])
    print_table("It invents nothing", ["Check", "Figure"], rows)


if __name__ == "__main__":
    folder = data_folder(__doc__, LAYOUT)
    motorcycle = data.stereo_motorcycle()[0][:, 100:612].mean(2)
    against_bm3d("Two pictures that were not trained on, 512 pixels wide", [data.camera(), motorcycle])
    with_the_model("Simulated noise", simulated_captures())
    invents_nothing()
    if folder is not None:
        against_bm3d("Set12", [iio.imread(path) for path in sorted(folder.glob("set12/*.png"))])
        with_the_model("Real noise", real_captures(folder))
