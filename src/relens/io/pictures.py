"""One picture or volume, from or to a file of any supported kind."""

import pkgutil
from pathlib import Path
from typing import Any

import numpy as np

from ..picture import Picture
from .atomic import PathLike, whole_or_nothing
from .limits import LAZY_BYTES

# Named, not imported: each format's library loads only when such a file comes up.
TIFF, JPEG = ("tiff:read_tiff", "tiff:write_tiff"), ("photos:read_photo", "photos:write_jpeg")
FORMATS = {
    ".png": ("photos:read_photo", "photos:write_png"),
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".tif": TIFF,
    ".tiff": TIFF,
    ".zarr": ("ome_zarr:read_zarr", "ome_zarr:write_zarr"),
    ".npy": ("pictures:read_npy", "pictures:write_npy"),
}
PHOTO_TYPES = {".png": ("uint8", "uint16"), ".jpg": ("uint8",), ".jpeg": ("uint8",)}


def read_picture(path: PathLike) -> Picture:
    """Read a PNG, JPEG, TIFF, OME-Zarr or NumPy file, upright and in its own type.

    Large TIFF, Zarr and NumPy files come as dask arrays.
    """
    file = Path(path)
    if not file.exists():
        raise ValueError(f"cannot read {path}: there is no such file")
    reader = pkgutil.resolve_name(f"relens.io.{_format(file, 'read')[0]}")
    try:
        return reader(file)
    except Exception as error:  # each decoder has errors of its own
        plain = isinstance(error, PermissionError) or str(error).startswith("it ")
        raise ValueError(
            f"cannot read {path}: {error if plain else f'it is damaged or cut short ({error})'}"
        ) from error


def write_picture(path: PathLike, picture: Picture) -> None:
    """Write a picture in its own type, whole or not at all. The suffix chooses the format."""
    check_writable(path, picture)
    writer = pkgutil.resolve_name(f"relens.io.{_format(Path(path), 'write')[1]}")
    with whole_or_nothing(path) as scratch:
        writer(scratch, picture)


def check_writable(path: PathLike, like: Picture, dtype: Any = None) -> None:
    """Refuse a format that cannot hold a picture like this one, of this type."""
    file, stored = Path(path), np.dtype(dtype or like.data.dtype).name
    _format(file, "write")
    suffix = file.suffix.lower()
    if file.is_dir() and not (suffix == ".zarr" and any((file / name).exists() for name in ("zarr.json", ".zgroup"))):
        raise ValueError(f"cannot write {path}: it is a folder; name a file")
    if suffix not in PHOTO_TYPES:
        return
    if like.axes not in ("YX", "YXS"):
        raise ValueError(f"cannot write {path}: {suffix} holds one plane, not axes {like.axes}; use .tif")
    if stored not in PHOTO_TYPES[suffix]:
        raise ValueError(f"cannot write {path}: {suffix} cannot hold {stored} values; use .tif")
    if like.has_alpha and suffix != ".png":
        raise ValueError(f"cannot write {path}: {suffix} cannot hold transparency; use .png or .tif")


def holds_floats(path: PathLike) -> bool:
    return Path(path).suffix.lower() not in PHOTO_TYPES


def _format(file: Path, verb: str) -> tuple[str, str]:
    if file.suffix.lower() not in FORMATS:
        raise ValueError(f"cannot {verb} {file}: its name does not end in one of {', '.join(FORMATS)}")
    return FORMATS[file.suffix.lower()]


def read_npy(path: Path) -> Picture:
    mapped = np.load(path, mmap_mode="r")
    if mapped.nbytes <= LAZY_BYTES:
        return Picture.of(np.array(mapped))
    import dask.array

    return Picture.of(dask.array.from_array(mapped, name=False))


def write_npy(path: Path, picture: Picture) -> None:
    data = picture.data
    if hasattr(data, "dask"):
        data.store(np.lib.format.open_memmap(path, "w+", data.dtype, data.shape))
    else:
        with path.open("wb") as file:
            np.save(file, data)
