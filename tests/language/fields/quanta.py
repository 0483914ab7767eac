"""Spinors, gauge links, qubits, spins and photons."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import j1

import hetero as ht

from .cases import case, complex_normal

PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
GAMMAS = np.array(
    [np.diag([1, 1, -1, -1]), *(np.kron([[0, 1], [-1, 0]], sigma) for sigma in PAULI)]
)
METRIC = np.array([1.0, -1.0, -1.0, -1.0])


def slash(p):
    return sum(METRIC[mu] * p[mu] * GAMMAS[mu] for mu in range(4))


@ht.kernel
def spinor_chain(i, p, k, u, mass, amplitude, traced):
    propagator = slash(p[i] + k[i]) + mass * np.eye(4)
    bar = u[i].conj() @ GAMMAS[0]
    amplitude[i] = bar @ slash(k[i]) @ propagator @ u[i]
    traced[i] = np.trace(slash(p[i]) @ propagator).real


@case(spinor_chain)
def _(rng):
    p, k = rng.normal(size=(2, 5, 4))
    return 5, p, k, complex_normal(rng, (5, 4)), 0.511, np.zeros(5, complex), np.zeros(5)


@ht.kernel
def plaquette(index, links, out):
    x, t = index
    nx, nt = links.shape[:2]
    loop = (
        links[x, t, 0]
        @ links[(x + 1) % nx, t, 1]
        @ links[x, (t + 1) % nt, 0].conj().T
        @ links[x, t, 1].conj().T
    )
    out[x, t] = 1 - loop.trace().real / 3


@case(plaquette)
def _(rng):
    return (3, 2), np.linalg.qr(complex_normal(rng, (3, 2, 2, 3, 3))).Q, np.zeros((3, 2))


@ht.kernel
def two_qubit_purity(i, state, angle, purity, overlap):
    c, s = math.cos(angle[i] / 2), math.sin(angle[i] / 2)
    gate = np.array([[c, -1j * s], [-1j * s, c]])
    psi = gate @ state[i].reshape(2, 2)
    psi /= np.linalg.norm(psi)
    density = psi @ psi.conj().T
    purity[i] = np.sum(np.abs(density) ** 2)
    overlap[i] = np.vdot(state[i], psi.ravel())


@case(two_qubit_purity)
def _(rng):
    return 6, complex_normal(rng, (6, 4)), rng.random(6), np.zeros(6), np.zeros(6, complex)


class FourVector(NamedTuple):
    e: float
    x: float
    y: float
    z: float

    def __add__(self, other):
        return FourVector(*(a + b for a, b in zip(self, other, strict=True)))

    def __matmul__(self, other):
        return self.e * other.e - self.x * other.x - self.y * other.y - self.z * other.z

    @property
    def pt(self):
        return math.hypot(self.x, self.y)


@ht.kernel
def best_pair(event, momenta, target, mass, hardest):
    jets = [FourVector(*momenta[event, j]) for j in range(4)]
    best = float("inf")
    for a in range(4):
        for b in range(a + 1, 4):
            pair = jets[a] + jets[b]
            m = math.sqrt(max(pair @ pair, 0.0))
            if abs(m - target) < abs(best - target):
                best = m
    mass[event] = best
    hardest[event] = sorted([jet.pt for jet in jets], reverse=True)[:2]


@case(best_pair)
def _(rng):
    p = rng.normal(0, 40, (7, 4, 3))
    momenta = np.concatenate([np.linalg.norm(p, axis=2, keepdims=True), p], axis=2)
    return 7, momenta, 91.2, np.zeros(7), np.zeros((7, 2))


@ht.kernel
def telescope_beam(i, angle, wavelengths, spectrum, diameter, out):
    x = np.pi * diameter * np.sin(angle[i]) / wavelengths
    airy = np.where(x == 0, 1.0, (2 * j1(x) / np.maximum(x, np.finfo(np.float64).tiny)) ** 2)
    out[i] = np.dot(airy, spectrum) / spectrum.sum()


@case(telescope_beam)
def _(rng):
    angle, wavelengths = np.linspace(0, 2e-6, 9), np.linspace(4e-7, 7e-7, 18)
    return 9, angle, wavelengths, rng.random(18), 2.4, np.zeros(9)
