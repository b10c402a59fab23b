"""Train the learned prior, by differentiating the core's own step with JAX.

    python training/train.py FOLDER

FOLDER gets the training pictures, a checkpoint from which a stopped run goes on, and `reaction_diffusion.npz`, which
belongs in src/relens/core/solvers. Each step's examples follow from the seed and the step's number.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import soap
from batches import Example, draw_batch, draw_pictures
from skimage import data

from relens.core.engines.jax_engine import JAX
from relens.core.solvers.reaction_diffusion import CODE_SIZE, ReactionDiffusion

# For each grid: the features of its field, the responses of a stage, and the stages on the way down and up.
LEVELS = ((32, 32, 2, 3), (48, 48, 2, 2), (64, 64, 1, 1))
SETTINGS = 12
BATCH = 8
RATE = 1.6e-3
DECAY = 0.06
LONGEST_GRADIENT = 0.3  # a rare large error must not throw the weights off
COOLING = 0.8  # the share of the steps over which the rate falls to 0
REALIGN_EVERY = 60
SAVE_EVERY = 500
ROUNDING_BITS = 7  # the largest weight of an array is stored as at most 2 to this power

Weights = dict[str, Any]


def first_weights(rng: np.random.Generator) -> Weights:
    def bank(side: int, features: int, responses: int, gain: float) -> np.ndarray:
        return rng.normal(0, gain / (side * features**0.5), (side, side, features, responses))

    weights = {"code": rng.normal(0, 0.4, (CODE_SIZE, SETTINGS - 1)), "noise": bank(3, LEVELS[0][0], 4, 0.05)}
    for level, (features, responses, down, up) in enumerate(LEVELS):
        weights |= {f"{level}.sense": bank(3, 8, features, 1.4), f"{level}.gain": np.zeros((SETTINGS, features))}
        if level:
            finer = 4 * LEVELS[level - 1][0]
            weights[f"{level}.restrict"] = bank(1, finer, features, 0.5)
            weights[f"{level}.prolong"] = bank(1, features, finer, 0.2)
        for stage in [*(f"down{index}" for index in range(down)), *(f"up{index}" for index in range(up))]:
            weights[f"{level}.{stage}.analysis"] = bank(3, features, responses, 0.7)
            weights[f"{level}.{stage}.bias"] = np.zeros((SETTINGS, responses))
            weights[f"{level}.{stage}.synthesis"] = bank(1, responses // 2, features, 0.2)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def restore(weights: Weights, inputs: dict[str, Any]) -> Any:
    solver = ReactionDiffusion(weights)
    return solver.step(JAX, *solver.start(JAX, inputs))


def loss(weights: Weights, batch: Example) -> Any:
    """The squared error of the pixels, and once more that of the sums over 8×8 blocks: intensities get measured."""
    error = restore(weights, {"observed": batch.observed, "guide": batch.guide, "code": batch.code}) - batch.clean
    blocks = error.reshape(BATCH, -1, 8, error.shape[2] // 8, 8).mean((2, 4))
    return jnp.mean(batch.weight * (jnp.mean(error**2, (1, 2)) + jnp.mean(blocks**2, (1, 2))))


@jax.jit
def learn(weights: Weights, moments: dict[str, soap.Moments], batch: Example, step: Any, rate: Any) -> tuple[Any, ...]:
    value, gradients = jax.value_and_grad(loss)(weights, batch)
    length = jnp.sqrt(sum(jnp.sum(gradient**2) for gradient in gradients.values()))
    share = jnp.minimum(LONGEST_GRADIENT / length, 1)
    moves = {name: soap.descend(moments[name], gradients[name] * share, step) for name in weights}
    weights = {name: array - rate * (moves[name][0] + DECAY * array) for name, array in weights.items()}
    return weights, {name: move[1] for name, move in moves.items()}, value


def validate(weights: Weights) -> float:
    """The PSNR at noise level 25 on a picture that is not trained on."""
    clean = data.camera()[None]
    noisy = np.float32(clean / 25 + np.random.default_rng(0).normal(size=clean.shape))
    restored = np.clip(25 * jax.jit(restore)(weights, {"observed": noisy}), 0, 255)
    return float(10 * np.log10(255**2 / np.mean((restored - clean) ** 2)))


def rounded(array: np.ndarray) -> np.ndarray:
    """Half floats with few distinct values, which compress well."""
    unit = 2.0 ** (np.floor(np.log2(np.abs(array).max() + 1e-3)) - ROUNDING_BITS)
    return (np.rint(array / unit) * unit).astype(np.float16)


def train(folder: Path, steps: int, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    drawn, checkpoint, draft = folder / f"pictures{seed}.npz", folder / "checkpoint.npz", folder / "draft.npz"

    def save(path: Path, *arrays: Any, writer: Any = np.savez, **named: Any) -> None:
        writer(draft, *arrays, **named)
        draft.replace(path)

    if not drawn.exists():
        save(drawn, **draw_pictures(np.random.default_rng(seed)))
    pictures, weights = dict(np.load(drawn)), first_weights(np.random.default_rng(seed))
    done, moments, losses = 0, {name: soap.Moments.of(array) for name, array in weights.items()}, []
    if checkpoint.exists():
        layout = jax.tree.structure((done, weights, moments))
        done, weights, moments = jax.tree.unflatten(layout, list(np.load(checkpoint).values()))
    for step in range(int(done) + 1, steps + 1):
        batch = draw_batch(np.random.default_rng((seed, step)), pictures, BATCH)
        rate = RATE * min(step / 100, 1, (1 - step / steps) / COOLING)
        weights, moments, value = learn(weights, moments, batch, step, rate)
        losses.append(float(value))
        if step % REALIGN_EVERY == 0 or step in (2, 5, 10, 20, 40):
            moments = {name: soap.realign(each) for name, each in moments.items()}
        if step % SAVE_EVERY == 0 or step == steps:
            save(checkpoint, *jax.tree.leaves((step, weights, moments)))
            shipped = {name: rounded(np.asarray(array)) for name, array in weights.items()}
            save(folder / "reaction_diffusion.npz", writer=np.savez_compressed, **shipped)
            report = f"step {step}  loss {np.mean(losses[-SAVE_EVERY:]):.5f}  camera {validate(weights):.3f} dB"
            print(time.strftime("%X"), report, f" {time.process_time():.0f} s of CPU", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=45_000)
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
