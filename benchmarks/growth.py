"""Whether memory, threads and descriptors stay flat over a long session. It needs Linux.

python benchmarks/growth.py [--scale FRACTION] [--only WORK] [SPEC…]
"""

import argparse
import gc
import linecache
import multiprocessing
import os
import runpy
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import output_of

import hetero as ht
from hetero.cli.console import print_table

Step = Callable[[int], None]

MOST_MEGABYTES = 2
"""The growth over the second half of a run that still counts as flat. Caches fill in the first,
if that has some 300 kernels."""
LENGTH = 256
CELL = """\
from typing import NamedTuple

class Line(NamedTuple):
    slope: float
    offset: float

def kernel(i, x, line):
    if x[i] >= 0:
        x[i] = line.slope * x[i] + line.offset + {}
"""


@ht.kernel
def add(i, x, amount):
    x[i] += amount


@ht.kernel
def cell(i, x):
    return x[i]


@ht.kernel
def scatter(i, places, x):
    x[places[i]] = i


def require(value: float, expected: float) -> None:
    if value != expected:
        raise SystemExit(f"A result is {value}, and not {expected}.")


def launches(device: ht.Device) -> Step:
    """Mostly plain ones, with new numbers, lengths and views; now and then each other kind."""
    x, places = device.zeros(LENGTH), device.array(np.arange(LENGTH)[::-1])

    def step(turn: int) -> None:
        length = 1 + turn % LENGTH
        match turn % 100:
            case 0:
                device.launch(add, length, host := np.zeros(length), float(turn))
                require(host[-1], turn)
            case 1:
                require(device.reduce(cell, length, device.array(np.ones(length))), length)
            case 2:
                device.launch(scatter, LENGTH, places, device.zeros(LENGTH))
            case 3:
                with suppress(ht.OutOfRangeError):
                    device.launch(add, length + 1, device.zeros(length), 1.0).wait()
            case _:
                device.launch(add, length, x[:length], float(turn))

    return step


def tasks(device: ht.Device) -> Step:
    return launches(ht.device(f"{device.spec},numba"))


def recordings(device: ht.Device) -> Step:
    def step(turn: int) -> None:
        x, total = device.zeros(LENGTH), device.zeros(1)
        with device.record() as recording:
            device.launch(add, LENGTH, x, float(turn))
            device.reduce(cell, LENGTH, x, out=total)
        recording.replay(3)
        require(total.numpy()[0], 3 * LENGTH * turn)

    return step


def closures(device: ht.Device) -> Step:
    """Each kernel has a constant of its own, and so is compiled. Every fourth is reduced."""
    x = device.zeros(LENGTH)

    def step(turn: int) -> None:
        def kernel(i, x):
            x[i] = turn
            return x[i]

        if turn % 4:
            device.launch(kernel, LENGTH, x)
            require(x.numpy()[-1], turn)
        else:
            require(device.reduce(kernel, LENGTH, x), LENGTH * turn)

    return step


def cells(device: ht.Device) -> Step:
    """Each kernel has a source and a class of its own, as when a notebook's cell is edited."""

    def step(turn: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "cell.py")).write_text(CELL.format(turn), encoding="utf-8")
            names, x = runpy.run_path(str(path)), np.ones(LENGTH)
            device.launch(names["kernel"], LENGTH, x, names["Line"](2.0, 3.0))
        linecache.checkcache()  # Python itself would keep the text
        require(x[-1], 5 + turn)

    return step


WORKS = {
    "launches": (launches, 10**6),
    "tasks": (tasks, 10**5),
    "recordings": (recordings, 10**4),
    "closures": (closures, 10**3),
    "cells": (cells, 10**3),
}


class Held(NamedTuple):
    megabytes: float
    card_megabytes: float
    threads: int
    descriptors: int


def held(device: ht.Device) -> Held:
    device.wait()
    gc.collect()
    time.sleep(0.3)  # idle threads end
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    on_cards = "0"
    if device.kind == "gpu" and shutil.which("nvidia-smi"):
        on_cards = output_of("nvidia-smi", "--query-gpu=memory.used", "--format=csv,nounits")
    return Held(
        pages * os.sysconf("SC_PAGE_SIZE") / 1e6,
        sum(int(word) for word in on_cards.split() if word.isdigit()) * 2**20 / 1e6,
        *(len([*Path("/proc/self", folder).iterdir()]) for folder in ("task", "fd")),
    )


def measure(spec: str, work: str, count: int) -> list[Held]:
    """What the process holds after a tenth of the run, after half, and at its end."""
    device = ht.device(spec)
    device.array(np.ones(2**23)).numpy()  # small copies would touch the staging memory page by page
    step, done, samples = WORKS[work][0](device), 0, []
    for stop in count // 10, count // 2, count:
        for turn in range(done, stop):
            step(turn)
        done = stop
        samples.append(held(device))
    return samples


def is_flat(before: Held, after: Held) -> bool:
    allowed = Held(MOST_MEGABYTES, MOST_MEGABYTES * 2**20 / 1e6, 0, 0)
    return all(b - a <= most for a, b, most in zip(before, after, allowed, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("specs", nargs="*", default=["numba"], metavar="SPEC")
    parser.add_argument("--scale", type=float, default=1, help="this fraction of each count")
    parser.add_argument("--only", choices=WORKS, action="append", help="only this work")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(HETERO_CACHE_DIR=empty, XDG_CACHE_HOME=empty, CUDA_CACHE_DISABLE="1")
        for spec in options.specs:
            for work in options.only or WORKS:
                count = max(10, round(WORKS[work][1] * options.scale))
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    samples = process.submit(measure, spec, work, count).result()
                columns = [
                    ", ".join(f"{round(x, 1):g}" for x in xs) for xs in zip(*samples, strict=True)
                ]
                verdict = "flat" if is_flat(*samples[1:]) else "GROWS"
                rows.append((spec, work, f"{count:,}", *columns, verdict))
    print("After a tenth of each run, after half, and at its end:")
    print_table(
        ("device", "work", "count", "MB", "MB on cards", "threads", "descriptors", ""), rows
    )
    raise SystemExit(any(row[-1] != "flat" for row in rows))


if __name__ == "__main__":
    main()
