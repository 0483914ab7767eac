"""Plain numba: prange and fast math, with tuples so that nothing is allocated."""

import math
from collections import namedtuple

import numba
import numpy as np
from bandwidth import FACTOR
from harness import Contender
from numba import float32, prange, uint64

from hetero_apps.gallery import julia
from hetero_apps.gallery.blackscholes import RATE, VOLATILITY, market
from hetero_apps.himeno.stencil import OMEGA
from peers import physics, problems
from peers.physics import BEAM, CHUNK, SUMS
from peers.task import THREADS, Task, totals

numba.set_num_threads(THREADS)
inline = numba.njit(fastmath=True, error_model="numpy", forceinline=True)
parallel = numba.njit(fastmath=True, error_model="numpy", parallel=True)

# With a plain int, a uint64 would become a float.
LOW, HALF = np.uint64(2**32 - 1), np.uint64(32)
MULTIPLIERS, KEY_STEPS = (tuple(np.uint64(x)) for x in (physics.MULTIPLIERS, physics.KEY_STEPS))

Momentum = namedtuple("Momentum", "e x y z")
Spinor = namedtuple("Spinor", "root f electron positron")


@inline
def uniforms(event, draw, seed):
    a, b, c, d = event & LOW, event >> HALF, uint64(draw), uint64(0)
    key0, key1 = seed & LOW, seed >> HALF
    for _ in range(10):
        first, second = a * MULTIPLIERS[0], c * MULTIPLIERS[1]
        a, b = (second >> HALF) ^ b ^ key0, second & LOW
        c, d = (first >> HALF) ^ d ^ key1, first & LOW
        key0, key1 = (key0 + KEY_STEPS[0]) & LOW, (key1 + KEY_STEPS[1]) & LOW
    unit = physics.WORD_TO_UNIT
    return (a + 0.5) * unit, (b + 0.5) * unit, (c + 0.5) * unit, (d + 0.5) * unit


@inline
def isotropic(event, draw, seed):
    u = uniforms(event, draw, seed)
    polar, angle, energy = 2 * u[0] - 1, math.tau * u[1], -math.log(u[2] * u[3])
    across = energy * math.sqrt(1 - polar * polar)
    return Momentum(energy, across * math.sin(angle), across * math.cos(angle), energy * polar)


@inline
def dot(p, q):
    return p.x * q.x + p.y * q.y + p.z * q.z


@inline
def boosted(q, total):
    mass2 = total.e * total.e - dot(total, total)
    mass, scale, overlap = math.sqrt(mass2), physics.ENERGY / mass2, dot(q, total)
    shift = overlap * (1 / (mass + total.e)) - q.e
    return Momentum(
        scale * (total.e * q.e - overlap),
        scale * (mass * q.x + shift * total.x),
        scale * (mass * q.y + shift * total.y),
        scale * (mass * q.z + shift * total.z),
    )


@inline
def photons(event, seed):
    p, q, r = isotropic(event, 0, seed), isotropic(event, 1, seed), isotropic(event, 2, seed)
    total = Momentum(p.e + q.e + r.e, p.x + q.x + r.x, p.y + q.y + r.y, p.z + q.z + r.z)
    return boosted(p, total), boosted(q, total), boosted(r, total)


@inline
def seen(p, other):
    apart = dot(p, other) <= physics.PAIR_CUT * p.e * other.e
    return apart & (p.e >= physics.MIN_ENERGY) & (abs(p.x) <= physics.BEAM_CUT * p.e)


@inline
def passes_cuts(p, q, r):
    normal = Momentum(0.0, p.y * q.z - p.z * q.y, p.z * q.x - p.x * q.z, p.x * q.y - p.y * q.x)
    tilted = normal.x * normal.x >= physics.PLANE_CUT2 * dot(normal, normal)
    return tilted & seen(p, q) & seen(q, r) & seen(r, p)


@inline
def spinor(p):
    root = math.sqrt(p.e + p.z)
    x, y = p.x / root, p.y / root
    electron, positron = complex(-root - x, -y) * BEAM, complex(root - x, -y) * BEAM
    return Spinor(root, complex(x, y), electron, positron)


@inline
def norm2(z):
    return z.real * z.real + z.imag * z.imag


@inline
def squared(z):
    return z * z


@inline
def share(k, a, b):
    pair = a.f * b.root - b.f * a.root
    poles = (a.electron * a.positron) * (b.electron * b.positron)
    over = poles * (1 / norm2(poles))
    qed = squared(k.electron) * over.conjugate(), squared(k.positron).conjugate() * over
    plus = squared(pair.conjugate() * k.electron), squared(k.positron.conjugate() * pair)
    return (
        norm2(qed[0]) + norm2(qed[1]),
        norm2(plus[0]) + norm2(plus[1]),
        qed[0] * plus[0].conjugate() + qed[1] * plus[1].conjugate(),
        squared(pair * k.positron),
        squared(pair * k.electron),
    )


@inline
def helicity_sums(p, q, r):
    s, t, u = spinor(p), spinor(q), spinor(r)
    a, b, c = share(s, t, u), share(t, u, s), share(u, s, t)
    mixed, minus = a[2] + b[2] + c[2], norm2(a[3] + b[3] + c[3]) + norm2(a[4] + b[4] + c[4])
    return a[0] + b[0] + c[0], a[1] + b[1] + c[1], minus, -2 * mixed.real, -2 * mixed.imag


@parallel
def generate(events, seed, out):
    for chunk in prange(len(out)):
        sums = np.zeros(SUMS)
        for event in range(chunk * CHUNK, min(events, (chunk + 1) * CHUNK)):
            p, q, r = photons(uint64(event), seed)
            if passes_cuts(p, q, r):
                terms, weight = helicity_sums(p, q, r), 0.0
                for k in range(5):
                    sums[1 + k] += terms[k]
                    sums[6 + k] += terms[k] * terms[k]
                    weight += physics.FACTORS[k] * terms[k]
                sums[0] += 1
                sums[11] += weight
                sums[12] += weight * weight
        for k in range(SUMS):
            out[chunk, k] = sums[k]


def threephoton(task: Task) -> Contender:
    out = np.empty((-(-task.size // CHUNK), SUMS))
    return task.timed(
        lambda: generate(task.size, np.uint64(physics.SEED), out),
        lambda _: physics.outcome(out.sum(axis=0), task.size),
    )


@parallel
def triad_kernel(a, b, c, factor):
    for i in prange(len(a)):
        a[i] = b[i] + factor * c[i]


def triad(task: Task) -> Contender:
    a, (b, c) = np.zeros(task.size), problems.triad_inputs(task.size)
    return task.timed(lambda: triad_kernel(a, b, c, FACTOR), lambda _: totals(a))


@parallel
def sum_kernel(x):
    return x.sum()


def summation(task: Task) -> Contender:
    x = problems.vector(task.size)
    return task.timed(lambda: sum_kernel(x), totals)


@parallel
def relax(fields, p, new):
    gosa = 0.0
    for plane in prange(p.shape[0] - 2):
        i = numba.int64(plane) + 1
        for j in range(1, p.shape[1] - 1):
            squares = float32(0)
            # Counting from zero shows that no index is negative, and so the loop vectorises.
            for before in range(p.shape[2] - 2):
                k = before + 1
                ij = p[i + 1, j + 1, k] - p[i + 1, j - 1, k] - p[i - 1, j + 1, k]
                jk = p[i, j + 1, k + 1] - p[i, j - 1, k + 1] - p[i, j + 1, k - 1]
                ik = p[i + 1, j, k + 1] - p[i - 1, j, k + 1] - p[i + 1, j, k - 1]
                total = (
                    fields[0, i, j, k] * p[i + 1, j, k]
                    + fields[1, i, j, k] * p[i, j + 1, k]
                    + fields[2, i, j, k] * p[i, j, k + 1]
                    + fields[4, i, j, k] * (ij + p[i - 1, j - 1, k])
                    + fields[5, i, j, k] * (jk + p[i, j - 1, k - 1])
                    + fields[6, i, j, k] * (ik + p[i - 1, j, k - 1])
                    + fields[7, i, j, k] * p[i - 1, j, k]
                    + fields[8, i, j, k] * p[i, j - 1, k]
                    + fields[9, i, j, k] * p[i, j, k - 1]
                    + fields[11, i, j, k]
                )
                residual = (total * fields[3, i, j, k] - p[i, j, k]) * fields[10, i, j, k]
                new[i, j, k] = p[i, j, k] + float32(OMEGA) * residual
                squares += residual * residual
            gosa += squares
    return gosa


def himeno(task: Task) -> Contender:
    old, coefficients = problems.himeno_inputs(task.size)
    fields, new = np.stack([problems.padded(field) for field in coefficients]), old.copy()
    return task.timed(lambda: relax(fields, old, new), lambda gosa: totals(gosa, new))


@inline
def normal_cdf(x):
    return float32(0.5) + float32(0.5) * math.erf(x * float32(0.5**0.5))


@parallel
def price(spot, strike, years, call, put):
    for i in prange(len(spot)):
        spread = float32(VOLATILITY) * math.sqrt(years[i])
        drift = float32(RATE + VOLATILITY**2 / 2) * years[i]
        d1 = (math.log(spot[i] / strike[i]) + drift) / spread
        discounted = strike[i] * math.exp(float32(-RATE) * years[i])
        call[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
        put[i] = call[i] + discounted - spot[i]


def options(task: Task) -> Contender:
    inputs, prices = market(task.size), np.zeros((2, task.size), np.float32)
    return task.timed(lambda: price(*inputs, *prices), lambda _: totals(*prices))


@parallel
def escape(counts):
    step, reach = float32(2 * julia.REACH / len(counts)), float32(julia.REACH)
    for row in prange(len(counts)):
        for column in range(len(counts)):
            x, y, count = float32(column) * step - reach, float32(row) * step - reach, 0
            while count < julia.LIMIT and x * x + y * y <= float32(4):
                x, y, count = x * x - y * y + julia.C[0], (x + x) * y + julia.C[1], count + 1
            counts[row, column] = count


def fractal(task: Task) -> Contender:
    counts = np.zeros((task.size, task.size), np.int32)

    def draw() -> None:
        with numba.parallel_chunksize(4):  # as rows differ in cost
            escape(counts)

    return task.timed(draw, lambda _: totals(counts))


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
