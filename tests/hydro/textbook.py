"""Hydro's method in NumPy, formula by formula, with none of the kernels' rearrangements."""

import numpy as np
from scipy.optimize import brentq

GAMMA = 1.4
FIELDS = "density", "momentum_x", "momentum_y", "energy"


def initial_state(s):
    state = np.zeros((4, s.ny, s.nx))
    state[0], state[3] = 1, 1e-5
    if s.testcase == 3:
        state[3] = 1 / 0.4
        state[0, :, s.nx // 2 :], state[3, :, s.nx // 2 :] = 0.125, 0.1 / 0.4
    elif s.testcase >= 0:
        state[3][[(s.ny // 2, s.nx // 2), (0, 0), np.s_[:, 0]][s.testcase]] = 1 / s.dx / s.dx
    return state


def solve(s):
    """The final state, the time and the number of steps."""
    state, time, steps = initial_state(s), 0.0, 0
    while time < s.tend and steps < s.nstepmax:
        if steps % 2 == 0:
            rho, u, v, p = primitives(state, s)
            speed = np.sqrt(GAMMA * p / rho) + np.maximum(abs(u), abs(v))
            dt = s.courant_factor * s.dx / max(s.smallc, speed.max()) / (1 if steps else 2)
        for axis in "yx" if steps % 2 else "xy":
            if axis == "x":
                state = sweep(state, dt / s.dx, s.boundary_left, s.boundary_right, s)
            else:
                state = turned(sweep(turned(state), dt / s.dx, s.boundary_down, s.boundary_up, s))
        time, steps = time + dt, steps + 1
    return state, time, steps


def turned(state):
    return state[[0, 2, 1, 3]].swapaxes(1, 2)


def primitives(state, s):
    rho = np.maximum(state[0], s.smallr)
    u, v = state[1] / rho, state[2] / rho
    heat = state[3] / rho - 0.5 * (u * u + v * v)
    return np.array([rho, u, v, np.maximum((GAMMA - 1) * rho * heat, rho * s.smallc**2 / GAMMA)])


def with_ghosts(state, low, high):
    def padded(boundary):
        mode = {1: "symmetric", 2: "edge"}.get(boundary, "wrap")
        signs = np.array([1, -1 if boundary == 1 else 1, 1, 1])[:, None, None]
        return signs * np.pad(state, [(0, 0), (0, 0), (2, 2)], mode)

    return np.concatenate([padded(low)[..., :2], state, padded(high)[..., -2:]], axis=2)


def sweep(state, ratio, low, high, s):
    q = primitives(with_ghosts(state, low, high), s)
    lows, highs = trace(q[..., 1:-1], slopes(q, s), ratio, s)
    rho, u, v, p = riemann(highs[..., :-1], lows[..., 1:], s)
    energy = p / (GAMMA - 1) + 0.5 * rho * (u * u + v * v)
    flux = np.array([rho * u, rho * u * u + p, rho * u * v, u * (energy + p)])
    return state + (flux[..., :-1] - flux[..., 1:]) * ratio


def slopes(q, s):
    a, b = s.slope_type * np.diff(q)[..., :-1], s.slope_type * np.diff(q)[..., 1:]
    d = 0.5 * (a + b) / s.slope_type
    limited = np.sign(d) * np.minimum(np.minimum(abs(a), abs(b)), abs(d))
    return np.where((a * b > 0) & (s.iorder == 2), limited, 0)


def trace(q, delta, ratio, s):
    (rho, u, v, p), (drho, du, dv, dp) = q, delta
    c = np.sqrt(GAMMA * p / rho)
    strengths = [0.5 * (dp / (rho * c) + sign * du) * rho / c for sign in (1, -1)]
    strengths += [drho - dp / c**2, dv]
    speeds = np.array([u + c, u - c, u, u])
    cutoff, weight = {"muscl": (100 / ratio, 1), "plmde": (0, 1), "collela": (0, 0)}[s.scheme]
    for sigma in (
        np.where(speeds >= cutoff, weight, speeds * ratio + 1),
        np.where(speeds <= -cutoff, -weight, speeds * ratio - 1),
    ):
        plus, minus, entropy, shear = -0.5 * sigma * strengths
        sound = plus + minus
        yield np.array(
            [rho + (sound + entropy), u + (plus - minus) * c / rho, v + shear, p + sound * c * c]
        )


def riemann(left, right, s):
    rho, u, v, p = np.stack([left, right], axis=1)
    rho = np.maximum(rho, s.smallr)
    p = np.maximum(p, rho * s.smallc**2 / GAMMA)
    stiffness = GAMMA * p * rho

    def impedances(star):
        return np.sqrt(stiffness * (1 + (GAMMA + 1) / (2 * GAMMA) * (star - p) / p))

    w = np.sqrt(stiffness)
    star = np.maximum(0, (w[1] * p[0] + w[0] * p[1] + w[0] * w[1] * (u[0] - u[1])) / (w[0] + w[1]))
    going = np.ones(star.shape, bool)
    for _ in range(s.niter_riemann):
        w = impedances(star)
        q = 2 * w**3 / (w * w + stiffness)
        gap = (u[0] - (star - p[0]) / w[0]) - (u[1] + (star - p[1]) / w[1])
        step = np.maximum(q[0] * q[1] / (q[0] + q[1]) * gap, -star)
        star = np.where(going, star + step, star)
        going &= abs(step / (star + s.smallr * s.smallc**2 / GAMMA)) > 1e-6

    w = impedances(star)
    speed = 0.5 * (u[0] + (p[0] - star) / w[0] + u[1] - (p[1] - star) / w[1])
    sign = np.where(speed > 0, 1, -1)
    rho, u, v, p, w = (np.where(speed > 0, *pair) for pair in (rho, u, v, p, w))
    packed = np.maximum(s.smallr, rho / (1 + rho * (p - star) / w**2))
    head = np.maximum(s.smallc, np.sqrt(GAMMA * p / rho)) - sign * u
    tail = np.maximum(s.smallc, np.sqrt(GAMMA * star / packed)) - sign * speed
    head, tail = np.where(star >= p, w / rho - sign * u, [head, tail])
    share = 0.5 * (1 + (head + tail) / np.maximum(head - tail, s.smallc + abs(head + tail)))
    share = np.where(head < 0, 0, np.where(tail > 0, 1, share.clip(0, 1)))
    rho, u, p = share * [packed, speed, star] + (1 - share) * [rho, u, p]
    return rho, u, v, p


def sod_density(x, time):
    """The exact solution of Sod's tube, whose membrane was at x = 0."""
    sound, mu = np.sqrt(GAMMA), (GAMMA - 1) / (GAMMA + 1)

    def behind_fan(p):
        return 2 * sound / (GAMMA - 1) * (1 - p ** ((GAMMA - 1) / (2 * GAMMA)))

    def behind_shock(p):
        return (p - 0.1) * np.sqrt((1 - mu) / (0.125 * (p + mu * 0.1)))

    p = brentq(lambda p: behind_fan(p) - behind_shock(p), 0.1, 1, xtol=1e-14)
    u, shocked = behind_fan(p), 0.125 * (p + mu * 0.1) / (0.1 + mu * p)
    fan = np.clip(1 - mu * (x / time / sound + 1), p ** ((GAMMA - 1) / (2 * GAMMA)), 1)
    zones = [x < u * time, x < u * shocked / (shocked - 0.125) * time]
    return np.select(zones, [fan ** (2 / (GAMMA - 1)), shocked], 0.125)


def assert_same_gas(fields, expected):
    """To 1e-12 of each field's largest magnitude, the two momenta sharing one scale."""
    scales = [abs(expected[part]).max() for part in (0, slice(1, 3), slice(1, 3), 3)]
    for name, values, scale in zip(FIELDS, expected, scales, strict=True):
        np.testing.assert_allclose(fields[name], values, rtol=0, atol=1e-12 * scale, err_msg=name)
