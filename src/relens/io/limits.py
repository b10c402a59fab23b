"""Sizes past which a file is refused from its header alone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

MOST_PHOTO_PIXELS = 1_000_000_000  # PNG and JPEG, which can only be decoded whole
MOST_BYTES = 10**13
MOST_CHUNK_BYTES = 4 * 10**9
LAZY_BYTES = 512 * 2**20  # larger TIFF, Zarr and NumPy files are read chunk by chunk


def size_in_bytes(shape: Sequence[int], dtype: Any, chunk: Sequence[int] = ()) -> int:
    size, piece = (math.prod(map(int, sides)) * np.dtype(dtype).itemsize for sides in (shape, chunk))
    if size > MOST_BYTES:
        raise ValueError(f"it claims a shape of {tuple(shape)}, which is past the limit of {MOST_BYTES / 1e12:g} TB")
    if piece > MOST_CHUNK_BYTES:
        raise ValueError(f"it claims chunks of {tuple(chunk)}, past the limit of {MOST_CHUNK_BYTES / 1e9:g} GB each")
    return size
