"""Rules that decide when a solver has done enough. They look at the iterates from outside the step."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .engines import Run
from .progress import SILENT, Progress


class StoppingRule(Protocol):
    @property
    def usual(self) -> int:
        """About how many steps it takes: for progress bars and for choosing an engine."""

    def __call__(self, run: Run, progress: Progress = SILENT) -> None:
        """Advance `run` until it is done."""


@dataclass(frozen=True)
class Settled:
    """Stops when the root-mean-square distance still to go is under `tolerance`.

    That distance falls as about k^-1.5, so it follows from the change since half as many steps. The change over a
    few steps would not do: momentum makes the iterates swing.
    """

    tolerance: float
    usual: int = 24
    limit: int = 1000

    def __call__(self, run: Run, progress: Progress = SILENT) -> None:
        earlier: list[tuple[int, np.ndarray]] = []
        while run.done < self.limit:
            stride = min(max(2, run.done // 8), self.limit - run.done) if run.done else 4
            run.advance(stride, progress.part(creep(run.done, self.usual), creep(run.done + stride, self.usual)))
            earlier = [*(kept for kept in earlier if 2 * kept[0] >= run.done), (run.done, run.result())]
            (then, before), (now, after) = earlier[0], earlier[-1]
            allowed = self.tolerance * (now / then) ** 1.5
            if now >= 8 and math.sqrt(np.mean(np.square(after - before))) <= allowed:
                return


def creep(done: int, usual: int) -> float:
    """A fraction done, for work whose end is not known."""
    return done / (done + usual / 3)
