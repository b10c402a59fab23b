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

    An error that falls as k^-1.5 is k/1.5 times its change per step, which can be measured.
    """

    tolerance: float
    usual: int = 24
    limit: int = 1000

    def __call__(self, run: Run, progress: Progress = SILENT) -> None:
        run.advance(4, progress.part(0, creep(4, self.usual)))
        before = run.result()
        while run.done < self.limit:
            stride = min(max(2, run.done // 8), self.limit - run.done)
            run.advance(stride, progress.part(creep(run.done, self.usual), creep(run.done + stride, self.usual)))
            after = run.result()
            change = math.sqrt(np.mean(np.square(after - before)))
            if change / stride * (run.done - stride / 2) / 1.5 <= self.tolerance:
                return
            before = after


def creep(done: int, usual: int) -> float:
    """A fraction done, for work whose end is not known."""
    return done / (done + usual / 3)
