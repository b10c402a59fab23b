"""The array vocabulary, in the operators that onnxruntime runs fastest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.engines.onnx_arrays import OnnxNamespace
from ..core.engines.onnx_tensor import Spectrum, Tensor
from ..core.namespace import Array
from . import transforms


class DeviceNamespace(OnnxNamespace):
    def shift(self, x: Array, axis: int, by: int) -> Array:
        """One pass instead of three: padding by a negative amount crops."""
        if not isinstance(x, Tensor) or not 0 < abs(by) < x.shape[axis]:
            return super().shift(x, axis, by)
        margins = np.zeros((2, x.ndim), int)
        margins[:, axis] = -by, by
        return x.recording.node("Pad", [x, x.recording.ints(margins.ravel())], x.shape, mode="edge")

    def roll(self, x: Array, shift: int, axis: int) -> Array:
        """Gather copies whole rows at once, but is slow along the last axis."""
        if isinstance(x, Tensor) and axis % x.ndim < x.ndim - 1 and shift % x.shape[axis]:
            return self.take(x, np.roll(np.arange(x.shape[axis]), shift), axis)
        return self.library.roll(x, shift, axis)

    def padded_spectrum(self, x: Array, margins: Sequence[tuple[int, int]]) -> Array:
        shape = [size + sum(margin) for size, margin in zip(x.shape[-len(margins) :], margins, strict=True)]
        if isinstance(x, Tensor) and transforms.factors_well(shape):
            return transforms.forward(self, self.pad(x, [(0, 0)] * (x.ndim - 2) + list(margins)))
        return super().padded_spectrum(x, margins)

    def cropped_from_spectrum(self, spectrum: Array, shape: Sequence[int], region: Sequence[slice]) -> Array:
        if isinstance(spectrum, Spectrum) and transforms.factors_well(shape):
            return transforms.inverse(self, spectrum, shape[-1])[(..., *region)]
        return super().cropped_from_spectrum(spectrum, shape, region)

    def maximum(self, x: Array, floor: Array) -> Array:
        if isinstance(x, Tensor) and x.ndim and np.shape(floor) == ():
            return x.recording.node("Clip", [x, floor], x.shape)
        return self.library.maximum(x, floor)

    def sum(self, x: Array, axis: Any = None, keepdims: bool = False) -> Array:
        """Over the channels, a matrix product is six times as fast as ReduceSum."""
        if isinstance(x, Tensor) and axis == 0 and x.ndim > 1:
            total = np.ones((1, x.shape[0])) @ x.reshape(x.shape[0], -1)
            return total.reshape((1,) * keepdims + x.shape[1:])
        return self.library.sum(x, axis=axis, keepdims=keepdims)
