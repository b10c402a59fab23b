"""Rules that choose the weight λ of a prior, for any problem that can be solved for a given λ."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy import optimize

from . import checks
from .progress import Progress
from .stopping import creep

Rule = Literal["discrepancy", "bound", "ratio", "cross-validation"]

STRIDE = math.log(3)
MOST_STRIDES = 10
NUDGE = 0.1  # of the noise


class Trial(NamedTuple):
    """One solution. `misfit` is its root-mean-square residual, and `roughness` the prior's mean over the pixels."""

    weight: float
    image: np.ndarray
    misfit: float
    roughness: float


@dataclass(frozen=True)
class Family:
    """
    Attributes
    ----------
    solve
        `solve(weight, data, progress)` gives a solution, its residual (predicted minus data), and its roughness.
    start
        A weight of about the right size.
    samples_per_pixel
        The number of data over the number of pixels that the prior is summed over.
    seen
        The part of the data that the residual covers.
    """

    solve: Callable[[float, np.ndarray, Progress], tuple[np.ndarray, np.ndarray, float]]
    data: np.ndarray
    start: float
    samples_per_pixel: float
    seen: tuple[slice, ...] = ()

    def trial(self, weight: float, progress: Progress) -> Trial:
        image, residual, roughness = self.solve(weight, self.data, progress)
        return Trial(weight, image, _rms(residual), roughness)


def check_rule(rule: Rule, bound: float | None) -> None:
    checks.choice("rule", rule, get_args(Rule))
    checks.positive("bound", bound)
    if (bound is None) == (rule in ("bound", "ratio")):
        raise ValueError(f"bound is {bound!r} with rule {rule!r}; give one for 'bound' and 'ratio', and only for those")


def apply_rule(family: Family, rule: Rule, sigma: float, bound: float | None, progress: Progress) -> Trial:
    """`sigma` bounds the misfit, and `bound` the roughness. Cross-validation needs only sigma's order of size."""
    solves = 0

    def share() -> Progress:
        nonlocal solves
        solves += 1
        return progress.part(creep(solves - 1, 10), creep(solves, 10))

    @functools.cache
    def figures(log_weight: float) -> tuple[float, float]:
        return family.trial(math.exp(log_weight), share())[2:]

    if rule == "cross-validation":
        weight = _cross_validated(family, sigma, share)
    elif rule == "discrepancy":
        weight = _root(lambda x: figures(x)[0] - sigma, family.start, f"sigma is {sigma:.3g}", "misfit")
    else:
        assert bound is not None
        if rule == "ratio":  # the weight at which the two terms cost the same, each at its bound
            weight = family.samples_per_pixel * sigma**2 / 2 / bound
        else:
            weight = _root(lambda x: bound - figures(x)[1], family.start, f"bound is {bound:.3g}", "roughness")
    return family.trial(weight, progress.part(creep(solves, 10), 1))


def _root(rising: Callable[[float], float], start: float, given: str, what: str) -> float:
    here = math.log(start)
    stride = -math.copysign(STRIDE, rising(here))
    for _ in range(MOST_STRIDES):
        if rising(here) * rising(here + stride) <= 0:
            return math.exp(optimize.brentq(rising, here, here + stride, xtol=0.005))
        here += stride
    low, high = sorted((start, math.exp(here)))
    raise ValueError(
        f"{given}, but no weight from {low:.3g} to {high:.3g} gives that {what}; give one nearer the truth"
    )


def _cross_validated(family: Family, sigma: float, share: Callable[[], Progress]) -> float:
    """Generalised cross-validation: the error of predicting each datum from all the others (Golub et al. 1979).

    It is misfit² / (1 − leverage)², where the mean leverage comes from one random nudge of the data (Girard 1989).
    """
    nudge = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), family.data.shape) * np.float32(
        NUDGE * sigma
    )

    def weight(place: float) -> float:
        return family.start * math.exp(place * STRIDE / 2)

    @functools.cache
    def score(place: int) -> float:
        plain, nudged = (family.solve(weight(place), family.data + by, share())[1] for by in (0, nudge))
        left_out = float(np.mean((plain - nudged) * nudge[family.seen], dtype=np.float64)) / (NUDGE * sigma) ** 2
        return _rms(plain) / left_out if left_out > 0.02 else math.inf  # too small a share is all rounding

    here = 0
    stride = -2 if score(-2) < score(0) else 2
    for _ in range(MOST_STRIDES):
        if score(here + stride) > score(here) * 0.999 and math.isfinite(score(here)):
            break
        here += stride
    here = min((here, here - 1, here + 1), key=score)
    below, middle, above = (score(here + by) for by in (-1, 0, 1))
    bend = below - 2 * middle + above
    return weight(here + (float(np.clip((below - above) / (2 * bend), -1, 1)) if 0 < bend < math.inf else 0))


def _rms(values: np.ndarray) -> float:
    return math.sqrt(np.mean(np.square(values, dtype=np.float64)))
