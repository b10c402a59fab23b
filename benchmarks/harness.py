"""What the benchmarks share: their one option, timing, and Markdown tables."""

import argparse
import os
import resource
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def data_folder(description: str | None, layout: str) -> Path | None:
    """The folder of public data named on the command line. Without one, a benchmark uses simulated data alone."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help=f"a folder that holds {layout}")
    return parser.parse_args().data


def timed(work: Callable[[], Any], runs: int = 1) -> tuple[Any, float]:
    """The result, and the shortest of `runs` times in seconds."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_megabytes(*, children: bool = False) -> float:
    """Of this process, or of the largest that it has waited for."""
    if children:
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    # ru_maxrss would start from the peak of the process that started this one.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def rms(difference: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(difference))))


def psnr(result: np.ndarray, truth: np.ndarray, peak: float = 255) -> float:
    error = np.clip(np.asarray(result, float), 0, peak) - truth
    return float(10 * np.log10(peak**2 / np.mean(error**2)))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.{3 if abs(cell) < 1 else 2}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
