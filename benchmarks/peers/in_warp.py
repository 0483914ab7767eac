"""Warp on the CPU. A launch there is serial, so Python threads each launch a part."""

import math
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import warp as wp
from bandwidth import FACTOR
from harness import Contender
from warp import float64, uint32, uint64, vec2d, vec3d, vec4d

from hetero_apps.gallery import julia
from hetero_apps.gallery.blackscholes import RATE, VOLATILITY, market
from hetero_apps.himeno.stencil import OMEGA
from peers import physics, problems
from peers.physics import CHUNK
from peers.task import THREADS, Task, totals

wp.config.kernel_cache_dir = tempfile.mkdtemp()
wp.config.log_level = wp.LOG_WARNING
wp.set_device("cpu")
# A module of its own for each kernel, so that each is compiled alone.
OPTIONS = {"enable_backward": False, "fast_math": True, "optimization_level": 3}
kernel = wp.kernel(module="unique", module_options=OPTIONS)
pool = ThreadPoolExecutor(THREADS)

# A bare number would be a float32 or an int32.
HALF, ONE, TWO, TAU, WORD_TO_UNIT = map(float64, (0.5, 1, 2, math.tau, physics.WORD_TO_UNIT))
ENERGY, MIN_ENERGY, BEAM = map(float64, (physics.ENERGY, physics.MIN_ENERGY, physics.BEAM))
BEAM_CUT, PAIR_CUT = float64(physics.BEAM_CUT), float64(physics.PAIR_CUT)
PLANE_CUT2, WORD_BITS = float64(physics.PLANE_CUT2), uint64(32)
MULTIPLIER0, MULTIPLIER1 = map(uint64, physics.MULTIPLIERS)
KEY_STEP0, KEY_STEP1 = map(uint32, physics.KEY_STEPS)

Terms, Share, Sums = (wp.types.vector(length, float64) for length in (5, 8, physics.SUMS))
FACTORS = Terms(*physics.FACTORS)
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


@wp.struct
class Spinor:
    root: float64
    f: vec2d
    electron: vec2d
    positron: vec2d


@wp.func
def times(z: vec2d, w: vec2d):
    return vec2d(z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0])


@wp.func
def conj(z: vec2d):
    return vec2d(z[0], -z[1])


@wp.func
def squared(z: vec2d):
    return times(z, z)


@wp.func
def spatial(p: vec4d):
    """A momentum has its energy last."""
    return vec3d(p[0], p[1], p[2])


@wp.func
def uniforms(event: uint64, draw: int, seed: uint64):
    a, b, c, d = uint32(event), uint32(event >> WORD_BITS), uint32(draw), uint32(0)
    key0, key1 = uint32(seed), uint32(seed >> WORD_BITS)
    for _ in range(10):
        first, second = uint64(a) * MULTIPLIER0, uint64(c) * MULTIPLIER1
        a, b = uint32(second >> WORD_BITS) ^ b ^ key0, uint32(second)
        c, d = uint32(first >> WORD_BITS) ^ d ^ key1, uint32(first)
        key0, key1 = key0 + KEY_STEP0, key1 + KEY_STEP1
    return (vec4d(float64(a), float64(b), float64(c), float64(d)) + vec4d(HALF)) * WORD_TO_UNIT


@wp.func
def isotropic(event: uint64, draw: int, seed: uint64):
    u = uniforms(event, draw, seed)
    polar, angle, energy = TWO * u[0] - ONE, TAU * u[1], -wp.log(u[2] * u[3])
    across = energy * wp.sqrt(ONE - polar * polar)
    return vec4d(across * wp.sin(angle), across * wp.cos(angle), energy * polar, energy)


@wp.func
def boosted(q: vec4d, total: vec4d):
    mass2 = total[3] * total[3] - wp.length_sq(spatial(total))
    mass, overlap = wp.sqrt(mass2), wp.dot(spatial(q), spatial(total))
    p = mass * spatial(q) + (overlap * (ONE / (mass + total[3])) - q[3]) * spatial(total)
    return ENERGY / mass2 * vec4d(p[0], p[1], p[2], total[3] * q[3] - overlap)


@wp.func
def seen(p: vec4d, other: vec4d):
    apart = wp.dot(spatial(p), spatial(other)) <= PAIR_CUT * p[3] * other[3]
    return apart and p[3] >= MIN_ENERGY and wp.abs(p[0]) <= BEAM_CUT * p[3]


@wp.func
def passes_cuts(p: vec4d, q: vec4d, r: vec4d):
    normal = wp.cross(spatial(p), spatial(q))
    tilted = normal[0] * normal[0] >= PLANE_CUT2 * wp.length_sq(normal)
    return seen(p, q) and seen(q, r) and seen(r, p) and tilted


@wp.func
def spinor(p: vec4d):
    root = wp.sqrt(p[3] + p[2])
    f = vec2d(p[0], p[1]) * (ONE / root)
    return Spinor(root, f, BEAM * vec2d(-root - f[0], -f[1]), BEAM * vec2d(root - f[0], -f[1]))


@wp.func
def share(k: Spinor, a: Spinor, b: Spinor):
    pair = a.f * b.root - b.f * a.root
    poles = times(times(a.electron, a.positron), times(b.electron, b.positron))
    over = poles * (ONE / wp.length_sq(poles))
    qed0, qed1 = times(squared(k.electron), conj(over)), times(conj(squared(k.positron)), over)
    plus0, plus1 = squared(times(conj(pair), k.electron)), squared(times(conj(k.positron), pair))
    qed, plus = wp.length_sq(qed0) + wp.length_sq(qed1), wp.length_sq(plus0) + wp.length_sq(plus1)
    mixed = times(qed0, conj(plus0)) + times(qed1, conj(plus1))
    positive, negative = squared(times(pair, k.positron)), squared(times(pair, k.electron))
    return Share(qed, plus, mixed[0], mixed[1], positive[0], positive[1], negative[0], negative[1])


@wp.func
def helicity_sums(p: vec4d, q: vec4d, r: vec4d):
    s, t, u = spinor(p), spinor(q), spinor(r)
    total = share(s, t, u) + share(t, u, s) + share(u, s, t)
    minus = wp.length_sq(vec4d(total[4], total[5], total[6], total[7]))
    return Terms(total[0], total[1], minus, -TWO * total[2], -TWO * total[3])


@kernel
def generate(first_chunk: int, events: wp.int64, seed: uint64, out: wp.array(dtype=Sums)):
    chunk, sums = first_chunk + wp.tid(), Sums()
    first = wp.int64(chunk) * wp.int64(CHUNK)
    for offset in range(int(wp.min(wp.int64(CHUNK), events - first))):
        event = uint64(first) + uint64(offset)
        a, b, c = isotropic(event, 0, seed), isotropic(event, 1, seed), isotropic(event, 2, seed)
        total = a + b + c
        p, q, r = boosted(a, total), boosted(b, total), boosted(c, total)
        if passes_cuts(p, q, r):
            terms = helicity_sums(p, q, r)
            weight = wp.dot(terms, FACTORS)
            for k in range(5):
                sums[1 + k] += terms[k]
                sums[6 + k] += terms[k] * terms[k]
            sums[0] += ONE
            sums[11] += weight
            sums[12] += weight * weight
    out[chunk] = sums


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
