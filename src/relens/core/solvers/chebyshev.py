"""Chebyshev's iteration: as fast as conjugate gradients when the spectrum's ends are known, and purely local."""

from collections.abc import Callable

from ..namespace import Array


def chebyshev(correction: Callable[[Array], Array], guess: Array, lowest: float, steps: int) -> Array:
    """Approach the x at which `correction(x)` = b − Ax is 0, for an A whose eigenvalues lie between 0 and 1.

    The error shrinks by about exp(−2·steps·√lowest) for eigenvalues above `lowest`, and never grows for those below.
    """
    middle, half = (1 + lowest) / 2, (1 - lowest) / 2
    ratio, move = half / middle, correction(guess) * (1 / middle)
    for _ in range(steps - 1):
        guess = guess + move
        before, ratio = ratio, 1 / (2 * middle / half - ratio)
        move = move * (ratio * before) + correction(guess) * (2 * ratio / half)
    return guess + move
