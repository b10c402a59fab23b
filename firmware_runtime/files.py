"""The command's files: .npy arrays, raw frames, and pictures where Pillow is installed."""

import contextlib
import io
import math
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np

PIPE = Path("-")
RAW_SUFFIXES = (".raw", ".rgb", ".gray", ".bin")
ARRAY_SUFFIXES = (".npy", ".npz")
STRIP = 32  # rows that are copied at a time


def is_raw(path: Path) -> bool:
    return path == PIPE or path.suffix.lower() in RAW_SUFFIXES or path.is_fifo() or path.is_char_device()


def is_picture(path: Path) -> bool:
    return not is_raw(path) and path.suffix.lower() not in ARRAY_SUFFIXES


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    if output == PIPE:
        return
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise ValueError(f"cannot write {output}; name a file in a folder that exists")
    sources = (os.fstat(0) if path == PIPE else path.stat() for path in inputs if path is not None)
    if output.is_file() and any(os.path.samestat(output.stat(), source) for source in sources):
        raise ValueError(f"the output {output} would overwrite an input; choose another name")


def read_array(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        if not is_picture(path):
            try:
                return np.lib.format.read_array(file)
            except Exception as error:  # a damaged header can fail anywhere in Python's parser
                raise ValueError(f"{path} is damaged, cut short or not a .npy array") from error
        pillow = _pillow(path)
        try:
            return _pixels(pillow.open(file))
        except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
            raise ValueError(f"{path} is damaged, cut short or not a picture ({error})") from error


def read_stack(paths: Sequence[Path]) -> np.ndarray:
    """One file as it is, or several along a new first axis."""
    first = read_array(paths[0])
    if len(paths) == 1:
        return first
    stack = np.empty((len(paths), *first.shape), first.dtype)
    for index, path in enumerate(paths):
        frame = read_array(path) if index else first
        if (frame.shape, frame.dtype) != (first.shape, first.dtype):
            raise ValueError(f"{path} is {frame.dtype} {frame.shape}, and {paths[0]} is {first.dtype} {first.shape}")
        stack[index] = frame
    return stack


def write_outputs(file: IO[bytes], path: Path, outputs: Mapping[str, Any]) -> None:
    """All outputs to a .npz file, and the picture alone to any other."""
    picture = outputs["picture"]
    if is_raw(path):
        write_raw(file, picture)
    elif path.suffix.lower() == ".npz":
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in outputs.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array)
    elif path.suffix.lower() == ".npy":
        np.save(file, picture)
    else:
        pillow = _pillow(path)
        try:
            kind = pillow.registered_extensions()[path.suffix.lower()]
            image = pillow.fromarray(picture)
            if picture.dtype != np.uint8 and kind not in ("TIFF", "PNG" if picture.dtype == np.uint16 else ""):
                raise TypeError(kind)  # Pillow would quietly narrow it
            image.save(file, kind, **({"quality": 95} if kind in ("JPEG", "WEBP") else {}))
        except (KeyError, TypeError) as error:
            raise ValueError(f"{path} cannot hold this {picture.dtype} picture; write a .npy file") from error


def write_raw(file: IO[bytes], rows: np.ndarray) -> None:
    file.write(np.ascontiguousarray(rows, rows.dtype.newbyteorder("<")).data)
    file.flush()


def read_raw(file: io.BufferedReader, shape: Sequence[int], dtype: str, rows: int) -> Iterator[np.ndarray]:
    """One little-endian array of this shape, in blocks of `rows` along its first axis."""
    kind, done = np.dtype(dtype).newbyteorder("<"), 0
    for top in range(0, shape[0], rows):
        block = np.empty((min(rows, shape[0] - top), *shape[1:]), kind)
        count = file.readinto(block.reshape(-1).view(np.uint8).data)
        done += count
        if count < block.nbytes:
            raise ValueError(
                f"the stream ended mid-frame, after {done} of {math.prod(shape) * kind.itemsize} bytes; "
                f"check --size, and that frames are {dtype} in the shape {tuple(shape)}"
            )
        yield block


def opened(path: Path) -> io.BufferedReader:
    return os.fdopen(sys.stdin.fileno(), "rb", closefd=False) if path == PIPE else path.open("rb")


@contextlib.contextmanager
def created(path: Path) -> Iterator[IO[bytes]]:
    """A file appears whole or not at all. Pipes get their bytes as they come."""
    if path == PIPE or (path.exists() and not path.is_file()):
        with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) if path == PIPE else path.open("wb") as pipe:
            yield pipe
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".relens-", dir=path.parent) as folder:
        with Path(folder, path.name).open("wb") as file:
            yield file
        Path(folder, path.name).replace(path)


def _pillow(path: Path) -> ModuleType:
    try:
        from PIL import Image
    except ImportError as error:
        raise ValueError(f"{path} is a picture file, which takes Pillow; install it, or use .npy or raw") from error
    return Image


def _pixels(picture: Any) -> np.ndarray:
    """Upright, and strip by strip: converting it whole would hold the picture three times."""
    from PIL import ImageOps

    with picture:
        if picture.mode == "RGB" and any(";16" in str(part[3]) for part in picture.tile):
            raise ValueError("Pillow would read this 16-bit colour picture as 8-bit; give it as .npy or raw")
        ImageOps.exif_transpose(picture, in_place=True)
        mode = "RGB" if picture.mode in ("P", "CMYK", "YCbCr") else picture.mode

        def strip(top: int) -> np.ndarray:
            return np.asarray(picture.crop((0, top, picture.width, min(top + STRIP, picture.height))).convert(mode))

        first = strip(0)
        frame = np.empty((picture.height, *first.shape[1:]), first.dtype)
        for top in range(0, len(frame), STRIP):
            frame[top : top + STRIP] = strip(top)
    return frame
