"""The learned model of an object: its appearance and mask, and how they pull on its path.

A sprite is (channel + 1, side, side), in the cells of a view's window: the colour times the mask, then the mask.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.engines import EngineName, choose_engine
from ..core.progress import SILENT, Progress
from .matting import Matting
from .spectra import frequencies, path_spectra, path_spectrum, pictures, sprite_spectra
from .streak import CORRELATED, Streak
from .views import ROOM, View, Window

# The priors' weights and ADMM's penalty, as multiples of what the noise and the amount of data warrant.
PRIORS = {"weight": 0.15, "plainness": 0.2, "hardness": 0.1, "penalty": 1.3}


def learn_sprite(
    views: Sequence[View],
    paths: Sequence[np.ndarray],
    model: Streak,
    *,
    shares: Sequence[float] | None = None,
    guess: np.ndarray | None = None,
    steps: int = 20,
    engine: EngineName = "numpy",
    progress: Progress = SILENT,
) -> np.ndarray:
    """The sprite that explains views of one size, in which it takes these paths. `model` gives its rough outline."""
    window, colour = views[0].window, model.colour[:, None, None]
    plain, support = _outline(model, window)
    sprite = np.concatenate([plain * colour, plain]) if guess is None else guess
    blurs = np.stack([path_spectrum(view.window, path) for view, path in zip(views, paths, strict=True)])
    cover = pictures(window, blurs * sprite_spectra(window, sprite[-1]))[:, None].clip(0)
    change, contrast = np.stack([view.change for view in views]), np.stack([colour - view.background for view in views])
    trust = np.stack([view.trust[None] * share for view, share in zip(views, shares or [1] * len(views), strict=True)])
    weights = cover * trust / (np.sum(cover * trust) + 1e-9)
    # In units of the object's contrast, mask and colours weigh alike, and the priors suit any exposure.
    unit = math.sqrt(float(np.sum(weights * contrast**2))) + 0.05
    misfit = 1.2 * float(np.sum(weights * np.linalg.norm(change - cover * contrast, axis=1, keepdims=True)))
    knee = (math.sqrt(len(colour)) * views[0].noise + 0.15 * misfit) / unit
    fill = float(np.sum(weights * cover))
    strength = knee * math.sqrt(float(trust.mean(axis=(1, 2, 3)).sum())) * math.sqrt(fill + 1e-3)
    inputs = {
        "change": change / unit,
        "contrast": contrast / unit,
        "trust": trust,
        "blur": pictures(window, blurs)[:, None],
        "guess": _on_canvas(np.concatenate([(sprite[:-1] - colour * sprite[-1]) / unit, sprite[-1:]]), window),
        "ceiling": _on_canvas(support, window),
        "low": (np.minimum(colour, 0) - 0.05 - colour) / unit,
        "high": (np.maximum(1.4 * colour, 1.1) - colour) / unit,
        "knee": knee,
    } | {name: share * strength for name, share in PRIORS.items()}
    runner = choose_engine(engine, Matting(), change.shape, change.size * steps)
    side = sprite.shape[-1]
    solved = np.roll(runner.solve(Matting(), inputs, steps, progress), side // 2, (1, 2))[:, :side, :side]
    return np.concatenate([solved[:-1] * unit + colour * solved[-1], solved[-1:]]).astype(np.float32)


def sprite_change(view: View, sprites: np.ndarray, path: np.ndarray, basis: np.ndarray | None = None) -> np.ndarray:
    """h∗f − (h∗m)·b. `sprites` is one sprite, or one for each row of `basis`, which then blends them along the path."""
    spectra = sprite_spectra(view.window, sprites)
    if basis is None or sprites.ndim == 3:
        return _change(view, spectra * path_spectrum(view.window, path))
    return _change(view, (spectra * path_spectra(view.window, path, basis / len(path))[:, None]).sum(axis=0))


def sprite_cover(view: View, mask: np.ndarray, path: np.ndarray) -> np.ndarray:
    """h∗m."""
    return pictures(view.window, path_spectrum(view.window, path) * sprite_spectra(view.window, mask))


class Pull(NamedTuple):
    """The normal equations for moving a path along each row of a basis, by rows and then by columns in turn."""

    normal: np.ndarray
    pull: np.ndarray
    misfit: float


def pull_on_path(view: View, sprites: np.ndarray, path: np.ndarray, basis: np.ndarray) -> Pull:
    """The blur's step of deblatting: the same robust data term, linearised in the path."""
    window = view.window
    model = sprite_change(view, sprites, path, basis)
    residual = view.change - model
    parts = sprite_spectra(window, sprites) * path_spectra(window, path, basis / len(path))[:, None]
    slopes = np.stack([parts * (part * np.complex64(-1j / window.scale)) for part in frequencies(window.shape)], axis=1)
    squares, size = (residual * residual).mean(axis=0), np.abs(model).sum(axis=0)
    near = (size > 0.1 * size.max()) * view.trust
    variance = float(np.vdot(squares, near) / (near.sum() + 1e-6)) + view.noise**2
    weights = view.trust / (np.sqrt(1 + squares / (2 * variance)) * (variance * CORRELATED * len(model)))
    jacobian = (_change(view, slopes) * np.sqrt(weights)).reshape(2 * len(basis), -1)
    pull = jacobian @ (residual * np.sqrt(weights)).ravel()
    return Pull((jacobian @ jacobian.T).astype(float), pull.astype(float), float(np.vdot(squares, view.trust)))


def _change(view: View, spectra: np.ndarray) -> np.ndarray:
    drawn = pictures(view.window, spectra)
    return drawn[..., :-1, :, :] - drawn[..., -1:, :, :] * view.background


def _outline(model: Streak, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The ellipse as a mask, and the larger one that bounds the mask."""
    shape = model.shape / window.scale**2
    roomy = ROOM**2 * shape + (1 + 0.03 * np.trace(shape)) * np.eye(2)
    reach = min(math.ceil(math.sqrt(np.diag(roomy).max())), (min(window.shape) - 1) // 2)
    cells = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    inner, outer = (np.sqrt(np.einsum("iyx,ij,jyx->yx", cells, np.linalg.inv(s), cells)) for s in (shape, roomy))
    plain = np.clip((1 - inner) * model.radius / window.scale + 0.5, 0, 1) * model.opacity
    return plain[None].astype(np.float32), (outer <= 1)[None].astype(np.float32)


def _on_canvas(planes: np.ndarray, window: Window) -> np.ndarray:
    side = planes.shape[-1]
    padded = np.pad(planes, [(0, 0), *((0, size - side) for size in window.shape)])
    return np.roll(padded, -(side // 2), (1, 2))
