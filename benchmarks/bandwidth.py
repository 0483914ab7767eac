"""A triad and a sum over large arrays, with checks on, against plain C with OpenMP."""

import argparse
import ctypes
import os
import tempfile
from pathlib import Path

import numpy as np
from harness import DEVICES, YARDSTICKS, Contender, output_of, race, report, timed

import hetero as ht
from hetero.language.types import Array, Real
from hetero.pool.choosing import one_device

FACTOR = 3.0


@ht.kernel
def triad(i: int, a: Array, b: Array, c: Array, factor: float) -> None:
    a[i] = b[i] + factor * c[i]


@ht.kernel
def element(i: int, x: Array) -> Real:
    return x[i]


def in_c(b: Array, c: Array) -> tuple[Contender, Contender]:
    # Idle OpenMP threads would otherwise spin into the next contender's turn.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    with tempfile.TemporaryDirectory() as scratch:
        flags = "-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"
        output_of("gcc", *flags, YARDSTICKS / "bandwidth.c", "-o", f"{scratch}/bandwidth.so")
        library = ctypes.CDLL(str(Path(scratch, "bandwidth.so")))
    doubles = np.ctypeslib.ndpointer(np.float64)
    library.triad.argtypes = ctypes.c_int64, doubles, doubles, doubles, ctypes.c_double
    library.sum.argtypes, library.sum.restype = (ctypes.c_int64, doubles), ctypes.c_double
    a, sums = np.zeros_like(b), []
    return (
        timed(lambda: library.triad(len(a), a, b, c, FACTOR), lambda: [a.sum()]),
        timed(lambda: sums.append(library.sum(len(b), b)), lambda: sums[-1:]),
    )


def in_hetero(device: ht.Device, host_b: Array, host_c: Array) -> tuple[Contender, Contender]:
    size, sums = len(host_b), []
    a, b, c = device.zeros(size, "float64"), device.array(host_b), device.array(host_c)

    def run_triad() -> None:
        device.launch(triad, size, a, b, c, FACTOR)
        device.wait()

    return (
        timed(run_triad, lambda: [device.reduce(element, size, a)]),
        timed(lambda: sums.append(device.reduce(element, size, b)), lambda: sums[-1:]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=DEVICES["cpu"], help="specs")
    parser.add_argument("--size", type=float, default=5e7, help="float64 elements in each array")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    b, c = np.random.default_rng(1).random((2, int(options.size)))
    triads, sums = {}, {}
    triads["C"], sums["C"] = in_c(b, c)
    for spec in options.devices:
        triads[spec], sums[spec] = in_hetero(one_device(spec), b, c)
    report("triad", race(triads, options.rounds), "GB/s", lambda time: 3e-9 * b.nbytes / time)
    report("sum", race(sums, options.rounds), "GB/s", lambda time: 1e-9 * b.nbytes / time)


if __name__ == "__main__":
    main()
