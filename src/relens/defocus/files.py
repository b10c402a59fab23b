"""Between a focal stack's files and its task: optics from a header or from typed values, and a mesh from a result."""

import re

import numpy as np

from ..io.atomic import PathLike
from ..io.mesh import write_mesh
from ..picture import Picture
from .optics import Optics
from .result import FocusResult


def optics_of(
    stack: Picture,
    *,
    z_step: float | None = None,
    focus_distances: str | None = None,
    focal_length: float | None = None,
    f_number: float | None = None,
    pixel_size: float | None = None,
) -> Optics | None:
    """The optics that the user states, or else those of the stack's own scale.

    Parameters
    ----------
    z_step
        How far a microscope or a rail moves between slices. Left out, it comes from the stack's scale, if it has one.
    focus_distances
        For a camera that changes its focus: the distance at which each slice is sharp, as in "529, 869".
    focal_length
        The camera lens's focal length, in the unit of the focus distances.
    f_number
        The camera lens's f-number.
    pixel_size
        The side of a pixel, in the same unit: on a camera's sensor, or on a microscope's specimen.
    """
    distances = None
    if focus_distances:
        try:
            distances = [float(word) for word in re.split(r"[\s,;]+", focus_distances.strip(" ,;"))]
        except ValueError:
            raise ValueError(f"focus_distances is {focus_distances!r}; give numbers, as in '529, 869'") from None
    elif z_step is None and stack.scale and (stack.axes[0] == "Z" or (stack.axes[0] == "Q" and stack.scale[0] != 1)):
        z_step, pixel_size = stack.scale[0], pixel_size or stack.scale[stack.axes.index("X")]
    if distances is None and all(value is None for value in (z_step, focal_length, f_number, pixel_size)):
        return None
    return Optics(
        focus_distances=distances, focal_length=focal_length, f_number=f_number, pixel_size=pixel_size, z_step=z_step
    )


def save_surface(result: FocusResult, path: PathLike, *, side: int = 512) -> None:
    """Write the surface, in the picture's colours, as PLY, OBJ or STL, with at most `side` vertices along a side."""
    vertices, faces, colours = result.surface(side=side)
    write_mesh(path, result.in_space(vertices), faces, displayed(colours))


def displayed(colours: np.ndarray) -> np.ndarray:
    """Values with their channels last as 8-bit RGB, stretched over their range."""
    low, high = np.quantile(colours, [0.001, 0.999]) if colours.size else (0, 1)
    shown = colours if colours.shape[-1] == 3 else np.repeat(colours.mean(axis=-1, keepdims=True), 3, -1)
    return np.clip((shown - low) * (255 / (high - low or 1)) + 0.5, 0, 255).astype(np.uint8)


def notes(result: FocusResult) -> list[str]:
    """What a user should be told of a result."""
    return [f"Slice {index} was left out: {reason}." for index, reason in result.left_out.items()]
