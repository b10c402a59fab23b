"""A focal stack as a source of checked slices, read one at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import checks
from ..core.planes import to_planes

MOST_SLICES = 2000
LONGEST_SIDE = 32_000  # OpenCV's warps count pixels in 16 bits
KEPT_BYTES = 400_000_000  # a stack up to this size is decoded only once
BYTES_A_SAMPLE = 12  # the slices being read, the fused picture and the result
BYTES_A_PIXEL = 32  # depth, confidence and the blur maps


class Slices:
    """`slices[i]` is a (row, column, channel) array in the stack's own type."""

    def __init__(self, stack: Any, channel_axis: int | None) -> None:
        if hasattr(stack, "shape"):
            shapes = [tuple(stack.shape[1:])] * (stack.shape[0] if len(stack.shape) else 0)
        elif isinstance(stack, Sequence) and not isinstance(stack, str | bytes):
            shapes = [tuple(np.shape(picture)) for picture in stack]
        else:
            raise ValueError(f"stack is a {type(stack).__name__}; pass an array of slices, or a list of them")
        self._stack, self.count = stack, len(shapes)
        self._check_shapes(shapes, channel_axis)
        # The stack's axes are counted with its slice axis, which a slice has lost.
        self.channel_axis = channel_axis - 1 if channel_axis is not None and channel_axis > 0 else channel_axis
        sides = list(shapes[0])
        self.channels = 1 if self.channel_axis is None else sides.pop(self.channel_axis)
        self.shape: tuple[int, int] = (sides[0], sides[1])
        if max(sides) > LONGEST_SIDE:
            raise ValueError(f"stack's slices are {sides[0]}×{sides[1]}; crop them to {LONGEST_SIDE} pixels a side")
        needed = math.prod(sides) * (BYTES_A_SAMPLE * self.channels + BYTES_A_PIXEL)
        checks.fits_in_memory("a stack with slices of this size", needed, "crop or shrink the slices")
        self._kept: dict[int, np.ndarray] = {}

    def __getitem__(self, index: int) -> np.ndarray:
        if index in self._kept:
            return self._kept[index]
        planes = to_planes(np.asarray(self._stack[index]), self.channel_axis, f"slice {index} of stack")
        picture = np.moveaxis(planes, 0, -1)
        if picture.nbytes * self.count <= KEPT_BYTES:
            self._kept[index] = picture
        return picture

    @staticmethod
    def _check_shapes(shapes: list[tuple[int, ...]], channel_axis: int | None) -> None:
        if len(shapes) < 2 or len(shapes[0]) < 2 or (channel_axis is not None and len(shapes[0]) == 2):
            found = "no slices" if not shapes else "one slice" if len(shapes) == 1 else "the shape of one picture"
            raise ValueError(f"stack has {found}; give two or more, focused at different distances, slice axis first")
        if len(shapes) > MOST_SLICES:
            raise ValueError(f"stack has {len(shapes)} slices; give at most {MOST_SLICES}, slice axis first")
        for index, shape in enumerate(shapes):
            if shape != shapes[0]:
                raise ValueError(f"slice {index} of stack has shape {shape}, and slice 0 {shapes[0]}; crop them alike")
        whole = (len(shapes), *shapes[0])
        if len(whole) != 3 + (channel_axis is not None) or 0 in whole:
            raise ValueError(
                f"stack has shape {whole}; give (slice, row, column), and name any colour axis with channel_axis"
            )
        if channel_axis not in (None, 1, 2, 3, -1, -2, -3):
            raise ValueError(f"channel_axis is {channel_axis!r}; name an axis of {whole} other than the slice axis, 0")
