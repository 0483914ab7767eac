"""The CPU yardsticks: C++ with explicit vectors, and C, both with OpenMP."""

import tempfile
import time
from pathlib import Path

import bandwidth
from harness import YARDSTICKS, Contender, Sample
from threephoton import yardstick

from peers import problems
from peers.task import Task


def threephoton(task: Task) -> Contender:
    return yardstick(YARDSTICKS, "cpu", task.size, Path(tempfile.mkdtemp(), "threephoton"))


def build(task: Task) -> Contender:
    def build_and_run() -> Sample:
        start = time.perf_counter()
        answer = threephoton(task)().answer
        return Sample(time.perf_counter() - start, answer)

    return build_and_run


def triad(task: Task) -> Contender:
    return bandwidth.in_c(*problems.triad_inputs(task.size))[0]


def summation(task: Task) -> Contender:
    return bandwidth.in_c(*problems.triad_inputs(task.size))[1]


JOBS = {"threephoton": threephoton, "triad": triad, "sum": summation, "compile": build}
