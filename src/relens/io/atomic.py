"""Outputs are written whole or not at all, and never over an input."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]
SCRATCH_PREFIX = ".relens-"


@contextlib.contextmanager
def whole_or_nothing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same name, for a file or a folder. It takes `path`'s place if the block succeeds."""
    target = Path(path).absolute()
    try:
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=target.parent) as folder:
            scratch = Path(folder, target.name)
            yield scratch
            if scratch.is_dir() and target.is_dir():
                shutil.move(target, Path(folder, SCRATCH_PREFIX))
            scratch.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error


def check_output(output: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, an output that has no folder to go in or that would replace an input."""
    target = Path(output).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {output}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {output}: the folder {target.parent} is not writable")
    for source in (Path(source).resolve() for source in inputs):
        if target.exists() and source.exists() and (target.samefile(source) or target in source.parents):
            raise ValueError(f"the output {output} would overwrite the input {source}; choose another name")
        if target.exists() and source in target.parents:
            raise ValueError(f"the output {output} would overwrite a part of the input {source}; choose another name")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """`check_output` for each that is given. Nor may two of them be one file."""
    named, sources = [path for path in outputs if path is not None], [path for path in inputs if path is not None]
    for output in named:
        check_output(output, sources)
    if len({path.resolve() for path in named}) < len(named):
        raise ValueError("two outputs have the same name; give each its own name")
