"""hetero, with the applications' own kernels, but for the γγγ generator's algebra."""

from functools import cache, partial

import bandwidth
import same_algebra
from harness import Contender

import hetero as ht
from hetero_apps.gallery import blackscholes, julia
from hetero_apps.himeno.stencil import Coefficients, relax
from peers import problems
from peers.task import SPECS, Task, totals


@cache
def device_for(kind: str, fast: bool) -> ht.Device:
    return ht.device(SPECS[kind], fast=fast)


def threephoton(task: Task) -> Contender:
    run = partial(same_algebra.generate, device_for(task.kind, task.fast), task.size)
    return task.timed(run, tuple)


def triad(task: Task) -> Contender:
    device = device_for(task.kind, task.fast)
    a, (b, c) = device.zeros(task.size), map(device.array, problems.triad_inputs(task.size))
    return task.timed(
        lambda: device.launch(bandwidth.triad, task.size, a, b, c, bandwidth.FACTOR),
        lambda _: totals(a),
        device.wait,
    )


def summation(task: Task) -> Contender:
    device = device_for(task.kind, task.fast)
    x = device.array(problems.vector(task.size))
    return task.timed(lambda: device.reduce(bandwidth.element, task.size, x), totals)


def himeno(task: Task) -> Contender:
    device = device_for(task.kind, task.fast)
    pressure, host_fields = problems.himeno_inputs(task.size)
    old, new = device.array(pressure), device.array(pressure)
    fields = tuple(device.array(problems.padded(field)) for field in host_fields)
    coefficients = Coefficients(fields[:4], fields[4:7], fields[7:10], *fields[10:])
    interior = tuple(range(1, length - 1) for length in old.shape)
    return task.timed(
        lambda: device.reduce(relax, interior, coefficients, old, new),
        lambda gosa: totals(gosa, new),
    )


def options(task: Task) -> Contender:
    device = device_for(task.kind, task.fast)
    problem = blackscholes.problem(device, task.size)
    return task.timed(problem.solve, lambda _: totals(*problem.result()), device.wait)


def fractal(task: Task) -> Contender:
    device = device_for(task.kind, task.fast)
    problem = julia.problem(device, task.size)
    return task.timed(problem.solve, lambda _: totals(problem.result()), device.wait)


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
