"""How cold compile time grows with a kernel's size, and how soon one past a limit is refused.

python benchmarks/compile_time.py [--kind NAME | --warm] [SPEC…]
"""

import argparse
import multiprocessing
import os
import runpy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from large_kernels import KINDS

import hetero as ht
from hetero.cli.console import print_table
from hetero_apps.threephoton import Parameters
from hetero_apps.threephoton.event import integrand, setup_for
from hetero_apps.threephoton.streams import Philox

SIZES = (1, 2, 5, 10)
"""In copies of the γγγ generator."""


@ht.kernel
def generators(index, streams, setup):
    """The generator, inlined once for each stream; they share no work, as the indices differ."""
    total = 0.0
    for copy, stream in enumerate(streams):
        total += integrand(index + (copy << 40), stream, setup).weight
    return total


@ht.kernel
def too_long(index):
    return sum([index * k for k in range(10**9)])


def endless(x):
    return endless(x + 1)


@ht.kernel
def recursive(index):
    return endless(index)


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    """Includes the compilers that run as child processes."""
    start = sum(os.times()[:4])
    work(*arguments)
    return sum(os.times()[:4]) - start


def growth(spec: str) -> list[tuple[str, ...]]:
    device, setup = ht.device(spec), setup_for(Parameters())
    streams = [tuple(Philox(seed) for seed in range(size)) for size in SIZES]
    seconds = [cpu_seconds(device.reduce, generators, 1, each, setup) for each in streams]
    return [
        (device.spec, f"{size}", f"{cost:.2f}", f"{cost / size / seconds[0]:.2f}")
        for size, cost in zip(SIZES, seconds, strict=True)
    ]


def first_launch(spec: str) -> float:
    """Of ten generators in one kernel, on a device that is open."""
    device, setup, start = ht.device(spec), setup_for(Parameters()), time.perf_counter()
    device.reduce(generators, 1, tuple(Philox(seed) for seed in range(SIZES[-1])), setup)
    return time.perf_counter() - start


def warm_start(spec: str) -> tuple[str, ...]:
    """Two new processes, of which the first finds the cache empty."""
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(HETERO_CACHE_DIR=empty, XDG_CACHE_HOME=empty, CUDA_CACHE_DISABLE="1")
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as processes:
            cold, warm = (processes.apply(first_launch, [spec]) for _ in range(2))
    return spec, f"{cold:.2f}", f"{warm:.3f}", f"{warm / cold:.3f}"


def growth_of_kind(spec: str, name: str, folder: Path) -> list[tuple[str, ...]]:
    device, (source, sizes), rows = ht.device(spec), KINDS[name], []
    for size in sizes:
        path = folder / f"{source.__name__}_{size}.py"
        path.write_text(source(size), encoding="utf-8")
        rows.append((size, cpu_seconds(runpy.run_path(str(path))["run"], device)))
    unit = rows[0][1] / rows[0][0]
    return [
        (device.spec, name, f"{size}", f"{cost:.2f}", f"{cost / size / unit:.2f}")
        for size, cost in rows
    ]


def refusal(spec: str, kernel: ht.Kernel) -> tuple[str, str]:
    start = time.process_time()
    try:
        ht.device(spec).reduce(kernel, 1)
    except ht.KernelError:
        return kernel.function.__name__, f"{time.process_time() - start:.2f}"
    raise SystemExit(f"{kernel} was not refused.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("specs", nargs="*", default=["numba", "opencl"], metavar="SPEC")
    parser.add_argument("--kind", choices=KINDS, help="only this kind of large kernel")
    parser.add_argument("--warm", action="store_true", help="only a warm start, over a cold one")
    options = parser.parse_args()
    if options.warm:
        print_table(("device", "cold seconds", "warm", "ratio"), map(warm_start, options.specs))
        return
    specs, kinds = options.specs, [options.kind] if options.kind else KINDS
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(HETERO_CACHE_DIR=empty, XDG_CACHE_HOME=empty, CUDA_CACHE_DISABLE="1")
        for spec in specs:  # a compiler's own start is no part of any kernel's time
            ht.device(spec).reduce(lambda i: i, 1)
        rows = [
            row for x in specs for kind in kinds for row in growth_of_kind(x, kind, Path(empty))
        ]
        print_table(("device", "kind", "size", "CPU seconds", "per unit, over the first"), rows)
        if options.kind:
            return
        print()
        rows = [row for spec in specs for row in growth(spec)]
        print_table(("device", "generators", "CPU seconds", "per copy, over the first"), rows)
        print()
        refusals = [refusal(specs[0], kernel) for kernel in (too_long, recursive)]
        print_table(("refused", "CPU seconds"), refusals)


if __name__ == "__main__":
    main()
