"""Tables of numbers, such as tracks, as CSV files."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from .atomic import PathLike, whole_or_nothing


def check_table_name(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise ValueError(f"cannot write {path} as a table; give it the suffix .csv")


def write_table(path: PathLike, names: Sequence[str], rows: Iterable[Sequence[float | None]]) -> None:
    """None leaves a cell empty."""
    check_table_name(path)
    with whole_or_nothing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows([round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in rows)
