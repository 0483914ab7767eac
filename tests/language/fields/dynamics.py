"""Filters, differential equations, markets, rays and robots."""

import math

import numpy as np
from scipy.special import gammaln, ndtr, xlogy

import hetero as ht

from .cases import case


@ht.kernel
def kalman_track(i, measurements, dt, noise, state, covariance):
    f = np.eye(4)
    f[0, 2] = f[1, 3] = dt
    h = np.eye(2, 4)
    x, p = state[i].copy(), covariance[i].copy()
    for z in measurements[i]:
        x = f @ x
        p = f @ p @ f.T + 0.01 * np.eye(4)
        gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + noise)
        x = x + gain @ (z - h @ x)
        p = (np.eye(4) - gain @ h) @ p
    state[i], covariance[i] = x, p


@case(kalman_track)
def _(rng):
    covariance = np.tile(np.eye(4), (3, 1, 1))
    return 3, rng.normal(size=(3, 6, 2)), 0.1, 0.2 * np.eye(2), rng.normal(size=(3, 4)), covariance


def lorenz(state, rho, sigma=10.0, beta=8 / 3):
    x, y, z = state
    return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])


def runge_kutta(f, y, dt, *parameters):
    k1 = f(y, *parameters)
    k2 = f(y + dt / 2 * k1, *parameters)
    k3 = f(y + dt / 2 * k2, *parameters)
    k4 = f(y + dt * k3, *parameters)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


@ht.kernel
def lorenz_ensemble(i, start, rho, dt, path):
    y = start[i]
    for step in range(path.shape[1]):
        y = runge_kutta(lorenz, y, dt, rho[i])
        path[i, step] = y


@case(lorenz_ensemble)
def _(rng):
    return 4, rng.normal(size=(4, 3)), rng.uniform(20, 30, 4), 0.01, np.zeros((4, 12, 3))


@ht.kernel
def american_put(i, spot, strike, rate, volatility, years, premium):
    """A binomial tree's price, less that of the European option."""
    steps = 24
    dt = years[i] / steps
    up = math.exp(volatility * math.sqrt(dt))
    q = (math.exp(rate * dt) - 1 / up) / (up - 1 / up)
    prices = spot[i] * up ** np.arange(-steps, steps + 1, 2)
    value = np.maximum(strike - prices, 0)
    for n in range(steps, 0, -1):
        prices[:n] *= up
        value[:n] = math.exp(-rate * dt) * (q * value[1 : n + 1] + (1 - q) * value[:n])
        value[:n] = np.maximum(value[:n], strike - prices[:n])
    spread = volatility * np.sqrt(years[i])
    d1 = (np.log(spot[i] / strike) + rate * years[i]) / spread + spread / 2
    european = strike * np.exp(-rate * years[i]) * ndtr(spread - d1) - spot[i] * ndtr(-d1)
    premium[i] = value[0] - european


@case(american_put)
def _(rng):
    return 4, rng.uniform(80, 110, 4), 100.0, 0.05, 0.25, rng.uniform(0.5, 2, 4), np.zeros(4)


@ht.kernel
def poisson_likelihood(i, coefficients, channels, edges, efficiency, counts, out):
    energy = np.polyval(coefficients[i], channels)
    band = np.clip(np.searchsorted(edges, energy) - 1, 0, len(efficiency) - 1)
    expected = 40 * np.exp(-energy / 3) * efficiency[band]
    out[i] = np.sum(xlogy(counts, expected) - expected - gammaln(counts + 1))


@case(poisson_likelihood)
def _(rng):
    calibration, channels = rng.uniform(0.5, 1.5, (4, 3)), np.linspace(0, 2, 20)
    edges, efficiency = np.linspace(0, 8, 6), rng.uniform(0.5, 1, 5)
    return 4, calibration, channels, edges, efficiency, rng.poisson(3, 20), np.zeros(4)


def normalise(v):
    return v / np.linalg.norm(v)


@ht.kernel
def shade_spheres(index, centres, radii, colours, light, image):
    row, column = index
    height, width, _ = image.shape
    ray = normalise(np.array([(column + 0.5) / width - 0.5, 0.5 - (row + 0.5) / height, 1.0]))
    along = centres @ ray
    discriminant = along**2 - (centres * centres).sum(1) + radii**2
    hit = (discriminant > 0) & (along > 0)
    if not hit.any():
        image[row, column] = 0.1, 0.1, 0.3
        return
    depth = np.where(hit, along - np.sqrt(np.abs(discriminant)), np.inf)
    k = depth.argmin()
    normal = normalise(depth[k] * ray - centres[k])
    image[row, column] = colours[k] * max(normal.dot(normalise(light)), 0.05)


@case(shade_spheres)
def _(rng):
    centres = np.array([[0.0, 0.0, 4.0], [0.8, 0.5, 3.0], [-1.0, -1.0, 5.0]])
    scene = centres, np.array([1.0, 0.5, 0.9]), rng.random((3, 3)), np.array([1.0, 1.0, -1.0])
    return (6, 6), *scene, np.zeros((6, 6, 3))


def joint(theta, d, a, alpha):
    ct, st, ca, sa = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha)
    return np.array(
        [
            [ct, -st * ca, st * sa, a * ct],
            [st, ct * ca, -ct * sa, a * st],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
    )


@ht.kernel
def arm_pose(i, angles, geometry, tip, tilt):
    pose = np.identity(4)
    for k in range(angles.shape[1]):
        pose = pose @ joint(angles[i, k], *geometry[k])
    tip[i] = pose[:3, 3]
    tilt[i] = np.degrees(np.arccos(pose[2, 2]))


@case(arm_pose)
def _(rng):
    return 5, rng.uniform(-2, 2, (5, 6)), rng.random((6, 3)), np.zeros((5, 3)), np.zeros(5)
