"""The array vocabulary on recorded tensors. What does not depend on a tensor is worked out now, by NumPy."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from ..namespace import Array, Namespace, along
from .numpy_arrays import NUMPY
from .onnx_tensor import Recording, Spectrum, Tensor

ELEMENTWISE = {
    "abs": "Abs",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "tanh": "Tanh",
    "sin": "Sin",
    "cos": "Cos",
    "sign": "Sign",
    "floor": "Floor",
    "maximum": "Max",
    "minimum": "Min",
    "where": "Where",
}
REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax", "min": "ReduceMin"}


class OnnxNamespace(Namespace):
    def __init__(self, recording: Recording) -> None:
        super().__init__(_Library(recording))

    def spectrum(self, x: Array, ndim: int) -> Array:
        return self.padded_spectrum(x, [(0, 0)] * ndim)

    def from_spectrum(self, spectrum: Array, shape: Sequence[int]) -> Array:
        return self.cropped_from_spectrum(spectrum, shape, [slice(None)] * len(shape))

    def padded_spectrum(self, x: Array, margins: Sequence[tuple[int, int]]) -> Array:
        """By matrix products, which onnxruntime runs eight times as fast as its DFT operator."""
        if not isinstance(x, Tensor):
            return NUMPY.spectrum(np.pad(x, [(0, 0)] * (x.ndim - len(margins)) + list(margins)), len(margins))
        axes = zip(margins, x.shape[-len(margins) :], strict=True)
        *leading, last = (_fourier(before + size + after)[:, before : before + size] for (before, after), size in axes)
        last = last[: len(last) // 2 + 1].T
        spectrum = Spectrum(x @ last.real, x @ last.imag)
        for axis, matrix in enumerate(leading, x.ndim - len(margins)):
            spectrum = _along(matrix, spectrum, axis)
        return spectrum

    def cropped_from_spectrum(self, spectrum: Array, shape: Sequence[int], region: Sequence[slice]) -> Array:
        if not isinstance(spectrum, Spectrum):
            return NUMPY.from_spectrum(spectrum, shape)[(..., *region)]
        *leading, last = (_fourier(size).conj()[part] / size for size, part in zip(shape, region, strict=True))
        for axis, matrix in enumerate(leading, len(spectrum.shape) - len(shape)):
            spectrum = _along(matrix, spectrum, axis)
        frequency = np.arange(shape[-1] // 2 + 1)
        mirrored = np.where((frequency == 0) | (2 * frequency == shape[-1]), 1, 2)
        last = (last[:, frequency] * mirrored).T
        return spectrum.real @ last.real - spectrum.imag @ last.imag

    def filter_bank(self, x: Array, filters: Array, bias: Array = None, mode: str = "constant") -> Array:
        """onnxruntime cancels the transposes between one convolution and the next."""
        if not isinstance(x, Tensor):
            return NUMPY.filter_bank(x, filters, bias, mode)
        margin, source = len(filters) // 2, self.transpose(x, (0, 3, 1, 2))
        if mode != "constant":
            margin, source = 0, self.pad(source, [(0, 0), (0, 0), (margin, margin), (margin, margin)], mode=mode)
        shape = (x.shape[0], filters.shape[3], *x.shape[1:3])
        result = x.recording.node("Conv", [source, self.transpose(filters, (3, 2, 0, 1))], shape, pads=[margin] * 4)
        return self.transpose(result if bias is None else result + bias[..., None, None], (0, 2, 3, 1))


@functools.lru_cache(8)
def _fourier(size: int) -> np.ndarray:
    return np.exp(-2j * np.pi / size * (np.outer(range(size), range(size)) % size))


def _along(matrix: np.ndarray, spectrum: Spectrum, axis: int) -> Spectrum:
    """A complex matrix times one axis, in three real products instead of four."""
    before, after = spectrum.shape[:axis], spectrum.shape[axis + 1 :]
    real, imag = (part.reshape(*before, spectrum.shape[axis], -1) for part in (spectrum.real, spectrum.imag))
    shared = matrix.real @ (real + imag)
    parts = shared - (matrix.real + matrix.imag) @ imag, shared + (matrix.imag - matrix.real) @ real
    return Spectrum(*(part.reshape(*before, len(matrix), *after) for part in parts))


class _Library:
    """NumPy's functions by name, recorded when an argument is a tensor."""

    def __init__(self, recording: Recording) -> None:
        self.node, self.ints = recording.node, recording.ints

    def __getattr__(self, name: str) -> Callable[..., Array]:
        def call(*arguments: Any, **options: Any) -> Array:
            flat = [*arguments[0], *arguments[1:]] if isinstance(arguments[0], list | tuple) else arguments
            if not any(isinstance(argument, Tensor) for argument in flat):
                return getattr(np, name)(*arguments, **options)
            if name in ELEMENTWISE:
                return self._elementwise(name, *arguments)
            if name in REDUCTIONS:
                return self._reduce(name, *arguments, **options)
            return getattr(type(self), f"_{name}")(self, *arguments, **options)

        return call

    def _elementwise(self, name: str, *arguments: Array) -> Tensor:
        shape = np.broadcast_shapes(*map(np.shape, arguments))
        if name == "where" and not isinstance(arguments[0], Tensor):
            arguments = (self.node("Greater", [arguments[0], 0], np.shape(arguments[0])), *arguments[1:])
        return self.node(ELEMENTWISE[name], arguments, shape)

    def _reduce(self, name: str, x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
        axes = [int(each) for each in (range(x.ndim) if axis is None else np.atleast_1d(axis))]
        shape = x.ghost.any(tuple(axes), keepdims=keepdims).shape
        if name == "sum":
            return self.node("ReduceSum", [x, self.ints(axes)], shape, keepdims=int(keepdims))
        return self.node(REDUCTIONS[name], [x], shape, axes=axes, keepdims=int(keepdims))

    def _argmax(self, x: Tensor, axis: int, keepdims: bool = False) -> Tensor:
        """The index as a float, like every other tensor."""
        shape = x.ghost.any(axis, keepdims=keepdims).shape
        index = self.node("ArgMax", [x], shape, axis=axis, keepdims=int(keepdims))
        return self.node("Cast", [index], shape, to=int(ir.DataType.FLOAT))

    def _clip(self, x: Array, low: Array, high: Array) -> Tensor:
        if np.shape(low) == np.shape(high) == ():
            return self.node("Clip", [x, low, high], np.shape(x))
        return self.minimum(self.maximum(x, low), high)

    def _concatenate(self, parts: Sequence[Array], axis: int = 0) -> Tensor:
        parts = [part for part in parts if np.shape(part)[axis]]
        shape = list(np.shape(parts[0]))
        shape[axis] = sum(np.shape(part)[axis] for part in parts)
        return self.node("Concat", parts, shape, axis=axis)

    def _stack(self, parts: Sequence[Array], axis: int = 0) -> Tensor:
        shape = np.expand_dims(np.broadcast_to(0, np.shape(parts[0])), axis).shape
        return self._concatenate([self.reshape(part, shape) for part in parts], axis)

    def _reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return x.reshape(shape)

    def _transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.node("Transpose", [x], x.ghost.transpose(axes).shape, perm=[axis % x.ndim for axis in axes])

    def _broadcast_to(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return self.node("Expand", [x, self.ints(shape)], shape)

    def _zeros_like(self, x: Tensor) -> Tensor:
        return self.node("Expand", [0, self.ints(x.shape)], x.shape)

    def _ones_like(self, x: Tensor) -> Tensor:
        return self.node("Expand", [1, self.ints(x.shape)], x.shape)

    def _roll(self, x: Tensor, shift: int, axis: int) -> Tensor:
        axis %= x.ndim
        cut = -shift % x.shape[axis]
        return self._concatenate([x[along(axis, cut, None)], x[along(axis, 0, cut)]], axis) if cut else x

    def _take(self, x: Tensor, indices: Any, axis: int) -> Tensor:
        shape = (*x.shape[: axis % x.ndim], *np.shape(indices), *x.shape[axis % x.ndim + 1 :])
        if isinstance(indices, Tensor):
            return self.node("Gather", [x, self._whole(indices)], shape, axis=axis)
        return self.node("Gather", [x, self.ints(indices)], shape, axis=axis)

    def _whole(self, x: Tensor) -> Tensor:
        return self.node("Cast", [x], x.shape, to=int(ir.DataType.INT64))

    def _pad(self, x: Tensor, margins: Sequence[tuple[int, int]], mode: str = "constant") -> Tensor:
        if not np.any(margins):
            return x
        if mode in ("constant", "edge"):
            shape = [size + int(sum(margin)) for size, margin in zip(x.shape, margins, strict=True)]
            return self.node("Pad", [x, self.ints(np.transpose(margins).ravel())], shape, mode=mode)
        for axis, margin in enumerate(margins):
            if any(margin):
                x = self._take(x, np.pad(np.arange(x.shape[axis]), margin, mode), axis)  # type: ignore[call-overload]
        return x
