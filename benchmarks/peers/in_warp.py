"""Warp on the CPU. A launch there is serial, so Python threads each launch a part."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import warp as wp
from bandwidth import FACTOR
from harness import Contender
from warp import float64

from hetero_apps.gallery import julia
from hetero_apps.gallery.blackscholes import RATE, VOLATILITY, market
from hetero_apps.himeno.stencil import OMEGA
from peers import physics, problems
from peers.physics import CHUNK
from peers.task import THREADS, Task, totals
from peers.warp_events import Sums, generate, kernel

wp.set_device("cpu")
pool = ThreadPoolExecutor(THREADS)

Doubles, Floats = wp.array(dtype=float64), wp.array(dtype=float)


def on_all_cores(
    work: wp.Kernel, count: int, *arguments: object, parts_each: int = 1
) -> Callable[[], object]:
    """A launch over `count` indices, of a kernel that takes its part's first one first."""
    edges = np.linspace(0, count, min(count, parts_each * THREADS) + 1).astype(int).tolist()
    parts = [(high - low, [low, *arguments]) for low, high in pairwise(edges)]

    def launch() -> None:
        work.module.load("cpu", block_dim=1)  # or every thread would compile it
        list(pool.map(lambda part: wp.launch(work, *part), parts))

    return launch if len(parts) > 1 else lambda: wp.launch(work, *parts[0])


def threephoton(task: Task) -> Contender:
    out = wp.empty(-(-task.size // CHUNK), Sums)
    return task.timed(
        on_all_cores(generate, len(out), task.size, physics.SEED, out),
        lambda _: physics.outcome(out.numpy().sum(axis=0), task.size),
    )


# Warp leaves a loop over numbers scalar, so these two kernels take short vectors.
Pack = wp.types.vector(8, float64)
Packs = wp.array(dtype=Pack)


def in_packs(values: np.ndarray) -> wp.array:
    return wp.array(values.reshape(-1, len(Pack())), Pack)


@kernel
def triad_kernel(first: int, a: Packs, b: Packs, c: Packs):
    i = first + wp.tid()
    a[i] = b[i] + float64(FACTOR) * c[i]


def triad(task: Task) -> Contender:
    a, b, c = map(in_packs, (np.zeros(task.size), *problems.triad_inputs(task.size)))
    return task.timed(on_all_cores(triad_kernel, len(a), a, b, c), lambda _: totals(a.numpy()))


@kernel
def small_triad_kernel(a: Doubles, b: Doubles, c: Doubles):
    i = wp.tid()
    a[i] = b[i] + float64(FACTOR) * c[i]


def small_triad(task: Task) -> Contender:
    arrays = [wp.array(x) for x in (np.zeros(task.size), *problems.triad_inputs(task.size))]
    return task.timed(
        lambda: wp.launch(small_triad_kernel, task.size, arrays),
        lambda _: totals(arrays[0].numpy()),
    )


@kernel
def sum_kernel(first: int, x: Packs, parts: Packs):
    chunk, part = first + wp.tid(), Pack()
    for i in range(chunk * CHUNK, wp.min((chunk + 1) * CHUNK, x.shape[0])):
        part += x[i]
    parts[chunk] = part


def summation(task: Task) -> Contender:
    x = in_packs(problems.vector(task.size))
    parts = wp.empty(-(-len(x) // CHUNK), Pack)
    launch = on_all_cores(sum_kernel, len(parts), x, parts)
    return task.timed(launch, lambda _: totals(parts.numpy()))


Field, Twelve = wp.array3d(dtype=float), wp.types.vector(12, float)


@kernel
def relax(first: int, fields: wp.array3d(dtype=Twelve), p: Field, fresh: Field, gosa: Doubles):
    i, plane = first + wp.tid() + 1, float64(0)
    for j in range(1, p.shape[1] - 1):
        squares = float(0)
        for k in range(1, p.shape[2] - 1):
            c = fields[i, j, k]
            ij = p[i + 1, j + 1, k] - p[i + 1, j - 1, k] - p[i - 1, j + 1, k]
            jk = p[i, j + 1, k + 1] - p[i, j - 1, k + 1] - p[i, j + 1, k - 1]
            ik = p[i + 1, j, k + 1] - p[i - 1, j, k + 1] - p[i + 1, j, k - 1]
            total = (
                c[0] * p[i + 1, j, k]
                + c[1] * p[i, j + 1, k]
                + c[2] * p[i, j, k + 1]
                + c[4] * (ij + p[i - 1, j - 1, k])
                + c[5] * (jk + p[i, j - 1, k - 1])
                + c[6] * (ik + p[i - 1, j, k - 1])
                + c[7] * p[i - 1, j, k]
                + c[8] * p[i, j - 1, k]
                + c[9] * p[i, j, k - 1]
                + c[11]
            )
            residual = (total * c[3] - p[i, j, k]) * c[10]
            fresh[i, j, k] = p[i, j, k] + OMEGA * residual
            squares += residual * residual
        plane += float64(squares)
    gosa[i] = plane


def himeno(task: Task) -> Contender:
    pressure, coefficients = problems.himeno_inputs(task.size)
    old, fresh = wp.array(pressure, float), wp.array(pressure, float)
    fields = wp.array(np.stack(coefficients, axis=-1), Twelve)
    gosa = wp.zeros(task.size, float64)
    launch = on_all_cores(relax, task.size - 2, fields, old, fresh, gosa)
    return task.timed(launch, lambda _: totals(gosa.numpy(), fresh.numpy()))


@wp.func
def normal_cdf(x: float):
    return 0.5 + 0.5 * wp.erf(x * wp.sqrt(0.5))


@kernel
def price(first: int, spot: Floats, strike: Floats, years: Floats, call: Floats, put: Floats):
    i = first + wp.tid()
    spread, discounted = VOLATILITY * wp.sqrt(years[i]), strike[i] * wp.exp(-RATE * years[i])
    d1 = (wp.log(spot[i] / strike[i]) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years[i]) / spread
    value = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    call[i] = value
    put[i] = value + discounted - spot[i]


def options(task: Task) -> Contender:
    call, put = wp.zeros(task.size, float), wp.zeros(task.size, float)
    launch = on_all_cores(price, task.size, *map(wp.array, market(task.size)), call, put)
    return task.timed(launch, lambda _: totals(call.numpy(), put.numpy()))


@kernel
def escape(first: int, step: float, c: wp.vec2, counts: wp.array2d(dtype=int)):
    row = first + wp.tid()
    for column in range(counts.shape[1]):
        x, y = float(column) * step - julia.REACH, float(row) * step - julia.REACH
        count = int(0)  # noqa: RUF046, UP018 (a bare 0 would be a constant)
        while count < julia.LIMIT and x * x + y * y <= 4.0:
            x, y = x * x - y * y + c[0], 2.0 * x * y + c[1]
            count += 1
        counts[row, column] = count


def fractal(task: Task) -> Contender:
    counts, step = wp.zeros((task.size, task.size), int), 2 * julia.REACH / task.size
    launch = on_all_cores(escape, task.size, step, wp.vec2(*julia.C), counts, parts_each=8)
    return task.timed(launch, lambda _: totals(counts.numpy()))


JOBS = {
    "threephoton": threephoton,
    "triad": triad,
    "sum": summation,
    "himeno": himeno,
    "blackscholes": options,
    "julia": fractal,
    "launch": small_triad,
    "compile": threephoton,
}
