"""Thread choice, on copies of what Linux reports for real boards."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from uw_detector.backends import cores
from uw_detector.backends.onnx_runtime import OnnxBackend

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")

# Capacity is the device tree's capacity-dmips-mhz (530 and 1024 on the RK3588), times the top
# clock rate (1.8 GHz, and 2.256 to 2.4 GHz by the chip's grade), with the largest set to 1024.
RK3588 = [397] * 4 + [1024] * 4
RK3588_UNEVEN = [414] * 4 + [1002] * 2 + [1024] * 2
RK3588_WITHOUT_CPUFREQ = [530] * 4 + [1024] * 4
BIG = {4, 5, 6, 7}


@pytest.fixture
def board(tmp_path, monkeypatch):
    def describe(capacities, allowed=None, quota=64, threads_per_core=1):
        for cpu, capacity in enumerate(capacities):
            folder = tmp_path / f"cpu{cpu}"
            (folder / "topology").mkdir(parents=True)
            first = cpu - cpu % threads_per_core
            siblings = ",".join(map(str, range(first, first + threads_per_core)))
            (folder / "topology/thread_siblings_list").write_text(f"{siblings}\n")
            if capacity:
                (folder / "cpu_capacity").write_text(f"{capacity}\n")
        monkeypatch.setattr(cores, "CPU_FOLDER", tmp_path)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: allowed or {*range(len(capacities))})
        monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: quota)

    return describe


@pytest.mark.parametrize(
    ("capacities", "limits", "threads", "cpus"),
    [
        (RK3588, {}, 4, BIG),
        (RK3588_UNEVEN, {}, 4, BIG),
        (RK3588_WITHOUT_CPUFREQ, {}, 4, BIG),
        (RK3588, {"quota": 2}, 2, BIG),
        (RK3588, {"allowed": {0, 1, 2, 6}}, 1, {6}),
        (RK3588, {"allowed": {0, 1, 2}}, 3, set()),
        ([1024] * 4, {}, 4, set()),
        ([None] * 8, {"threads_per_core": 2}, 4, set()),
        ([], {"allowed": {0, 1}}, 2, set()),
    ],
)
def test_each_big_core_gets_a_thread(board, capacities, limits, threads, cpus):
    board(capacities, **limits)
    assert cores.default_threads() == threads
    assert cores.cpus_for(threads) == cpus


def test_more_threads_than_big_cores_may_go_anywhere(board):
    board(RK3588)
    assert cores.cpus_for(5) == set()


def test_other_systems_use_every_core(board, monkeypatch):
    board([], quota=6)
    monkeypatch.delattr(os, "sched_getaffinity")
    assert (cores.default_threads(), cores.cpus_for(6)) == (6, set())


def test_confinement_ends_for_the_caller_and_lasts_for_its_workers():
    everywhere = os.sched_getaffinity(0)
    one = {max(everywhere)}
    with ThreadPoolExecutor(1) as pool:
        with cores.confined_to(one):
            assert os.sched_getaffinity(0) == one
            pool.submit(int).result()
        assert os.sched_getaffinity(0) == everywhere
        assert pool.submit(os.sched_getaffinity, 0).result() == one


def test_a_core_that_is_gone_stops_nothing():
    everywhere = os.sched_getaffinity(0)
    with cores.confined_to({100_000}):
        assert os.sched_getaffinity(0) == everywhere


def test_onnx_runtime_s_workers_stay_on_the_big_cores(blob_model, monkeypatch):
    everywhere = os.sched_getaffinity(0)
    big = {max(everywhere)}
    monkeypatch.setattr("uw_detector.backends.onnx_runtime.cpus_for", lambda _: big)
    before = set(Path("/proc/self/task").iterdir())
    backend = OnnxBackend(blob_model, "cpu", "fp32", threads=3)
    backend(np.zeros((1, 64, 64, 3), np.uint8))
    started = set(Path("/proc/self/task").iterdir()) - before
    assert [os.sched_getaffinity(int(task.name)) for task in started].count(big) >= 2
    assert os.sched_getaffinity(0) == everywhere
