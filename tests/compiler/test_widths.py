"""Which loops become vectors, and which of their accesses gather."""

import numpy as np

import hetero as ht


def source(kernel, *arguments, spec="numba"):
    return ht.device(spec).source(kernel, 1000, *arguments)


def test_a_loop_of_gathers_runs_on_one_lane_unless_lanes_are_asked_for():
    def insert(i, rows, x):
        k = rows.shape[1] - 1
        while k and rows[i, k - 1] > x[i]:
            rows[i, k] = rows[i, k - 1]
            k -= 1

    arguments = np.zeros((1000, 9)), np.zeros(1000)
    assert "x double>" not in source(insert, *arguments)
    assert "masked.scatter.v8f64" in source(insert, *arguments, spec="numba:lanes=8")


def test_arithmetic_stays_in_vectors_however_it_diverges():
    def escape(i, c):
        z = 0.0
        while z * z < 4:
            z = z * z + c[i]
        c[i] = z

    assert "x double>" in source(escape, np.zeros(1000))


def test_columns_of_their_own_depths_are_swept_without_gathers():
    def sweep(j, depth, a):
        for k in range(depth[j] - 1, 0, -1):
            a[k - 1, j] += a[k, j]

    text = source(sweep, np.zeros(1000, int), np.zeros((9, 1000)), spec="numba:lanes=8")
    assert "load <8 x double>" in text
    assert "gather" not in text


def test_a_subscript_that_wraps_is_a_plain_load_between_its_wraps():
    def roll(i, shift, a, out):
        out[i] = a[(i + shift) % len(a)]

    assert "load <8 x float>" in source(roll, 1, *np.zeros((2, 1000), "f4"), spec="numba:lanes=8")
