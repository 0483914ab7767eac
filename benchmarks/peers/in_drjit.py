"""Dr.Jit's LLVM backend, which traces array code into one vectorised kernel."""

import math
from functools import partial
from typing import Any

import drjit as dr
import numpy as np
from bandwidth import FACTOR
from drjit.llvm import Bool, Float32, Float64, Int32, UInt32
from harness import Contender

from hetero_apps.gallery import julia
from hetero_apps.gallery.blackscholes import market
from hetero_apps.himeno.stencil import OMEGA
from peers import drjit_events, problems, traced
from peers.task import THREADS, Task, totals

if not dr.has_backend(dr.JitBackend.LLVM):
    raise ImportError("it found no LLVM; install libllvm15, or set DRJIT_LIBLLVM_PATH")
dr.set_thread_count(THREADS)

threephoton = partial(drjit_events.threephoton, dr.llvm, 4096 * THREADS)


def evaluated(arrays: Any) -> Any:
    dr.eval(arrays)
    return arrays


def triad(task: Task) -> Contender:
    b, c = map(Float64, problems.triad_inputs(task.size))
    return task.timed(lambda: evaluated(dr.fma(FACTOR, c, b)), totals, dr.sync_thread)


def summation(task: Task) -> Contender:
    x = Float64(problems.vector(task.size))
    return task.timed(lambda: dr.sum(x)[0], totals)


def himeno(task: Task) -> Contender:
    """Arrays are flat, so the kernel spans the boundary too, and gathers its neighbours."""
    pressure, coefficients = problems.himeno_inputs(task.size)
    _, rows, columns = pressure.shape
    inside = np.zeros(pressure.shape, bool)
    inside[problems.INTERIOR] = True
    old, interior = Float32(pressure.ravel()), Bool(inside.ravel())
    fields = [Float32(field.ravel()) for field in coefficients]

    def iterate() -> tuple[float, Float32]:
        point = dr.arange(UInt32, math.prod(pressure.shape))

        def shifted(i: int, j: int, k: int) -> Float32:
            offset = ((i * rows + j) * columns + k) % 2**32
            return dr.gather(Float32, old, point + offset, interior) if offset else old

        residual = dr.select(interior, problems.himeno_residual(shifted, fields), 0)
        new, squares = dr.fma(OMEGA, residual, old), residual * residual
        dr.eval(new, squares)
        return dr.sum(squares)[0], new

    return task.timed(iterate, lambda results: totals(*results))


def options(task: Task) -> Contender:
    inputs = [Float32(row) for row in market(task.size)]
    return task.timed(
        lambda: evaluated(traced.option_prices(dr, dr.erf, *inputs)),
        lambda prices: totals(*prices),
        dr.sync_thread,
    )


def escape_counts(size: int) -> Int32:
    pixel, step = dr.arange(UInt32, size * size), 2 * julia.REACH / size
    start = [dr.fma(Float32(along), step, -julia.REACH) for along in (pixel % size, pixel // size)]
    real, imag = map(float, julia.C)
    *_, counts = dr.while_loop(
        (*start, Int32(0)),
        lambda x, y, count: (count < julia.LIMIT) & (dr.fma(x, x, y * y) <= 4),
        lambda x, y, count: (dr.fma(x, x, real - y * y), dr.fma(x + x, y, imag), count + 1),
    )
    return counts


def fractal(task: Task) -> Contender:
    return task.timed(lambda: evaluated(escape_counts(task.size)), totals, dr.sync_thread)


JOBS = {
    "threephoton": threephoton,
    "triad": triad,
    "sum": summation,
    "himeno": himeno,
    "blackscholes": options,
    "julia": fractal,
    "launch": triad,
    "compile": threephoton,
}
