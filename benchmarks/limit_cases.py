"""For each limit that the manual states, a job of any size."""

import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from large_kernels import branches

import hetero as ht
from hetero_apps.hydro.namelist import read_settings
from hetero_apps.threephoton import read_parameters
from hetero_kernels import integrate

Work = Callable[[ht.Device], object]
Prepare = Callable[[int, Path], Work]

_PROGRAM = """\
import numpy as np
import hetero as ht
{helpers}
def kernel(i, a, out):
    x = a[i]
{body}
    out[i] = x

def run(device):
    device.launch(kernel, 2, np.ones(2), np.zeros(2))
"""


def program(source: Callable[[int], str]) -> Prepare:
    def prepare(size: int, folder: Path) -> Work:
        (path := folder / "program.py").write_text(source(size), encoding="utf-8")
        return runpy.run_path(str(path))["run"]

    return prepare


def job(function: Callable[[int, ht.Device], object]) -> Prepare:
    return lambda size, _: partial(function, size)


@program
def operations(count: int) -> str:
    body = f"    x = sum([x * (k + 0.5) for k in range({count // 2})])"
    return _PROGRAM.format(helpers="", body=body)


@program
def inlining(calls: int) -> str:
    """Each helper calls the one before it twice."""
    bits = range(calls.bit_length())
    helpers = "def f0(x):\n    return x + 1\n"
    helpers += "".join(f"def f{k + 1}(x):\n    return f{k}(f{k}(x))\n" for k in bits)
    body = "\n".join(f"    x = f{k}(x)" for k in bits if calls >> k & 1)
    return _PROGRAM.format(helpers=helpers, body=body)


@program
def nesting(depth: int) -> str:
    """The kernel itself is the first level."""
    helpers = "def f1(x):\n    return x + 1\n"
    helpers += "".join(f"def f{k + 1}(x):\n    return f{k}(x)\n" for k in range(1, depth - 1))
    return _PROGRAM.format(helpers=helpers, body=f"    x = f{depth - 1}(x)")


@job
def scratch(cells: int, device: ht.Device) -> None:
    def kernel(i, n, out):
        kept = np.zeros(n)
        kept[i] = 1
        out[i] = kept.sum()

    device.launch(kernel, 2, cells, np.zeros(2))


@job
def private_cells(cells: int, device: ht.Device) -> None:
    def kernel(group, out):
        own = group.private(cells, np.float64)
        for item in group.items():
            own[item, item] = 1
        for item in group.items():
            out[item] = own[item, 1]

    device.launch(kernel, ht.groups(1, 2), np.zeros(2))


@job
def items(count: int, device: ht.Device) -> None:
    def kernel(group, out):
        for item in group.items():
            out[item] = item

    device.launch(kernel, ht.groups(1, count), np.zeros(1024))


@job
def numbers(count: int, device: ht.Device) -> None:
    device.reduce(lambda i, numbers: sum(numbers), 2, (0.5,) * count)


def _count(i, spectrum):
    spectrum.fill(1 + i / 1000)


def _weigh(i, spectrum):
    spectrum.fill(1 + i / 1000, weight=0.5)


@job
def bins(count: int, device: ht.Device) -> None:
    """The limit counts those for underflow and overflow."""
    device.partial(_count, 1000, ht.Histograms(ht.Bins(count - 2, 1, 2)))


@job
def weighted_bins(count: int, device: ht.Device) -> None:
    device.partial(_weigh, 1000, ht.Histograms(ht.Bins(count - 2, 1, 2), max_weight=1))


@job
def uneven_bins(count: int, device: ht.Device) -> None:
    device.partial(_count, 1000, ht.Histograms(ht.Bins.log(count, 1, 2)))


@job
def records(count: int, device: ht.Device) -> None:
    device.partial(lambda i, out: out.emit(i), count, ht.Records(np.int64, capacity=10**6))


@job
def derivatives(inputs: int, device: ht.Device) -> None:
    slopes = ht.grad(lambda xs: sum([x * x for x in xs]))
    device.reduce(lambda i: sum(slopes((i / 2,) * inputs)), 2)


@job
def dimensions(count: int, device: ht.Device) -> None:
    integrate(device, lambda x: sum(x), [(0, 1)] * count, evaluations=10**4, seed=1)


@job
def components(count: int, device: ht.Device) -> None:
    def powers(x):
        return tuple([x[0] + k for k in range(count)])

    integrate(device, powers, [(0, 1)], evaluations=10**4, seed=1)


@job
def private_bytes(count: int, device: ht.Device) -> None:
    cells = -(-count // 1024)

    def kernel(group, out):
        own = group.private(cells, np.uint8)
        for item in group.items():
            own[item, item % cells] = 1
        for item in group.items():
            out[item] = own[item, 0]

    device.launch(kernel, ht.groups(1, 1024), np.zeros(1024))


def settings_file(read: Callable[[Path], object], text: str) -> Prepare:
    """The text, and then remarks."""

    def prepare(size: int, folder: Path) -> Work:
        with (path := folder / "settings.toml").open("w", encoding="ascii", newline="") as file:
            file.write((text + "# a remark\n" * (min(size, 2 * 10**7) // 10))[:size])
            file.truncate(size)
        return lambda _: read(path)

    return prepare


class Limit(NamedTuple):
    prepare: Prepare
    within: int
    beyond: int
    absurd: int
    words: str
    """What the refusal says."""


LIMITS = {
    "operations": Limit(operations, 49_900, 50_002, 10**12, "50,000 operations"),
    "branches": Limit(program(branches), 2500, 5000, 10**4, "50,000 operations"),
    "inlining": Limit(inlining, 26_000, 27_000, 10**12, "400,000 steps"),
    "nesting": Limit(nesting, 60, 61, 1000, "60 deep"),
    "scratch memory": Limit(scratch, 2**21, 2**21 + 1, 2**40, "16,777,216"),
    "private cells": Limit(private_cells, 4096, 4097, 2**40, "4,096"),
    "private bytes": Limit(private_bytes, 2**20, 2**20 + 1, 2**22, "1,048,576"),
    "items": Limit(items, 1024, 1025, 2**40, "1024"),
    "numbers": Limit(numbers, 448, 449, 10**6, "448"),
    "bins": Limit(bins, 2**26, 2**26 + 1, 10**12, "67,108,864"),
    "weighted bins": Limit(weighted_bins, 2**24, 2**24 + 1, 2**26, "16,777,216"),
    "uneven bins": Limit(uneven_bins, 10**5, 10**5 + 1, 10**7, "100,000"),
    "records": Limit(records, 10**6, 10**6 + 1, 10**12, "1,000,000"),
    "derivatives": Limit(derivatives, 64, 65, 10**4, "64"),
    "dimensions": Limit(dimensions, 64, 65, 10**6, "64"),
    "components": Limit(components, 128, 129, 400, "128"),
    "settings file": Limit(
        settings_file(read_parameters, "events = 100\n"), 10**7, 10**7 + 1, 10**11, "10 MB"
    ),
    "namelist": Limit(
        settings_file(read_settings, "nx=8\nny=8\ntend=1\n"), 10**6, 10**6 + 1, 10**11, " MB"
    ),
}
