"""Taichi on the CPU. Threads share an outer loop over chunks, and LLVM has the inner ones."""

import contextlib
import io
import math
import os

import numpy as np
from bandwidth import FACTOR
from harness import Contender

from hetero_apps.gallery import julia
from hetero_apps.gallery.blackscholes import RATE, VOLATILITY, market
from hetero_apps.himeno.stencil import OMEGA
from peers import physics, problems
from peers.physics import BEAM, CHUNK, SUMS
from peers.task import THREADS, Task, totals

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # or Taichi contacts its makers' server
os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "0"
import taichi as ti
from taichi.lang.util import to_taichi_type

with contextlib.redirect_stdout(io.StringIO()):
    ti.init(
        arch=ti.cpu,
        default_fp=ti.f64,
        fast_math=True,
        offline_cache=False,
        cpu_max_num_threads=THREADS,
        make_cpu_multithreading_loop=False,  # or a loop of under 512 chunks runs on one core
    )

Complex = ti.types.vector(2, ti.f64)
Spinor = ti.types.struct(root=ti.f64, f=Complex, electron=Complex, positron=Complex)
times, conj = ti.math.cmul, ti.math.cconj


@ti.func
def uniforms(event, draw, seed):
    a, b, c, d = ti.u32(event), ti.u32(event >> 32), ti.u32(draw), ti.u32(0)
    key0, key1 = ti.u32(seed), ti.u32(seed >> 32)
    for _ in ti.static(range(10)):
        first = ti.u64(a) * ti.u64(physics.MULTIPLIERS[0])
        second = ti.u64(c) * ti.u64(physics.MULTIPLIERS[1])
        a, b = ti.u32(second >> 32) ^ b ^ key0, ti.u32(second)
        c, d = ti.u32(first >> 32) ^ d ^ key1, ti.u32(first)
        key0, key1 = key0 + ti.u32(physics.KEY_STEPS[0]), key1 + ti.u32(physics.KEY_STEPS[1])
    return (ti.cast(ti.Vector([a, b, c, d]), ti.f64) + 0.5) * physics.WORD_TO_UNIT


@ti.func
def isotropic(u):
    """A momentum has its energy last, as `w`."""
    polar, angle, energy = 2 * u[0] - 1, math.tau * u[1], -ti.log(u[2] * u[3])
    across = energy * ti.sqrt(1 - polar * polar)
    return ti.Vector([across * ti.sin(angle), across * ti.cos(angle), energy * polar, energy])


@ti.func
def boosted(q, total):
    mass2 = total.w * total.w - total.xyz.norm_sqr()
    mass, overlap = ti.sqrt(mass2), q.xyz.dot(total.xyz)
    p = mass * q.xyz + (overlap * (1 / (mass + total.w)) - q.w) * total.xyz
    return physics.ENERGY / mass2 * ti.Vector([p.x, p.y, p.z, total.w * q.w - overlap])


@ti.func
def seen(p, other):
    apart = p.xyz.dot(other.xyz) <= physics.PAIR_CUT * p.w * other.w
    return apart & (p.w >= physics.MIN_ENERGY) & (abs(p.x) <= physics.BEAM_CUT * p.w)


@ti.func
def passes_cuts(p, q, r):
    normal = p.xyz.cross(q.xyz)
    tilted = normal.x * normal.x >= physics.PLANE_CUT2 * normal.norm_sqr()
    return tilted & seen(p, q) & seen(q, r) & seen(r, p)


@ti.func
def spinor(p):
    root = ti.sqrt(p.w + p.z)
    f = p.xy * (1 / root)
    return Spinor(root, f, BEAM * Complex(-root - f.x, -f.y), BEAM * Complex(root - f.x, -f.y))


@ti.func
def squared(z):
    return times(z, z)


@ti.func
def share(k, a, b):
    pair = a.f * b.root - b.f * a.root
    poles = times(times(a.electron, a.positron), times(b.electron, b.positron))
    over = poles * (1 / poles.norm_sqr())
    qed0, qed1 = times(squared(k.electron), conj(over)), times(conj(squared(k.positron)), over)
    plus0, plus1 = squared(times(conj(pair), k.electron)), squared(times(conj(k.positron), pair))
    qed, plus = qed0.norm_sqr() + qed1.norm_sqr(), plus0.norm_sqr() + plus1.norm_sqr()
    mixed = times(qed0, conj(plus0)) + times(qed1, conj(plus1))
    positive, negative = squared(times(pair, k.positron)), squared(times(pair, k.electron))
    return ti.Vector([qed, plus, mixed.x, mixed.y, positive.x, positive.y, negative.x, negative.y])


@ti.func
def helicity_sums(p, q, r):
    s, t, u = spinor(p), spinor(q), spinor(r)
    total = share(s, t, u) + share(t, u, s) + share(u, s, t)
    return ti.Vector([total[0], total[1], total[4:8].norm_sqr(), -2 * total[2], -2 * total[3]])


@ti.kernel
def generate(events: ti.i64, seed: ti.u64, out: ti.types.ndarray(ti.f64, 2)):
    ti.loop_config(block_dim=1)
    for chunk in range(out.shape[0]):
        sums, first = ti.Vector.zero(ti.f64, SUMS), ti.i64(chunk) * CHUNK
        for offset in range(ti.i32(ti.min(CHUNK, events - first))):
            event = ti.u64(first + offset)
            a, b, c = [isotropic(uniforms(event, draw, seed)) for draw in ti.static(range(3))]
            p, q, r = [boosted(photon, a + b + c) for photon in ti.static([a, b, c])]
            if passes_cuts(p, q, r):
                terms = helicity_sums(p, q, r)
                weight = terms.dot(ti.Vector(physics.FACTORS))
                for k in ti.static(range(5)):
                    sums[1 + k] += terms[k]
                    sums[6 + k] += terms[k] * terms[k]
                sums[0] += 1
                sums[11] += weight
                sums[12] += weight * weight
        for k in ti.static(range(SUMS)):
            out[chunk, k] = sums[k]


def threephoton(task: Task) -> Contender:
    out = np.empty((-(-task.size // CHUNK), SUMS))
    return task.timed(
        lambda: generate(task.size, physics.SEED, out),
        lambda _: physics.outcome(out.sum(axis=0), task.size),
    )


def field_of(values: np.ndarray) -> ti.Field:
    """A field's shape is a constant to the compiler, which an ndarray's is not."""
    field = ti.field(to_taichi_type(values.dtype), values.shape)
    field.from_numpy(values)
    return field


def in_rows(values: np.ndarray) -> ti.Field:
    return field_of(values.reshape(-1, min(CHUNK, len(values))))


@ti.kernel
def triad_kernel(a: ti.template(), b: ti.template(), c: ti.template(), factor: float):
    ti.loop_config(block_dim=8)
    for row in range(a.shape[0]):
        for i in range(a.shape[1]):
            a[row, i] = b[row, i] + factor * c[row, i]


def triad(task: Task) -> Contender:
    a, b, c = map(in_rows, (np.zeros(task.size), *problems.triad_inputs(task.size)))
    return task.timed(lambda: triad_kernel(a, b, c, FACTOR), lambda _: totals(a.to_numpy()))


@ti.kernel
def sum_kernel(x: ti.template()) -> float:
    total = 0.0
    ti.loop_config(block_dim=8)
    for row in range(x.shape[0]):
        part = 0.0
        for i in range(x.shape[1]):
            part += x[row, i]
        total += part
    return total


def summation(task: Task) -> Contender:
    x = in_rows(problems.vector(task.size))
    return task.timed(lambda: sum_kernel(x), totals)


@ti.kernel
def relax(fields: ti.template(), p: ti.template(), new: ti.template()) -> float:
    gosa = 0.0
    ti.loop_config(block_dim=1)
    for i in range(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            squares = ti.f32(0.0)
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
                new[i, j, k] = p[i, j, k] + ti.f32(OMEGA) * residual
                squares += residual * residual
            gosa += squares
    return gosa


def himeno(task: Task) -> Contender:
    pressure, coefficients = problems.himeno_inputs(task.size)
    old, new, fields = (
        field_of(pressure),
        field_of(pressure),
        ti.Vector.field(12, ti.f32, pressure.shape),
    )
    fields.from_numpy(np.stack(coefficients, axis=-1))  # three times as fast as twelve fields
    return task.timed(lambda: relax(fields, old, new), lambda gosa: totals(gosa, new.to_numpy()))


@ti.func
def normal_cdf(x):
    """Taichi has no erf. This is Abramowitz and Stegun's 26.2.17, which is good to 10⁻⁷."""
    t, series = ti.f32(1.0) / (1 + ti.f32(0.2316419) * abs(x)), ti.f32(0.0)
    for term in ti.static((1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)):
        series = (series + ti.cast(term, ti.f32)) * t
    tail = ti.cast(math.tau**-0.5, ti.f32) * ti.exp(ti.f32(-0.5) * x * x) * series
    return ti.select(x > 0, 1 - tail, tail)


@ti.kernel
def price(inputs: ti.template(), prices: ti.template(), rate: ti.f32, volatility: ti.f32):
    ti.loop_config(block_dim=CHUNK)
    for i in range(inputs.shape[0]):
        spot, strike, years = inputs[i, 0], inputs[i, 1], inputs[i, 2]
        spread, discounted = volatility * ti.sqrt(years), strike * ti.exp(-rate * years)
        d1 = (ti.log(spot / strike) + (rate + ti.f32(0.5) * volatility**2) * years) / spread
        call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
        prices[i, 0], prices[i, 1] = call, call + discounted - spot


def options(task: Task) -> Contender:
    inputs, prices = field_of(market(task.size).T), ti.field(ti.f32, (task.size, 2))
    return task.timed(
        lambda: price(inputs, prices, RATE, VOLATILITY), lambda _: totals(*prices.to_numpy().T)
    )


@ti.kernel
def escape(counts: ti.template(), reach: ti.f32, real: ti.f32, imag: ti.f32):
    step = 2 * reach / ti.cast(counts.shape[0], ti.f32)
    ti.loop_config(block_dim=4)
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            z, count = ti.Vector([column, row]) * step - reach, 0
            while count < julia.LIMIT and z.norm_sqr() <= 4:
                z = ti.Vector([z.x * z.x - z.y * z.y + real, 2 * z.x * z.y + imag])
                count += 1
            counts[row, column] = count


def fractal(task: Task) -> Contender:
    counts = ti.field(ti.i32, (task.size, task.size))
    return task.timed(
        lambda: escape(counts, julia.REACH, *julia.C), lambda _: totals(counts.to_numpy())
    )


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
