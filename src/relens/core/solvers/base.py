"""What an engine needs of a solver."""

from collections.abc import Mapping
from typing import Any, Protocol

from ..namespace import Array, Namespace

Inputs = Mapping[str, Array]


class Solver(Protocol):
    """A frozen dataclass that holds the *structure* of a problem. Engines compile once for each equal solver.

    Numbers that change from picture to picture come in `inputs`. The problem and the state are (nested) tuples of
    arrays; the problem may also hold a `Canvas`. No method changes its arguments, or branches on their values.
    """

    def start(self, xp: Namespace, inputs: Inputs) -> tuple[Any, Any]:
        """The problem, which stays as it is, and the first state."""

    def step(self, xp: Namespace, problem: Any, state: Any) -> Any:
        """The next state."""

    def result(self, xp: Namespace, problem: Any, state: Any) -> Array:
        """The picture that this state stands for."""
