"""The γγγ generator in Warp, for any of its devices."""

import math
import tempfile

import warp as wp
from warp import float64, uint32, uint64, vec2d, vec3d, vec4d

from peers import physics
from peers.physics import CHUNK

wp.config.kernel_cache_dir = tempfile.mkdtemp()
wp.config.log_level = wp.LOG_WARNING
# A module of its own for each kernel, so that each is compiled alone.
OPTIONS = {"enable_backward": False, "fast_math": True, "optimization_level": 3}
kernel = wp.kernel(module="unique", module_options=OPTIONS)

# A bare number would be a float32 or an int32.
HALF, ONE, TWO, TAU, WORD_TO_UNIT = map(float64, (0.5, 1, 2, math.tau, physics.WORD_TO_UNIT))
ENERGY, MIN_ENERGY, BEAM = map(float64, (physics.ENERGY, physics.MIN_ENERGY, physics.BEAM))
BEAM_CUT, PAIR_CUT = float64(physics.BEAM_CUT), float64(physics.PAIR_CUT)
PLANE_CUT2, WORD_BITS = float64(physics.PLANE_CUT2), uint64(32)
MULTIPLIER0, MULTIPLIER1 = map(uint64, physics.MULTIPLIERS)
KEY_STEP0, KEY_STEP1 = map(uint32, physics.KEY_STEPS)

Terms, Share, Sums = (wp.types.vector(length, float64) for length in (5, 8, physics.SUMS))
FACTORS = Terms(*physics.FACTORS)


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
