"""Triangle meshes, for viewers, modellers and 3-D printers."""

from pathlib import Path
from typing import IO

import numpy as np

from .atomic import PathLike, whole_or_nothing


def write_mesh(path: PathLike, vertices: np.ndarray, faces: np.ndarray, colours: np.ndarray) -> None:
    """Write (x, y, z) vertices with their 8-bit RGB colours, and triangles that run anticlockwise seen from outside.

    The suffix chooses the format: PLY, OBJ, or STL, which has no colours.
    """
    check_mesh_name(path)
    with whole_or_nothing(path) as scratch, scratch.open("wb") as file:
        WRITERS[scratch.suffix.lower()](file, vertices, faces, colours)


def check_mesh_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in WRITERS:
        raise ValueError(f"cannot write {path}: a mesh's name ends in one of {', '.join(WRITERS)}")
    if Path(path).is_dir():
        raise ValueError(f"cannot write {path}: it is a folder; name a file")


def _write_ply(file: IO[bytes], vertices: np.ndarray, faces: np.ndarray, colours: np.ndarray) -> None:
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    file.write("\n".join(header).encode())
    file.write(_records((vertices, "<f4"), (colours, "u1")))
    file.write(_records((np.full((len(faces), 1), 3), "u1"), (faces, "<i4")))


def _write_obj(file: IO[bytes], vertices: np.ndarray, faces: np.ndarray, colours: np.ndarray) -> None:
    np.savetxt(file, np.hstack([vertices, colours / 255]), "v %.7g %.7g %.7g %.3f %.3f %.3f")
    np.savetxt(file, faces + 1, "f %d %d %d")


def _write_stl(file: IO[bytes], vertices: np.ndarray, faces: np.ndarray, colours: np.ndarray) -> None:
    corners = vertices[faces].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    file.write(bytes(80) + len(faces).to_bytes(4, "little"))
    file.write(_records((normals, "<f4"), (corners.reshape(-1, 9), "<f4"), (np.zeros((len(faces), 1)), "<u2")))


def _records(*columns: tuple[np.ndarray, str]) -> bytes:
    """Tables, each in its own type, packed side by side."""
    return np.hstack([np.ascontiguousarray(table, kind).view(np.uint8) for table, kind in columns]).tobytes()


WRITERS = {".ply": _write_ply, ".obj": _write_obj, ".stl": _write_stl}
