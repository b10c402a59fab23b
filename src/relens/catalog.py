"""The list of tasks. It imports nothing heavy, so that `relens --help` answers at once."""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Task:
    """
    Attributes
    ----------
    name
        The public function's name. Its command has the same name, with hyphens.
    command
        The module in `relens.cli` that defines the command under that name.
    planner
        The function, as "module:name", that makes its `Plan`. Previews, dask arrays and export work from plans.
    """

    name: str
    summary: str
    command: str
    planner: str | None = None

    @property
    def function(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(f"relens:{self.name}")

    def plan(self, planes: Any, **options: Any) -> Any:
        """The plan that the task's function would run with these options."""
        assert self.planner is not None
        try:
            arguments = inspect.signature(self.function).bind(planes, **options)
        except TypeError as error:
            raise ValueError(f"{self.name}: {error}") from error
        arguments.apply_defaults()
        planner = pkgutil.resolve_name(self.planner)
        unused = {"image", "engine", "progress", "channel_axis"} - inspect.signature(planner).parameters.keys()
        return planner(planes, **{name: value for name, value in arguments.arguments.items() if name not in unused})


TASKS = {
    task.name: task
    for task in (
        Task("denoise", "Remove noise.", "restore", planner="relens.restore.denoise_plan:plan_denoise"),
        Task("deconvolve", "Undo a known blur.", "restore", planner="relens.restore.deconvolve:plan_deconvolve"),
        Task("blind_deconvolve", "Undo an unknown blur, and find it.", "blind"),
        Task("deblur_burst", "Make one sharp picture from several shaken ones.", "blind"),
        Task("deblur_variant", "Undo a blur that changes across the picture.", "variant"),
        Task("depth_from_defocus", "Find depth and an all-in-focus picture from a focal stack.", "defocus"),
        Task("super_resolve", "Make one finer picture from a burst.", "superres"),
        Task("super_resolve_video", "Enlarge a video with detail from neighbouring frames.", "superres"),
        Task("align_burst", "Align the frames of a burst.", "superres"),
        Task("track_fmos", "Track fast moving objects in a video.", "fmo"),
        Task("deblat", "Recover a fast moving object from its streak.", "fmo"),
        Task("temporal_super_resolve", "Show fast moving objects sharp, in slow motion.", "fmo"),
        Task("diffuse", "Smooth by diffusion.", "diffuse", planner="relens.diffusion:plan_diffuse"),
        Task("inpaint", "Fill in missing pixels.", "inpaint", planner="relens.inpainting:plan_inpaint"),
        Task("poisson_edit", "Paste a part of one picture into another, without a seam.", "inpaint"),
        Task("compress", "Keep the few pixels from which diffusion rebuilds a picture.", "inpaint"),
        Task("choose_weight", "Find the prior's weight by a rule.", "weight"),
        Task("weak_membrane", "Smooth a picture, and map its edges.", "mrf"),
        Task("posterior", "Denoise by sampling, with each pixel's uncertainty.", "mrf"),
        Task("solve", "Recover a picture from measurements through your own matrix.", "linear"),
        Task("wiener_filter", "Filter with given signal and noise spectra.", "linear"),
        Task("condition_number", "Say how hard a blur is to undo.", "linear"),
    )
}
