"""Draw the pictures of choosing.md, from photographs that scikit-image carries (CC0) and from the samples."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage import data

import relens
from relens.samples import toolbox

FOLDER = Path(__file__).parent / "pictures"


def draw(name: str, panels: dict[str, np.ndarray], columns: int = 4) -> None:
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(2.05 * columns, 2.3 * rows), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(rows, columns).flat, panels.items(), strict=True):
        axes.imshow(np.clip(picture, 0, 255).astype(np.uint8), cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    FOLDER.mkdir(exist_ok=True)
    figure.savefig(FOLDER / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 82})


noisy = np.random.default_rng(0).normal(data.camera()[80:208, 170:298], 15)

priors = ("learned", "tv", "tgv", "tikhonov", "cauchy", "weak-membrane", "l0")
draw("priors", {"input": noisy} | {prior: relens.denoise(noisy, prior=prior, sigma=15) for prior in priors})

membrane, sampled = relens.weak_membrane(noisy), relens.posterior(noisy, sweeps=2000)
spread = (sampled.uncertainty - sampled.uncertainty.min()) / np.ptp(sampled.uncertainty)
fields = {"membrane": membrane.image, "its edges": membrane.edges * 255}
draw("fields", fields | {"posterior mean": sampled.image, "its uncertainty": spread * 255})

sweep = relens.sweep_weight(noisy, weight=relens.choose_weight(noisy).weight, count=3, span=4)
titles = ("a quarter of it", "cross-validation's weight", "four times it")
draw("weights", {"input": noisy} | dict(zip(titles, sweep.images, strict=True)))

methods = (
    "isotropic",
    "perona-malik",
    "edge-enhancing",
    "coherence-enhancing",
    "biased",
    "curvature-flow",
    "bilateral",
)
draw("diffusion", {"input": noisy} | {method: relens.diffuse(noisy, method=method, time=4) for method in methods})

(damaged, *_), (mask, *_) = toolbox.damaged()
fills = {
    method: relens.inpaint(damaged, mask, method=method, channel_axis=-1) for method in ("auto", "edge-enhancing", "tv")
}
draw("inpainting", {title: picture[95:265, 20:190] for title, picture in ({"input": damaged} | fills).items()})
