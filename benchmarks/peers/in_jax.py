"""JAX on the CPU. It has no Julia set, as a loop for each pixel does not suit it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from bandwidth import FACTOR
from harness import Contender
from jax import Array, lax
from jax.sharding import Mesh, PartitionSpec

from hetero_apps.gallery.blackscholes import market
from hetero_apps.himeno.stencil import OMEGA
from peers import physics, problems, traced
from peers.task import THREADS, Task, totals

# Without the second flag, XLA drops the barriers and computes shared values again and again.
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_prefer_vector_width=512 --xla_disable_hlo_passes=cse_barrier_expander"
)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", THREADS)
CORES = Mesh(jax.devices(), "core")


@dataclass(frozen=True)
class Complex:
    """Two real arrays, which XLA vectorises better than one of complex numbers."""

    real: Array
    imag: Array

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Complex") -> "Complex":
        real = self.real * other.real - self.imag * other.imag
        return Complex(real, self.real * other.imag + self.imag * other.real)


LIBRARY = traced.Library(
    jnp.sqrt,
    jnp.log,
    lambda angle: (jnp.sin(angle), jnp.cos(angle)),
    lambda a, b: a[0] * b[0] + a[1] * b[1] + a[2] * b[2],
    Complex,
    lambda on, x: jnp.where(on, x, 0.0),
    lax.optimization_barrier,
)
BATCH = 4096
"""Events at a time, so that intermediate arrays stay in the cache."""


def uniforms(event: Array, draw: int, seed: Array) -> list[Array]:
    u32, u64 = jnp.uint32, jnp.uint64
    words, key = [u32(event), u32(event >> 32), u32(draw), u32(0)], [u32(seed), u32(seed >> 32)]
    for _ in range(10):
        first, second = (u64(words[2 * k]) * u64(physics.MULTIPLIERS[k]) for k in range(2))
        high = u32(second >> 32) ^ words[1] ^ key[0], u32(first >> 32) ^ words[3] ^ key[1]
        words = [high[0], u32(second), high[1], u32(first)]
        key = [half + u32(step) for half, step in zip(key, physics.KEY_STEPS, strict=True)]
    return [(word.astype(float) + 0.5) * physics.WORD_TO_UNIT for word in words]


@jax.jit
@partial(
    jax.shard_map,
    mesh=CORES,
    in_specs=PartitionSpec(),
    out_specs=PartitionSpec("core"),
    check_vma=False,
)
def generate(events: Array, seed: Array) -> Array:
    def step(number: Array, sums: list[Array]) -> list[Array]:
        first = (number * THREADS + lax.axis_index("core")) * BATCH
        event = first + jnp.arange(BATCH)
        draws = [uniforms(jnp.uint64(event), draw, seed) for draw in range(3)]
        shares = traced.event_sums(LIBRARY, draws, event < events)
        return [a + b for a, b in zip(sums, shares, strict=True)]

    steps = -(-events // (BATCH * THREADS))
    sums = lax.fori_loop(0, steps, step, [jnp.zeros(BATCH)] * physics.SUMS)
    return jnp.stack(sums).sum(axis=1)[None]


def threephoton(task: Task) -> Contender:
    return task.timed(
        lambda: np.asarray(generate(np.int64(task.size), np.uint64(physics.SEED))).sum(axis=0),
        lambda sums: physics.outcome(sums, task.size),
    )


def overwriting(task: Task, function: Callable[..., Any], out: Any, *inputs: Any) -> Contender:
    """Time `out = function(*inputs)` in place, as fresh pages would cost more than the work."""
    kernel = jax.jit(lambda _, *arrays: function(*arrays), donate_argnums=0, keep_unused=True)

    def call() -> None:
        nonlocal out
        out = kernel(out, *inputs)

    return task.timed(
        call, lambda _: totals(*jax.tree.leaves(out)), lambda: jax.block_until_ready(out)
    )


def triad(task: Task) -> Contender:
    b, c = map(jnp.asarray, problems.triad_inputs(task.size))
    return overwriting(task, lambda b, c: b + FACTOR * c, jnp.zeros_like(b), b, c)


def summation(task: Task) -> Contender:
    x = jnp.asarray(problems.vector(task.size))
    return task.timed(lambda: x.sum().item(), totals)


def relax(old: Array, coefficients: list[Array]) -> tuple[Array, Array]:
    residual = problems.interior_residual(old, coefficients)
    return jnp.sum(residual * residual), old + OMEGA * jnp.pad(residual, 1)


def himeno(task: Task) -> Contender:
    old, coefficients = jax.device_put(problems.himeno_inputs(task.size))
    return overwriting(task, relax, (jnp.float32(0), jnp.zeros_like(old)), old, coefficients)


def options(task: Task) -> Contender:
    inputs = [jnp.asarray(row) for row in market(task.size)]
    out = jnp.zeros_like(inputs[0]), jnp.zeros_like(inputs[0])
    return overwriting(task, partial(traced.option_prices, jnp, lax.erf), out, *inputs)


JOBS = {
    "threephoton": threephoton,
    "triad": triad,
    "sum": summation,
    "himeno": himeno,
    "blackscholes": options,
    "launch": triad,
    "compile": threephoton,
}
