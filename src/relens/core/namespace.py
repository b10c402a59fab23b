"""The small array vocabulary in which every solver step is written.

Besides arithmetic, comparisons, `@` and basic slicing, a step may use the methods below, and these functions with
NumPy's meaning: abs, sqrt, exp, log, tanh, sin, cos, sign, floor, maximum, minimum, clip, where, sum, mean, max, min,
argmax, concatenate, stack, reshape, transpose, broadcast_to, zeros_like, ones_like, roll, pad and take.
"""

from collections.abc import Sequence
from typing import Any

Array = Any  # a NumPy array, a JAX tracer or an ONNX tensor


def along(axis: int, start: int | None, stop: int | None) -> tuple[slice, ...]:
    """The index that slices one (non-negative) axis."""
    return (slice(None),) * axis + (slice(start, stop),)


class Namespace:
    """The vocabulary on top of a NumPy-like `library`. An engine overrides what it can do faster."""

    def __init__(self, library: Any) -> None:
        self.library = library

    def __getattr__(self, name: str) -> Any:
        return getattr(self.library, name)

    def shift(self, x: Array, axis: int, by: int) -> Array:
        """`x[i + by]` along an axis, repeating the border pixel."""
        size = x.shape[axis]
        by = max(1 - size, min(by, size - 1))
        if by == 0:
            return x
        if by > 0:
            return self.concatenate([x[along(axis, by, None)], *[x[along(axis, -1, None)]] * by], axis)
        return self.concatenate([*[x[along(axis, 0, 1)]] * -by, x[along(axis, 0, by)]], axis)

    def forward_difference(self, x: Array, axis: int, periodic: bool = False) -> Array:
        """`x[i + 1] - x[i]`. The last one wraps round, or is 0."""
        return (self.roll(x, -1, axis) if periodic else self.shift(x, axis, 1)) - x

    def backward_difference(self, x: Array, axis: int) -> Array:
        """`x[i] - x[i - 1]`, wrapping round: minus the adjoint of the forward difference, on that one's range."""
        return x - self.roll(x, 1, axis)

    def spectrum(self, x: Array, ndim: int) -> Array:
        """The real Fourier transform of the last `ndim` axes. Spectra have + - * /, `.conj()`, `.real` and `.imag`."""
        return self.library.fft.rfftn(x, axes=range(-ndim, 0))

    def from_spectrum(self, spectrum: Array, shape: Sequence[int]) -> Array:
        """The inverse of `spectrum`, whose last axes had this `shape`."""
        return self.library.fft.irfftn(spectrum, shape, axes=range(-len(shape), 0))

    def padded_spectrum(self, x: Array, margins: Sequence[tuple[int, int]]) -> Array:
        """The spectrum of planes with these margins of zeros round their spatial axes."""
        return self.spectrum(self.pad(x, [(0, 0), *margins]), len(margins))

    def cropped_from_spectrum(self, spectrum: Array, shape: Sequence[int], region: Sequence[slice]) -> Array:
        """One region of the planes that have this spectrum, which may be overwritten."""
        return self.from_spectrum(spectrum, shape)[(slice(None), *region)]

    def filter_bank(self, x: Array, filters: Array, bias: Array = None, mode: str = "constant") -> Array:
        """Correlate (plane, row, column, feature) with odd (row, column, feature, response) filters, and add `bias`.

        `bias` is (plane or 1, response). The size is kept, by padding in this `mode`: "constant" or "edge".
        """
        (side, _, _, responses), (_, height, width, _) = filters.shape, x.shape
        if side > 1:
            padded = self.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2, (0, 0)], mode=mode)
            taps = [padded[:, row : row + height, at : at + width] for row in range(side) for at in range(side)]
            x = self.concatenate(taps, 3)
        result = x @ filters.reshape(-1, responses)
        return result if bias is None else result + bias[:, None, None]

    def fold(self, x: Array) -> Array:
        """Halve the rows and columns of (plane, row, column, feature), by making each 2×2 cell four features."""
        planes, height, width, features = x.shape
        cells = self.transpose(x.reshape(planes, height // 2, 2, width // 2, 2, features), (0, 1, 3, 5, 2, 4))
        return cells.reshape(planes, height // 2, width // 2, 4 * features)

    def unfold(self, x: Array) -> Array:
        """The inverse of `fold`."""
        planes, height, width, features = x.shape
        cells = self.transpose(x.reshape(planes, height, width, features // 4, 2, 2), (0, 1, 4, 2, 5, 3))
        return cells.reshape(planes, 2 * height, 2 * width, features // 4)
