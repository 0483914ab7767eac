"""A device without float64, played by the CPU, whose code is searched for any double."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import hetero as ht
from hetero.selection.opening import open_untried
from hetero.testing import assert_same_bits


@pytest.fixture(scope="module")
def single():
    return open_single()


def open_single():
    info = ht.device("numba").info
    lesser = replace(info, capabilities=replace(info.capabilities, float64=False), which="single")
    device = open_untried(lesser, {"lanes": "4"}, fast=False)
    queue, compile_any = device.stream.queue, device.stream.queue.compile

    def compile_single(program):
        assert not re.search(r"\bdouble\b", queue.source(program))
        return compile_any(program)

    queue.compile = compile_single
    return device


def test_python_floats_arrive_as_numpy_rounds_them(single):
    def store(i, x, out):
        out[0], out[1] = x, (-abs(x) if out[2] > 0 else 0.1)

    tie, least, most = 1 + 2.0**-24, 2.0**-149, float(np.finfo("f4").max)
    edges = [0.0, tie, tie + 2.0**-23, least / 2, 1.5 * least, 2.0**-126, most + 2.0**103, 5e-324]
    random = np.random.default_rng(1)
    spread = np.ldexp(random.uniform(1, 2, 300), random.integers(-155, 130, 300))
    near = [np.nextafter(x, toward) for x in edges for toward in (0, np.inf)]
    for x in map(float, [*edges, *near, *spread, -tie, 1e300, -math.inf, math.nan]):
        single.launch(store, 1, x, out := np.ones(3, np.float32))
        with np.errstate(over="ignore"):
            assert_same_bits(out, np.array([x, -abs(x), 1], np.float32), f"for {x!r}, out")


def test_python_ints_are_rounded_twice_as_numpy_does(single):
    def store(i, whole, out):
        out[i] = np.float32(1) * int(whole[i])

    ties = [2**k + 2 ** (k - 24) + d for k in range(24, 63) for d in (-1, 0, 1, 2**k >> 53, 700)]
    whole = np.array([0, 2**63 - 1, -(2**63), *ties, *(-x for x in ties)])
    single.launch(store, len(whole), whole, out := np.zeros(len(whole), np.float32))
    assert_same_bits(out, np.array([np.float32(1) * x for x in whole.tolist()]))


def mixed(i, x, scale):
    sign = 1.0
    for j in range(i % 5):
        sign = -sign if x[j] > scale else 0.5
    z = np.exp(np.complex64(1j) * x[i]) * scale
    return sign * np.sin(x[i] * 1e9) + np.log(abs(z) + i) ** 1.5, i


def test_it_gives_the_bits_of_the_others(single):
    x = np.linspace(-3, 3, 50, dtype=np.float32)
    assert_same_bits(
        *(device.reduce(mixed, 50, x, 0.3) for device in (single, ht.device("serial")))
    )


def halved_step(i, x, dt):
    x[i] += 1
    x[i] *= 0.5 * dt


def by_math(i, x, dt):
    x[i] += 1
    x[i] = math.sqrt(x[i]) + 1


@pytest.mark.parametrize(
    ("kernel", "dtype", "line"),
    [(halved_step, "f4", "0.5 * dt"), (by_math, "f4", "math.sqrt"), (by_math, "f8", "x[i] += 1")],
)
def test_the_line_that_needs_float64_is_shown(single, kernel, dtype, line):
    with pytest.raises(ht.KernelError, match=rf"(?s)no float64.*line \d+.*{re.escape(line)}"):
        single.launch(kernel, 4, np.ones(4, dtype), 0.1)


def test_a_pool_leaves_it_out_of_what_it_cannot_do():
    pool, x = ht.Pool([open_single(), "numba:threads=1"]), np.ones(4)
    with pytest.warns(UserWarning, match="left out.*no float64"):
        pool.launch(halved_step, 4, x, 3.0)
    with pytest.warns(UserWarning, match="left out.*no float64"):
        pool.launch(halved_step, 4, narrow := pool.array(x, "float32"), 3.0)
    assert narrow.numpy().tolist() == [6] * 4
    with pytest.warns(UserWarning, match="left out.*no float64"):
        assert pool.reduce(lambda i: i / 2, 10**5) == 10**5 * (10**5 - 1) / 4
    with pytest.raises(ht.KernelError, match="no float64"), pytest.warns(UserWarning):
        ht.Pool([open_single(), open_single()]).reduce(lambda i: i / 2, 10**5)
