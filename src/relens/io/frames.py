"""Bursts and stacks: several frames from a folder, a list of files, or one file that holds them all."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from ..core import checks
from ..core.parallel import parallel_map
from ..picture import Picture
from .atomic import PathLike
from .pictures import FORMATS, read_picture


def picture_files(folder: PathLike) -> list[Path]:
    """The pictures in a folder, with `img2` before `img10`. Hidden files and other kinds of file are passed over."""
    if not Path(folder).is_dir():
        raise ValueError(f"{folder} is not a folder")
    files = [
        file
        for file in Path(folder).iterdir()
        if file.suffix.lower() in FORMATS
        and not file.name.startswith(".")
        and (file.is_file() or file.suffix.lower() == ".zarr")
    ]
    if not files:
        raise ValueError(f"{folder} holds no pictures; their names would end in one of {', '.join(FORMATS)}")
    return natsorted(sorted(files), alg=ns.PATH | ns.IGNORECASE)


def read_frames(source: PathLike | Sequence[PathLike], *, lazy: bool = False) -> Picture:
    """Read frames as one picture with the frame axis first, and no alpha.

    Parameters
    ----------
    source
        A folder, several files, one stack, or a video.
    lazy
        Read separate files only when their frame is asked for, through a dask array.
    """
    files = [Path(file) for file in source] if isinstance(source, list | tuple) else [Path(source)]  # type: ignore[arg-type]
    if len(files) == 1 and files[0].is_dir() and files[0].suffix.lower() != ".zarr":
        files = picture_files(files[0])
    if len(files) == 1:
        return _read_stack(files[0], lazy)
    first = _read_frame(files[0])
    shape, dtype = first.data.shape, first.data.dtype
    if first.axes not in ("YX", "YXS"):
        raise ValueError(f"{files[0]} has axes {first.axes}; give either one stack, or files of one frame each")

    def read(file: Path) -> np.ndarray:
        frame = first.data if file == files[0] else _read_frame(file).data
        if (frame.shape, frame.dtype) != (shape, dtype):
            raise ValueError(
                f"{file} is {frame.dtype} of shape {frame.shape}, and {files[0].name} is {dtype} of shape {shape}; "
                "all frames need one size and type"
            )
        return np.asarray(frame)

    if lazy:
        import dask.array

        data = dask.array.stack([dask.array.from_delayed(dask.delayed(read)(file), shape, dtype) for file in files])
    else:
        checks.fits_in_memory(f"reading {len(files)} frames", len(files) * first.data.nbytes, "use fewer")
        data = np.empty((len(files), *shape), dtype)
        parallel_map(lambda index, _: np.copyto(data[index], read(files[index])), range(len(files)))
    return Picture(data, "Q" + first.axes, first.scale and (1.0, *first.scale), first.unit, first.profile)


def _read_frame(file: Path) -> Picture:
    picture = read_picture(file).without_alpha()
    order = sorted(range(len(picture.axes)), key=lambda axis: picture.axes[axis] in "CS")
    axes = "".join(picture.axes[axis] for axis in order)
    if "S" not in axes and axes != "YXC":
        axes = axes.replace("C", "S")
    data, axes = picture.data.transpose(order), axes.replace("YXC", "YXS")
    scale = picture.scale and tuple(picture.scale[axis] for axis in order)
    if axes.endswith("S") and data.shape[-1] == 1:
        data, axes, scale = data[..., 0], axes[:-1], scale and scale[:-1]
    return Picture(data, axes, scale, picture.unit, picture.profile)


def _read_stack(file: Path, lazy: bool) -> Picture:
    if file.suffix.lower() not in FORMATS:
        from .video import open_video

        video = open_video(file)
        if lazy:
            return Picture(video, "TYXS"[: video.ndim])
        checks.fits_in_memory(f"reading {file}", np.prod(video.shape, dtype=float), "cut the clip shorter")
        return Picture(np.stack([video[index] for index in range(len(video))]), "TYXS"[: video.ndim])
    stack = _read_frame(file)
    if stack.axes.rstrip("S")[1:] != "YX":
        what = "one frame" if stack.axes in ("YX", "YXS") else f"axes {stack.axes}"
        raise ValueError(f"{file} holds {what}; give several files, a folder, or one stack of frames")
    return stack if lazy else stack.with_data(np.asarray(stack.data))
