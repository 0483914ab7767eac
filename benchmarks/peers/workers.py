"""A process for each entrant, so that their thread pools and their LLVMs stay apart."""

import importlib
import importlib.metadata
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

from harness import Contender, Sample, output_of

from peers.task import Task

_CACHES = (
    "HOME",
    "XDG_CACHE_HOME",
    "HETERO_CACHE_DIR",
    "DRJIT_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "CUDA_CACHE_PATH",
)
_SETTLING_SECONDS = 0.02
"""For the last contender's threads to stop spinning."""


@dataclass(frozen=True)
class Entrant:
    name: str
    role: Literal["yardstick", "hetero", "hetero, fast", "closed form", "peer"]
    module: str
    package: str
    """What it needs, as Python imports it; for a yardstick, the compiler."""


_HETERO = [
    Entrant("hetero", "hetero", "in_hetero", "hetero"),
    Entrant("hetero, fast", "hetero, fast", "in_hetero", "hetero"),
    Entrant("hetero, closed form", "closed form", "in_closed_form", "hetero"),
]
ENTRANTS = {
    "cpu": [
        Entrant("C++ by hand", "yardstick", "in_cpp", "g++"),
        *_HETERO,
        Entrant("Dr.Jit", "peer", "in_drjit", "drjit"),
        Entrant("Taichi", "peer", "in_taichi", "taichi"),
        Entrant("Warp", "peer", "in_warp", "warp"),
        Entrant("numba", "peer", "in_numba", "numba"),
        Entrant("JAX", "peer", "in_jax", "jax"),
    ],
    "gpu": [
        Entrant("CUDA by hand", "yardstick", "in_cuda", "nvcc"),
        *_HETERO,
        Entrant("CuPy", "peer", "in_cupy", "cupy"),
        Entrant("Dr.Jit", "peer", "in_drjit_cuda", "drjit"),
        Entrant("Warp", "peer", "in_warp_cuda", "warp"),
    ],
}


class AbsentError(Exception):
    """An entrant is not installed."""


class Worker:
    """An entrant's process, with empty caches. It sleeps between requests."""

    def __init__(self, entrant: Entrant) -> None:
        self.entrant, self._scratch = entrant, tempfile.TemporaryDirectory()
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._started = self._process.submit(_start, entrant, self._scratch.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown(cancel_futures=True)
        self._scratch.cleanup()

    def introduce(self) -> tuple[str, list[str]]:
        """The entrant's version and workloads, once it has started; or an `AbsentError`."""
        return self._started.result()

    def prepare(self, workload: str, task: Task) -> None:
        """Do now the setting up that a contender's first run would begin with."""
        self._process.submit(_prepare, self.entrant, workload, task).result()

    def contender(self, workload: str, task: Task) -> Contender:
        def run() -> Sample:
            time.sleep(_SETTLING_SECONDS)
            return self._process.submit(_sample, self.entrant, workload, task).result()

        return run


# The rest runs in the worker.


def _start(entrant: Entrant, scratch: str) -> tuple[str, list[str]]:
    os.environ.update(dict.fromkeys(_CACHES, scratch))
    tempfile.tempdir = scratch
    try:
        workloads = list(_jobs(entrant))
        return _version(entrant), workloads
    except (ImportError, SystemExit) as error:
        if entrant.package == "hetero":
            raise
        raise AbsentError(str(error)) from None


def _version(entrant: Entrant) -> str:
    if entrant.role == "yardstick":
        return re.findall(r"\d+\.\d+\.\d+", output_of(entrant.package, "--version"))[0]
    packages = importlib.metadata.packages_distributions()
    return importlib.metadata.version(packages.get(entrant.package, [entrant.package])[0])


def _jobs(entrant: Entrant) -> dict[str, Callable[[Task], Contender]]:
    return importlib.import_module(f"peers.{entrant.module}").JOBS


@lru_cache(maxsize=1)
def _prepared(entrant: Entrant, workload: str, task: Task) -> Contender:
    return _jobs(entrant)[workload](replace(task, fast=entrant.role == "hetero, fast"))


def _prepare(entrant: Entrant, workload: str, task: Task) -> None:
    _prepared(entrant, workload, task)


def _sample(entrant: Entrant, workload: str, task: Task) -> Sample:
    return _prepared(entrant, workload, task)()
