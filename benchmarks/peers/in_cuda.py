"""The CUDA yardstick."""

import ctypes
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import Contender, output_of
from threephoton import BUILDS

from peers import physics
from peers.task import Task


def built() -> Path:
    source = Path(__file__).with_name("threephoton_library.cu")
    library = Path(tempfile.mkdtemp(), "threephoton.so")
    output_of(*BUILDS["gpu"][1].split(), "-shared", "-Xcompiler=-fPIC", source, "-o", library)
    return library


def generator(library: Path, events: int) -> Callable[[], tuple[float, float]]:
    run, sums = ctypes.CDLL(str(library)).run, (ctypes.c_double * 2)()

    def generate() -> tuple[float, float]:
        run(ctypes.c_uint64(events), ctypes.c_uint64(physics.SEED), sums)
        return sums[0], sums[1] / events

    return generate


def threephoton(task: Task) -> Contender:
    return task.timed(generator(built(), task.size), tuple)


def build(task: Task) -> Contender:
    """The run is off the clock, as it opens a context, which the others have already."""
    return task.timed(built, lambda library: generator(library, task.size)())


JOBS = {"threephoton": threephoton, "compile": build}
