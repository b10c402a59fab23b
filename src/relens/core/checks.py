"""Refusing wrong arguments before any work: each message names the argument, what it got and what would do."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import psutil

LARGEST_VALUE = 1e30  # leaves float32 room for sums and overshoot


def choice(name: str, value: object, choices: Collection[Any]) -> None:
    if not any(value == option for option in choices):
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, choices))}")


def positive(name: str, value: Any, *, or_zero: bool = False) -> None:
    """None passes: it stands for "automatic"."""
    if value is None:
        return
    if not (isinstance(value, Real) and math.isfinite(value) and (float(value) > 0 or (or_zero and value == 0))):
        raise ValueError(f"{name} is {value!r}; use a finite number {'of 0 or more' if or_zero else 'above 0'}")


def count(name: str, value: Any, *, least: int = 1, most: int = 1_000_000) -> None:
    """None passes: it stands for "automatic"."""
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise ValueError(f"{name} is {value!r}; use a whole number from {least} to {most}")


def real_array(name: str, value: Any, *, finite: bool = True) -> Any:
    """`value` as an array of real numbers, in its own type. A dask array stays lazy, and its values unread."""
    array = value if is_lazy(value) else np.asarray(value)
    if array.dtype.kind == "c":
        raise ValueError(f"{name} is complex; pass real numbers, such as its magnitude")
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name} holds {array.dtype.name} items; pass an array of real numbers")
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} is empty or a single number (shape {array.shape}); pass an array of pixels")
    if finite and array.dtype.kind == "f" and not is_lazy(array):
        peak = float(np.maximum(-array.min(), array.max()))
        if not math.isfinite(peak):
            raise ValueError(f"{name} holds NaN or infinite values; replace them, or fill them with `inpaint`")
        if peak > LARGEST_VALUE:
            raise ValueError(f"{name} reaches {peak:.3g}; scale it to within ±{LARGEST_VALUE:g}")
    return array


def is_lazy(array: Any) -> bool:
    return hasattr(array, "dask")


def relative_spacing(spacing: float | Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    """Pixel sizes as multiples of the finest, so that a weight keeps its meaning in any unit of length."""
    sizes = np.atleast_1d(np.asarray(1.0 if spacing is None else spacing, float))
    if sizes.shape not in ((1,), (ndim,)) or not np.all(np.isfinite(sizes) & (sizes > 0)):
        raise ValueError(f"spacing is {spacing!r}; give {ndim} pixel sizes above 0, one for each spatial axis")
    return tuple(float(size) for size in np.broadcast_to(sizes / sizes.min(), ndim))


def fits_in_memory(what: str, size: float, remedy: str) -> None:
    """`size` is in bytes."""
    total = psutil.virtual_memory().total
    if size > total:
        raise ValueError(f"{what} needs {size / 1e9:.3g} GB, and this computer has {total / 1e9:.3g} GB; {remedy}")
