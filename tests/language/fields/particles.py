"""Molecular dynamics, gravity, plasmas and rigid bodies, as a NumPy user writes them."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy import special

import hetero as ht

from .cases import case


@ht.kernel
def lennard_jones(i, position, box, cutoff, force, energy):
    f = np.zeros(3)
    e = 0.0
    for j in range(position.shape[0]):
        if j == i:
            continue
        d = position[i] - position[j]
        d -= box * np.round(d / box)
        r2 = np.dot(d, d)
        if r2 < cutoff**2:
            s6 = (1.0 / r2) ** 3
            f += 24 * s6 * (2 * s6 - 1) / r2 * d
            e += 2 * s6 * (s6 - 1)
    force[i] = f
    energy[i] = e


@case(lennard_jones)
def _(rng):
    lattice = 1.2 * np.array(list(itertools.product(range(3), repeat=3)))
    position = lattice + rng.normal(0, 0.05, (27, 3))
    return 27, position, np.full(3, 3.6), 1.75, np.zeros((27, 3)), np.zeros(27)


@ht.kernel
def gravity(i, position, mass, softening, acceleration):
    d = position - position[i]
    inverse_cube = (np.sum(d**2, axis=1) + softening**2) ** -1.5
    acceleration[i, :] = (d * (mass * inverse_cube)[:, None]).sum(axis=0)


@case(gravity)
def _(rng):
    return 20, rng.normal(size=(20, 3)), rng.random(20), 0.1, np.zeros((20, 3))


@ht.kernel
def ewald_real_space(i, position, charge, alpha, potential):
    total = 0.0
    for j, (r, q) in enumerate(zip(position, charge, strict=True)):
        for image in itertools.product((-1, 0, 1), repeat=3):
            distance = np.linalg.norm(position[i] - r + np.array(image))
            if j != i or distance > 0:
                total += q * special.erfc(alpha * distance) / distance
    potential[i] = total - 2 * alpha / math.sqrt(math.pi) * charge[i]


@case(ewald_real_space)
def _(rng):
    return 4, rng.random((4, 3)), np.array([1.0, -1.0, 1.0, -1.0]), 2.5, np.zeros(4)


PARTICLE = np.dtype([("x", "f8", 3), ("v", "f8", 3), ("q_over_m", "f8"), ("alive", "?")])


@ht.kernel
def boris_push(i, particles, electric, magnetic, dt):
    p = particles[i]
    if not p["alive"]:
        return
    half = 0.5 * dt * p["q_over_m"]
    minus = p["v"] + half * electric
    t = half * magnetic
    s = 2 * t / (1 + t @ t)
    plus = minus + np.cross(minus + np.cross(minus, t), s)
    p["v"] = plus + half * electric
    p["x"] += dt * p["v"]
    p["alive"] = np.all(np.abs(p["x"]) < 1.5)


@case(boris_push)
def _(rng):
    particles = np.zeros(12, PARTICLE)
    particles["x"], particles["v"] = rng.normal(size=(2, 12, 3))
    particles["q_over_m"] = rng.normal(size=12)
    particles["alive"] = rng.random(12) < 0.8
    return 12, particles, np.array([0.1, 0.0, 0.3]), np.array([0.0, 0.5, 2.0]), 0.05


@dataclass(frozen=True)
class Quaternion:
    w: float
    x: float
    y: float
    z: float

    def __mul__(self, o):
        return Quaternion(
            self.w * o.w - self.x * o.x - self.y * o.y - self.z * o.z,
            self.w * o.x + self.x * o.w + self.y * o.z - self.z * o.y,
            self.w * o.y - self.x * o.z + self.y * o.w + self.z * o.x,
            self.w * o.z + self.x * o.y - self.y * o.x + self.z * o.w,
        )

    def __abs__(self):
        return math.sqrt(sum(c * c for c in (self.w, self.x, self.y, self.z)))

    def __truediv__(self, scale):
        return Quaternion(self.w / scale, self.x / scale, self.y / scale, self.z / scale)

    @property
    def conjugate(self):
        return Quaternion(self.w, -self.x, -self.y, -self.z)

    def rotate(self, v):
        turned = self * Quaternion(0.0, *v) * self.conjugate
        return np.array([turned.x, turned.y, turned.z])


@ht.kernel
def rigid_rotation(i, orientation, spin, arm, out):
    q = Quaternion(*orientation[i]) * spin
    q = q / abs(q)
    out[i] = q.rotate((arm[i, 0], arm[i, 1], arm[i, 2]))


@case(rigid_rotation)
def _(rng):
    spin = Quaternion(0.9, 0.1, -0.2, 0.3)
    return 8, rng.normal(size=(8, 4)), spin, rng.normal(size=(8, 3)), np.zeros((8, 3))
