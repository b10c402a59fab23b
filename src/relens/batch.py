"""Running a recipe on a file, or on a folder of them."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from .core import checks
from .core.progress import Progress, Report
from .io import check_writable, picture_files, read_picture, write_picture
from .io.atomic import SCRATCH_PREFIX, PathLike, check_output
from .io.pictures import holds_floats
from .picture import Picture
from .recipe import Recipe

RECIPE_NAME = "recipe.json"


@dataclass(frozen=True)
class BatchReport:
    """The files that were restored, those that an earlier run had restored, and why any others failed."""

    folder: Path
    restored: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)

    def __str__(self) -> str:
        counts = f"{len(self.restored)} restored, {len(self.skipped)} already done, {len(self.failed)} failed"
        return "\n".join(
            [*(f"{file.name}: {why}" for file, why in self.failed.items()), f"{counts}; see {self.folder}"]
        )


def restore_file(
    recipe: Recipe,
    source: PathLike,
    output: PathLike,
    *,
    axes: str | None = None,
    dtype: str | None = None,
    progress: Report | None = None,
) -> None:
    """Read, restore and write. `axes` replaces the letters that the file gives, and `dtype` the output's type."""
    check_output(output, [source])
    picture: Picture = read_picture(source)
    if axes is not None:
        picture = replace(picture, axes=axes.upper())
    stored = dtype or recipe.stored_type(picture, holds_floats(output))
    check_writable(output, picture, stored)
    share = Progress.of(progress)
    if checks.is_lazy(picture.data):
        from .core.chunked import watching

        restored = recipe.apply(picture, progress=share.part(0, 0.05))
        with watching(share.part(0.05, 1)):
            write_picture(output, restored.as_type(stored))
    else:
        write_picture(output, recipe.apply(picture, progress=share).as_type(stored))


def run_batch(
    recipe: Recipe, folder: PathLike, output: PathLike | None = None, *, progress: Report | None = None
) -> BatchReport:
    """Restore each picture in a folder. A bad file is reported and passed over, and a second run resumes the first.

    Parameters
    ----------
    output
        The folder for the results, which keep their names. Left out, it is `restored` inside `folder`.
    """
    files = picture_files(folder)
    report = BatchReport(Path(folder, "restored") if output is None else Path(output))
    _prepare(report.folder, Path(folder), recipe, files)
    for file, share in Progress.of(progress).each(files):
        target = report.folder / file.name
        if target.exists() and target.stat().st_mtime >= file.stat().st_mtime:
            report.skipped.append(file)
            continue
        try:
            restore_file(recipe, file, target, progress=share)
        except (ValueError, MemoryError) as error:  # an OSError, such as a full disk, would fail every other file too
            report.failed[file] = str(error) or "out of memory"
        else:
            report.restored.append(file)
    return report


def _prepare(output: Path, folder: Path, recipe: Recipe, files: list[Path]) -> None:
    """The output folder keeps its recipe, so that results of different settings are never mixed or lost."""
    if output.exists() and output.samefile(folder):
        raise ValueError(f"the output {output} would overwrite the inputs; choose another folder")
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot write {output}: {error.strerror}") from error
    record = output / RECIPE_NAME
    ours = record.exists() and Recipe.load(record).to_dict() == recipe.to_dict()
    if not ours:
        if record.exists() or any((output / file.name).exists() for file in files):
            raise ValueError(f"{output} holds results of other settings; choose another folder, or empty it")
        recipe.save(record)
    for leftover in output.glob(f"{SCRATCH_PREFIX}*"):
        shutil.rmtree(leftover)
