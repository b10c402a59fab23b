"""Spreading independent pieces of work over the processor's cores."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from .progress import SILENT, Cancelled, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    work: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress = SILENT, threads: int = CORES
) -> list[Result]:
    """`work(item, its progress)` for each item, on threads. One failure or cancellation stops the rest."""
    if threads == 1 or len(items) <= 1:
        return [work(item, share) for item, share in progress.each(items)]
    lock = threading.Lock()
    failures: list[BaseException] = []
    done = 0.0

    def run(item: Item) -> Result:
        counted = 0.0

        def report(fraction: float) -> None:
            nonlocal done, counted
            if failures:
                raise Cancelled
            with lock:
                done, counted = done + fraction - counted, fraction
                progress(done / len(items))

        try:
            report(0)
            result = work(item, Progress(report, progress.watch))
            report(1)
        except BaseException as failure:
            failures.append(failure)
            raise
        return result

    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(run, items))
        except BaseException as failure:
            failures.append(failure)
    raise failures[0]


@functools.cache
def _blas() -> ThreadpoolController:
    """Its own threads would fight with ours for the same cores."""
    return ThreadpoolController().select(user_api="blas")
