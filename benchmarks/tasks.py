"""The task graph: overhead, memory over a million tasks, Cholesky against SciPy, and matmul.

With --gpu, the portable float32 matmul against cuBLAS without tensor cores, through CuPy.
Black-Scholes and Julia against plain numba are in compare.py.
"""

import argparse
import resource
import time

import numpy as np
from harness import Contender, Sample, race, report, timed

import hetero as ht
from hetero.cli.console import print_table
from hetero.host.cores import own_cores
from hetero.language.types import Array, Integer
from hetero_apps.gallery import cholesky
from hetero_apps.gallery.command import sharing_cores
from hetero_apps.gallery.example import Devices, seconds_to_solve
from hetero_kernels import linalg

TWINS = "numba:threads=1,numba:threads=1"
TILES = 64


@ht.kernel
def add(i: Integer, x: Array, y: Array) -> None:
    y[i] += x[i]


@ht.host_task(x="in", y="inout")
def host_add(x: Array, y: Array) -> None:
    y += x


def tiny_tasks(device: Devices, work: object, count: int, tiles: int) -> Contender:
    """Tasks that do next to nothing, on `tiles` views of one buffer in turn."""
    ones, total = device.array(np.ones(8)), device.zeros((tiles, 8))
    views = [total[tile] for tile in range(tiles)]

    def run() -> None:
        for number in range(count):
            device.launch(work, 8, ones, views[number % tiles])
        device.wait()

    return timed(run, lambda: [total.numpy().sum()])


def overhead(count: int, rounds: int) -> None:
    pool = ht.device(TWINS)
    contenders = {
        "one device, no graph": tiny_tasks(ht.device("numba"), add, count, TILES),
        "pool, independent": tiny_tasks(pool, add, count, TILES),
        "pool, one chain": tiny_tasks(pool, add, count, 1),
        "pool, host tasks": tiny_tasks(pool, host_add, count, TILES),
    }
    report("overhead", race(contenders, rounds), "µs a task", lambda s: 1e6 * s / count)


def memory(count: int) -> None:
    """The first task is slow, so the launches run ahead as far as they may."""
    pool, rows = ht.device(TWINS), []
    ones, total = pool.array(np.ones(8)), pool.zeros((TILES, 8))
    views = [total[tile] for tile in range(TILES)]
    for tasks in count // 10, count:
        pool.launch(ht.host_task(x="inout")(lambda x: time.sleep(0.3)), None, ones)
        start = time.perf_counter()
        for number in range(tasks):
            pool.launch(add, 8, ones, views[number % TILES])
        pool.wait()
        each = (time.perf_counter() - start) / tasks
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows.append((f"{tasks:,}", f"{1e6 * each:.1f}", f"{peak:.0f}"))
    if total.numpy().sum() != 8 * (count + count // 10):
        raise SystemExit("Some tasks did not run.")
    print_table(("tasks, all queued", "µs a task", "peak MB"), rows)
    print()


def tiled_cholesky(size: int, rounds: int) -> None:
    import scipy.linalg

    def in_scipy() -> Sample:
        matrix = cholesky.positive_definite(size).T  # symmetric, and now in LAPACK's order
        start = time.perf_counter()
        lower, _ = scipy.linalg.lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
        return Sample(time.perf_counter() - start, np.diag(lower))

    def in_scipy_cholesky() -> Sample:
        matrix = cholesky.positive_definite(size)
        start = time.perf_counter()
        upper = scipy.linalg.cholesky(matrix, check_finite=False)
        return Sample(time.perf_counter() - start, np.diag(upper))

    def on(spec: str, library: bool) -> Contender:
        def run() -> Sample:
            device = ht.device(spec)
            problem = cholesky.problem(device, size, library)
            with sharing_cores(device):
                return Sample(seconds_to_solve(problem, device), np.diag(problem.result()))

        return run

    workers = ",".join(["numba:threads=1"] * len(own_cores()))
    contenders = {
        "scipy.linalg.cholesky": in_scipy_cholesky,
        "LAPACK's dpotrf, in place": in_scipy,
        "--library, a worker a core": on(workers, True),
        "--library, one device": on("numba", True),
        "portable, a worker a core": on(workers, False),
    }
    report(
        f"Cholesky, n = {size}", race(contenders, rounds), "GFLOP/s", lambda s: size**3 / 3e9 / s
    )


def gpu_matmul(size: int, rounds: int) -> None:
    import cupy

    host_a, host_b = np.random.default_rng(1).random((2, size, size), np.float32)
    x, y, z = cupy.asarray(host_a), cupy.asarray(host_b), cupy.empty((size, size), np.float32)

    def in_cublas() -> None:
        cupy.matmul(x, y, out=z)  # CuPy leaves TF32 off unless CUPY_TF32 is set
        cupy.cuda.Device().synchronize()

    def on(device: Devices) -> Contender:
        a, b, c = device.array(host_a), device.array(host_b), device.empty(z.shape, np.float32)
        space = linalg.matmul_space(c.shape)
        return timed(lambda: device.launch(linalg.matmul, space, a, b, c).wait(), c[-1].numpy)

    contenders = {
        "cuBLAS": timed(in_cublas, lambda: z[-1].get()),
        "cuda": on(ht.device("cuda")),
        "cuda, fast": on(ht.device("cuda", fast=True)),
        "opencl:gpu": on(ht.device("opencl:gpu")),
    }
    seconds = race(contenders, rounds, tolerance=1e-4)
    report(f"float32 matmul, n = {size}", seconds, "TFLOP/s", lambda s: 2e-12 * size**3 / s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="matmul on an NVIDIA card, alone")
    parser.add_argument("--size", type=int, default=4096, help="the side of the matrices")
    parser.add_argument("--tasks", type=int, default=10**6)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.gpu:
        gpu_matmul(options.size, options.rounds)
        return
    memory(options.tasks)
    overhead(options.tasks // 100, options.rounds)
    tiled_cholesky(options.size, options.rounds)


if __name__ == "__main__":
    main()
