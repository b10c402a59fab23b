"""Reading a gyroscope's table of time and three rates, as loggers and spreadsheets save it."""

import csv
import json
import math
import os
import re
import unicodedata
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

RATE_UNITS = {"rad/s": 1.0, "deg/s": math.pi / 180}
FASTEST = 70  # rad/s: past the range of any camera's gyroscope
TIME_UNITS = {r"ns|nano\w*": 1e-9, r"[uμ\ufffd]s(ec)?|micro\w*": 1e-6, r"ms(ec)?|milli\w*": 1e-3, r"s|sec\w*": 1.0}
AXES = (r"\w*x|pitch", r"\w*(?<!it)y|yaw", r"\w*z|roll")
GYRO = r"gyr|angular|rot|rate|omega|ω|rad|deg|dps|°|\b[gw] ?[xyz]\b"


class GyroLog(NamedTuple):
    """Rising `times` in seconds, and (n, 3) `rates` in radians a second."""

    times: np.ndarray
    rates: np.ndarray

    def during(self, start: float | None, span: float) -> "GyroLog":
        """The samples round an exposure, timed from its start."""
        first, last = self.times[[0, -1]]
        usual = np.median(np.diff(self.times))
        runs = f"the gyroscope log runs from {first:.4f} to {last:.4f} s"
        if start is None and last - first > 1.25 * span + 2 * usual:
            raise ValueError(f"{runs}, longer than the frame's {span:g} s; give start, when the exposure began")
        start = first if start is None else start
        slack = min(1.01 * usual, span / 8)
        if not first - slack <= start <= last + slack - span:
            raise ValueError(f"{runs}, and misses the exposure, {start:.4f} to {start + span:.4f} s; check start")
        low, high = np.searchsorted(self.times, [start + usual / 100, start + span - usual / 100])
        part = slice(max(low - 1, 0), high + 1)
        gap = np.diff(self.times[part]).max(initial=0)
        if gap > max(3.5 * usual, span / 10):
            raise ValueError(f"{runs}, but has a gap of {gap:.4f} s in the exposure; use a complete log")
        return GyroLog(self.times[part] - start, self.rates[part])


def read_gyro(path: str | os.PathLike, units: str | None = None) -> GyroLog:
    """`units` is "rad/s" or "deg/s". Left out, it is what the header says, or else rad/s."""
    if units not in (None, *RATE_UNITS):
        raise ValueError(f"units is {units!r}; use 'rad/s' or 'deg/s'")
    data = Path(path).read_bytes()
    try:
        return _parse(data.decode(json.detect_encoding(data), "replace").lower(), units)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"gyroscope log {path}: {error}") from error


def _parse(text: str, units: str | None) -> GyroLog:
    lines = unicodedata.normalize("NFKC", text.replace("−", "-").replace("º", "°")).splitlines()
    mark = max("\t;|, ", key=lambda mark: sum(_is_data(_cells(line, mark)) for line in lines[:200]))
    rows = [_cells(line, mark) for line in lines]
    first = next((index for index, row in enumerate(rows) if _is_data(row)), None)
    if first is None:
        raise ValueError("it has no rows of numbers; give a table of time and three rates")
    columns, names = _columns(rows[:first], rows[first])
    while first and _is_data(rows[first - 1], 3):  # a damaged first sample is no heading
        first -= 1
    table = {n: [(row[c:] or [""])[0] for c in columns] for n, row in enumerate(rows[first:], first + 1)}
    # A decimal comma shows in any number whose commas cannot be thousands.
    comma = any(re.search(r"\.\d{3},|^-?0,|,(\d\d?|\d{4,})(e.*)?$", c) for row in table.values() for c in row[1:])
    samples = {}
    for line, cells in table.items():
        values = [_number(cell, comma) for cell in cells]
        if all(map(math.isfinite, values)):
            samples[line] = values
        elif _is_data(cells, 3) and re.search(r"\d", cells[0]) and line < len(rows):  # the last may be cut short
            raise ValueError(f"line {line} holds {cells}; give a time and three numbers")
    if len(samples) < 2:
        raise ValueError("it has under 2 samples; give times as numbers, hh:mm:ss.fff or ISO 8601")
    array = np.array(list(samples.values()))
    steps = np.diff(array[:, 0]) * np.sign(array[-1, 0] - array[0, 0])
    if steps.min() < 0:
        raise ValueError(f"time jumps back at line {list(samples)[steps.argmin() + 1]}; keep one run, in order")
    times, kept = np.unique(array[:, 0], return_index=True)
    if len(times) <= len(array) / 2:
        raise ValueError("most times repeat; save them with all their digits")
    scales = {row[0]: _number(row[1], comma) for row in rows[:first] if len(row) > 1}  # as GCSV states them
    said = " ".join(names[1:])
    degrees = bool(re.search(r"deg|dps|[°\ufffd] ?/s", said)) * RATE_UNITS["deg/s"]
    scale = (degrees or 1) * (1e-3 if re.search(r"\bm(dps|deg|rad)", said) else 1)
    rates = array[kept, 1:] * (RATE_UNITS[units] if units else scales.get("gscale", scale))
    if not np.abs(rates).max() <= FASTEST:
        raise ValueError(f"rates reach {np.abs(rates).max():.0f} rad/s; state their units, rad/s or deg/s")
    stated = [unit for word, unit in TIME_UNITS.items() if re.search(rf"\b({word})\b", names[0])]
    # Gyroscopes sample 9 to 9000 times a second, which leaves one possible unit.
    likely = 1000.0 ** -max(math.ceil(math.log(np.median(np.diff(times)) / 0.11, 1000)), 0)
    return GyroLog(times * (1 if ":" in table[first + 1][0] else scales.get("tscale", [*stated, likely][0])), rates)


def _columns(above: list[list[str]], sample: list[str]) -> tuple[list[int], list[str]]:
    """The columns of time, x, y and z, with their names and units."""
    headers = [row for row in above if sum(map(bool, row)) >= 3][-2:]
    headers = [row for row in headers if len(row) == len(sample)] or headers[-1:]
    names = [" ".join("".join(row[c : c + 1]) for row in headers).replace("_", " ") for c in range(len(sample))]
    filled = [c for c, cell in enumerate(sample) if re.search(r"\d", cell)]
    clocks = [c for c in filled if re.search(r"time|zeit|temps|\b(t|ts|sec\w*|millis|micros)\b", names[c])]
    clock = (clocks or filled)[0]
    others = [c for c in filled if c != clock and c not in clocks and not re.search("acc|mag|bias", names[c])]
    marked = [c for c in others if re.search(GYRO, names[c])]
    others = marked if len(marked) >= 3 else others
    named = [[c for c in others if re.search(rf"\b({axis})(axis|rate)?\b", names[c])] for axis in AXES]
    rates = [found[0] for found in named] if all(len(found) == 1 for found in named) else others
    if len(set(rates)) != 3 or len(rates) != 3:
        raise ValueError("the three rates are not clear; name the columns time, gyro_x, gyro_y and gyro_z")
    return [clock, *rates], [names[c] for c in (clock, *rates)]


def _cells(line: str, mark: str) -> list[str]:
    line = line.lstrip("#% ").rstrip(" ")
    return [cell.strip(" \t'=\"") for cell in next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])]


def _is_data(cells: list[str], least: int = 4) -> bool:
    return sum(bool(re.fullmatch(r"[-+(.,]*\d[-+\d.,:etz/)'’\s]*", cell)) for cell in cells) >= least


def _number(cell: str, comma: bool) -> float:
    try:
        if ":" not in cell:
            cell = re.sub(r"[\s'’]", "", cell)
            if re.match(r"[-+(]?[1-9]\d{0,2}[.,]", cell):
                cell = re.sub(rf"[{'.' if comma else ','}](?=\d{{3}}\b)", "", cell)
            return float(re.sub(r"^\((.*)\)$", r"-\1", cell).replace(",", "."))
        if re.match(r"\d{4}-", cell):
            moment = datetime.fromisoformat(cell.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        parts = cell.split()[-1].replace(",", ".").split(":")
        return (
            sum(float(part) * 60**place for place, part in enumerate(reversed(parts))) if len(parts) < 4 else math.nan
        )
    except ValueError:
        return math.nan
