"""The CPU backend beside numba's own parallel code, after a pause, and on a busy machine."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numba
import numpy as np

import hetero as ht
from hetero.cli.console import print_table
from hetero.language.types import Array

Step = Callable[[], object]


@ht.kernel
def smooth(i: int, x: Array) -> None:
    x[i] = np.sqrt(x[i] + 2.0)


@ht.kernel
def smooth_often(i: int, x: Array, times: int) -> None:
    for _ in range(times):
        x[i] = np.sqrt(x[i] + 2.0)


@numba.njit(parallel=True)
def theirs(x: Array) -> None:
    for i in numba.prange(len(x)):
        x[i] = np.sqrt(x[i] + 2.0)


def seconds_for(steps: list[Step], turns: int) -> float:
    time.sleep(0.1)  # for the threads of the last contender to settle
    for turn in range(-turns // 4, turns):
        if turn == 0:
            start = time.perf_counter()
        for step in steps:
            step()
    return (time.perf_counter() - start) / turns


def alternating(ours: Step, numbas: Step, turns: int, rounds: int) -> tuple[str, ...]:
    orders = [ours], [numbas], [ours, numbas]
    times = [[seconds_for(steps, turns) for steps in orders] for _ in range(rounds)]
    medians = (f"{1e6 * statistics.median(column):.0f}" for column in zip(*times, strict=True))
    return *medians, f"{statistics.median(both / (a + b) for a, b, both in times):.2f}"


def after_pauses(step: Step, pause: float, turns: int) -> str:
    times = []
    for _ in range(turns):
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        step()
        times.append(1e6 * (time.perf_counter() - start))
    return f"{statistics.median(times):.1f} ({statistics.mean(times[turns // 4 :]):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=float, nargs="+", default=[1e5, 1e6, 1e7])
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    device = ht.device("numba")

    def launch(kernel: ht.Kernel, size: int, *arguments: object) -> None:
        device.launch(kernel, size, *arguments).wait()

    rows = []
    for size in map(int, options.sizes):
        buffer, array = device.zeros(size), np.zeros(size)
        for kernel, more in (smooth, ()), (smooth_often, (1,)):
            steps = partial(launch, kernel, size, buffer, *more), partial(theirs, array)
            figures = alternating(*steps, options.turns, options.rounds)
            rows.append((kernel.function.__name__, f"{size:,}", *figures))
        if not (np.allclose(buffer.numpy(), 2) and np.allclose(array, 2)):
            raise SystemExit("The iteration did not reach its fixed point, 2.")
    print_table(("kernel", "size", "hetero, µs", "numba, µs", "in turn, µs", "over the sum"), rows)

    rows, spin = [], [sys.executable, "-c", "while True: pass"]
    for rivals in (0, numba.get_num_threads()):
        with ExitStack() as stack:
            for _ in range(rivals):
                stack.callback(stack.enter_context(subprocess.Popen(spin)).kill)
            for size in (64, 30_000, 300_000):
                step = partial(launch, smooth, size, device.zeros(size))
                figures = [after_pauses(step, pause, options.turns) for pause in (0, 1e-3)]
                rows.append(("busy" if rivals else "quiet", f"{size:,}", *figures))
    print_table(("machine", "size", "µs, median (mean)", "after 1 ms of rest"), rows)


if __name__ == "__main__":
    main()
