"""napari's reader for video files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..io.video import SUFFIXES, open_video

LayerData = list[tuple[Any, dict[str, Any], str]]


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], LayerData] | None:
    return read_videos if all(file.suffix.lower() in SUFFIXES for file in _files(path)) else None


def read_videos(path: str | list[str]) -> LayerData:
    """A lazy layer for each file, with its frame rate under "fps" in the metadata."""
    shared = {"rgb": True, "contrast_limits": (0, 255), "axis_labels": ("frame", "row", "column")}
    videos = map(open_video, _files(path))
    return [(video, shared | {"name": video.path.stem, "metadata": {"fps": video.fps}}, "image") for video in videos]


def _files(path: str | list[str]) -> list[Path]:
    return [Path(file) for file in (path if isinstance(path, list) else [path])]
