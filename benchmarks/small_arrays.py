"""Kernels written with 3-vectors and 4×4 matrices, against the same arithmetic on single numbers.

Both forms give the same bits. The target for the ratio of their times is at most 1.05.
"""

import argparse
import statistics
from typing import Any

import numpy as np
from harness import Contender, race, ratios, timed

import hetero as ht
from hetero.cli.console import print_table
from hetero.language.types import Array, Function, Integer, Real


@ht.kernel
def gravity(i: Integer, x: Array, out: Array) -> None:
    force = np.zeros(3)
    own = x[i].copy()
    for j in range(len(x)):
        d = x[j] - own
        square = d @ d + 0.01
        force += d * (1 / (square * np.sqrt(square)))
    out[i] = force


@ht.kernel
def gravity_by_hand(i: Integer, x: Array, out: Array) -> None:
    fx = fy = fz = 0.0
    px, py, pz = x[i, 0], x[i, 1], x[i, 2]
    for j in range(len(x)):
        dx, dy, dz = x[j, 0] - px, x[j, 1] - py, x[j, 2] - pz
        square = dx * dx + dy * dy + dz * dz + 0.01
        scale = 1 / (square * np.sqrt(square))
        fx, fy, fz = fx + dx * scale, fy + dy * scale, fz + dz * scale
    out[i, 0], out[i, 1], out[i, 2] = fx, fy, fz


@ht.kernel
def gyration(i: Integer, steps: Integer, x: Array, out: Array) -> None:
    v, field = x[i], x[0] * 0.01
    for _ in range(steps):
        v = v + np.cross(v, field)
        v /= np.linalg.norm(v)
    out[i] = v


@ht.kernel
def gyration_by_hand(i: Integer, steps: Integer, x: Array, out: Array) -> None:
    u, v, w = x[i, 0], x[i, 1], x[i, 2]
    a, b, c = x[0, 0] * 0.01, x[0, 1] * 0.01, x[0, 2] * 0.01
    for _ in range(steps):
        u, v, w = u + (v * c - w * b), v + (w * a - u * c), w + (u * b - v * a)
        length = np.sqrt(u * u + v * v + w * w)
        u, v, w = u / length, v / length, w / length
    out[i, 0], out[i, 1], out[i, 2] = u, v, w


@ht.kernel
def powers(i: Integer, steps: Integer, m: Array, out: Array) -> None:
    factor, product = m[i].copy(), np.eye(4)
    for _ in range(steps):
        product = product @ factor
    out[i] = product


def times(a: Any, b: Any) -> list[list[Real]]:
    return [
        [x[0] * b[0][k] + x[1] * b[1][k] + x[2] * b[2][k] + x[3] * b[3][k] for k in range(4)]
        for x in a
    ]


def rows_of(m: Array) -> list[list[Real]]:
    return [[m[j, k] for k in range(4)] for j in range(4)]


def put(out: Array, rows: Any) -> None:
    for j in range(4):
        for k in range(4):
            out[j, k] = rows[j][k]


@ht.kernel
def powers_by_hand(i: Integer, steps: Integer, m: Array, out: Array) -> None:
    factor, product = rows_of(m[i]), [[np.float64(j == k) for k in range(4)] for j in range(4)]
    for _ in range(steps):
        product = times(product, factor)
    put(out[i], product)


@ht.kernel
def squares(i: Integer, m: Array, out: Array) -> None:
    out[i] = m[i] @ m[i]


@ht.kernel
def squares_by_hand(i: Integer, m: Array, out: Array) -> None:
    rows = rows_of(m[i])
    put(out[i], times(rows, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="numba")
    parser.add_argument("--scale", type=float, default=1.0, help="of the sizes; try 16 on a GPU")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    device, rng = ht.device(options.device), np.random.default_rng(0)
    few, many = int(8192 * options.scale), int(131072 * options.scale)
    bodies, points = (device.array(rng.normal(size=(count, 3))) for count in (few, many))
    rotations = device.array(np.linalg.qr(rng.normal(size=(many, 4, 4))).Q)

    def contender(kernel: Function, *arguments: Any) -> Contender:
        out = device.zeros(arguments[-1].shape)
        return timed(
            lambda: device.launch(kernel, len(out), *arguments, out).wait(),
            lambda: [abs(out.numpy()).sum()],
        )

    rows = []
    for kernel, by_hand, *arguments in (
        (gravity, gravity_by_hand, bodies),
        (gyration, gyration_by_hand, 200, points),
        (powers, powers_by_hand, 100, rotations),
        (squares, squares_by_hand, rotations),
    ):
        both = {"by hand": contender(by_hand, *arguments), "arrays": contender(kernel, *arguments)}
        seconds = race(both, options.rounds, tolerance=0)
        ratio = statistics.median(ratios(seconds["arrays"], seconds["by hand"]))
        rows.append((kernel.__name__, f"{min(seconds['arrays']) * 1e3:.2f}", f"{ratio:.2f}"))
    print_table(("kernel", "ms", "over the time by hand"), rows)


if __name__ == "__main__":
    main()
