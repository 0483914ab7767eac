"""Fluids, solids, oceans and air."""

import enum
from dataclasses import dataclass

import numpy as np

import hetero as ht

from .cases import case

C = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]])
W = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])


class Cell(enum.IntEnum):
    FLUID = 0
    WALL = 1


@ht.kernel
def lattice_boltzmann(index, f, kind, omega, out):
    x, y = index
    nx, ny = kind.shape
    arrived = np.empty(9)
    for q in range(9):
        arrived[q] = f[(x - C[q, 0]) % nx, (y - C[q, 1]) % ny, q]
    if kind[x, y] == Cell.WALL:
        out[x, y] = arrived[OPPOSITE]
        return
    rho = arrived.sum()
    u = arrived @ C / rho
    cu = 3 * C @ u
    equilibrium = rho * W * (1 + cu + 0.5 * cu**2 - 1.5 * u.dot(u))
    out[x, y, :] = arrived - omega * (arrived - equilibrium)


@case(lattice_boltzmann)
def _(rng):
    kind = (rng.random((5, 4)) < 0.2).astype(np.uint8)
    return (5, 4), W * rng.uniform(0.9, 1.1, (5, 4, 9)), kind, 1.3, np.zeros((5, 4, 9))


@dataclass(frozen=True)
class Material:
    young: float
    poisson: float

    def plane_stress(self):
        nu = self.poisson
        return self.young / (1 - nu**2) * np.array([[1, nu, 0], [nu, 1, 0], [0, 0, (1 - nu) / 2]])


@ht.kernel
def triangle_stiffness(e, nodes, elements, material, stiffness):
    xy = nodes[elements[e]]
    jacobian = xy[1:] - xy[0]
    gradients = np.linalg.inv(jacobian) @ np.array([[-1.0, 1.0, 0.0], [-1.0, 0.0, 1.0]])
    b = np.zeros((3, 6))
    b[0, ::2] = gradients[0]
    b[1, 1::2] = gradients[1]
    b[2, ::2] = gradients[1]
    b[2, 1::2] = gradients[0]
    area = 0.5 * abs(np.linalg.det(jacobian))
    stiffness[e] = area * b.T @ material.plane_stress() @ b


@case(triangle_stiffness)
def _(rng):
    nodes = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0.5]]) + rng.normal(0, 0.05, (5, 2))
    elements = np.array([[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]], np.int32)
    return 4, nodes, elements, Material(210.0, 0.3), np.zeros((4, 6, 6))


@ht.kernel
def neo_hookean_stress(i, deformation, mu, lam, von_mises):
    f = deformation[i]
    j = np.linalg.det(f)
    stress = (mu * (f @ f.T - np.eye(3)) + lam * np.log(j) * np.eye(3)) / j
    deviator = stress - np.trace(stress) / 3 * np.eye(3)
    von_mises[i] = np.sqrt(1.5 * np.sum(deviator * deviator))


@case(neo_hookean_stress)
def _(rng):
    return 6, np.eye(3) + rng.normal(0, 0.1, (6, 3, 3)), 0.8, 1.2, np.zeros(6)


@ht.kernel
def vertical_diffusion(column, kappa, dz, dt, temperature):
    """An implicit step, by the Thomas algorithm."""
    t = temperature[:, column]
    n = len(t)
    r = dt * kappa[:, column] / dz**2
    b = np.ones(n)
    b[:-1] += r
    b[1:] += r
    d = t.copy()
    for k in range(1, n):
        w = -r[k - 1] / b[k - 1]
        b[k] += w * r[k - 1]
        d[k] -= w * d[k - 1]
    t[-1] = d[-1] / b[-1]
    for k in range(n - 2, -1, -1):
        t[k] = (d[k] + r[k] * t[k + 1]) / b[k]


@case(vertical_diffusion)
def _(rng):
    return 5, rng.random((19, 5)), 0.5, 0.1, rng.uniform(2, 20, (20, 5))


GAMMA = 1.4


def euler_flux(u):
    rho, momentum, energy = u
    v = momentum / rho
    p = (GAMMA - 1) * (energy - 0.5 * rho * v**2)
    return np.array([momentum, momentum * v + p, (energy + p) * v]), abs(v) + np.sqrt(
        GAMMA * p / rho
    )


def rusanov(left, right):
    (fl, sl), (fr, sr) = euler_flux(left), euler_flux(right)
    return 0.5 * (fl + fr) - 0.5 * max(sl, sr) * (right - left)


@ht.kernel
def shock_tube(i, u, ratio, new):
    n = u.shape[0]
    west, east = u[max(i - 1, 0)], u[min(i + 1, n - 1)]
    new[i] = u[i] - ratio * (rusanov(u[i], east) - rusanov(west, u[i]))


@case(shock_tube)
def _(rng):
    u = np.where(np.arange(10)[:, None] < 5, [1.0, 0.1, 2.5], [0.125, 0.0, 0.25])
    return 10, u, 0.2, np.zeros((10, 3))


@ht.kernel
def pressure_levels(i, thickness, temperature, levels, out):
    pressure = 100.0 + np.cumsum(thickness[i]) - 0.5 * thickness[i]
    theta = temperature[i] * (1e5 / pressure) ** 0.286
    out[i] = np.interp(np.log(levels), np.log(pressure), theta)


@case(pressure_levels)
def _(rng):
    thickness, temperature = rng.uniform(3e3, 5e3, (4, 24)), rng.uniform(220, 300, (4, 24))
    return 4, thickness, temperature, np.array([1e2, 2.5e4, 5e4, 8.5e4, 1.2e5]), np.zeros((4, 5))
