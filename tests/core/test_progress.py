import numpy as np
import pytest
import threadpoolctl

import relens
from relens.core.parallel import parallel_map
from relens.core.progress import Progress


def test_parts_nest():
    seen = []
    Progress(seen.append).part(0.5, 1).part(0.2, 0.6)(0.5)
    assert seen == [pytest.approx(0.7)]


def test_tiled_work_reports_rising_progress_up_to_one():
    seen = []
    relens.denoise(np.random.default_rng(0).normal(size=(600, 500)), prior="tv", engine="numpy", progress=seen.append)
    assert np.all(np.diff(seen) >= -1e-9)
    assert seen[-1] == pytest.approx(1)


def test_cancelling_stops_the_other_threads():
    started = []

    def cancel(fraction):
        if fraction > 0.1:
            raise relens.Cancelled

    with pytest.raises(relens.Cancelled):
        parallel_map(lambda item, _: started.append(item), range(100), Progress(cancel), threads=2)
    assert len(started) < 20


def test_the_first_failure_is_the_one_reported():
    def work(item, progress):
        if item == 1:
            raise ValueError("the cause")
        while True:
            progress(0)

    with pytest.raises(ValueError, match="the cause"):
        parallel_map(work, range(4), threads=2)


def test_overlapping_jobs_give_blas_its_threads_back():
    def threads():
        return {library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"}

    with threadpoolctl.threadpool_limits(2, "blas"):
        inside = parallel_map(lambda *_: parallel_map(lambda *_: threads(), range(2), threads=2), range(4), threads=2)
        assert all(1 in seen for pair in inside for seen in pair)
        assert threads() == {2}
