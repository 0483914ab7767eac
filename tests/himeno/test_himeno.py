"""Himeno's answers, against the original program's and NumPy's."""

import json

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits
from hetero_apps.himeno import SIZES, Himeno
from hetero_apps.himeno.stencil import Coefficients, relax

from ..dispatch.launching import mpiexec
from ..outside import python

# The original C program after three iterations, with its sum kept in a double.
GOSA = {"XS": 6.229796414519e-03, "S": 3.296793930779e-03, "M": 1.693458808768e-03}


def iterate_in_numpy(coefficients, pressure):
    a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, mask, source = coefficients[:, 1:-1, 1:-1, 1:-1]

    def p(offsets):
        return pressure[
            tuple({"-": np.s_[:-2], "0": np.s_[1:-1], "+": np.s_[2:]}[x] for x in offsets)
        ]

    total = a0 * p("+00") + a1 * p("0+0") + a2 * p("00+")
    total += b0 * (p("++0") - p("+-0") - p("-+0") + p("--0"))
    total += b1 * (p("0++") - p("0-+") - p("0+-") + p("0--"))
    total += b2 * (p("+0+") - p("-0+") - p("+0-") + p("-0-"))
    total = total + c0 * p("-00") + c1 * p("0-0") + c2 * p("00-") + source
    residual = (total * a3 - p("000")) * mask
    p("000")[...] += 0.8 * residual
    return np.square(residual, dtype=float).sum()


@pytest.mark.parametrize("size", GOSA)
def test_the_originals_residual(size):
    result = Himeno(size, ht.device("numba")).iterate(3)
    assert result.gosa == pytest.approx(GOSA[size], rel=1e-10)


def test_random_coefficients_give_numpys_bits(hetero_device):
    values = np.random.default_rng(7).uniform(-1, 1, (13, 6, 5, 39)).astype(np.float32)
    grid = ht.Grid(hetero_device, (4, 3, 37))
    *fields, old = map(grid.array, values)
    coefficients = Coefficients(fields[:4], fields[4:7], fields[7:10], *fields[10:])
    new = grid.array(values[12])
    for _ in range(2):
        gosa = grid.reduce(relax, coefficients, old, new, exchange=old)
        old, new = new, old
        assert gosa == pytest.approx(iterate_in_numpy(values[:12], values[12]), rel=1e-14)
    assert_same_bits(old.numpy(), values[12])


def test_the_command_is_the_same_on_every_device(cli, hetero_device, monkeypatch):
    monkeypatch.setitem(SIZES, "XS", (5, 4, 21))  # the real one takes `serial` a minute

    def run(spec):
        status, out, _ = cli("himeno", "xs", "--iterations", 2, "--json", "--device", spec)
        assert status == 0
        return json.loads(out)

    expected, found = run("numba"), run(hetero_device.spec)
    assert (found["gosa"], found["digest"]) == (expected["gosa"], expected["digest"])
    assert found["gflops"] > 0


def test_the_table(cli):
    status, out, _ = cli("himeno", "XS", "--device", "numba")
    assert status == 0
    assert f"{GOSA['XS']:.9e}" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["XXL"], "XS, S, M, L, XL"), (["S", "--iterations", 0], "iterations")],
)
def test_bad_input(cli, arguments, message):
    status, out, err = cli("himeno", *arguments, "--device", "numba")
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_any_number_of_ranks_gives_the_same_bits(ranks):
    alone, options = Himeno("XS", ht.device("numba")), ("--json", "--device", "numba")
    ended = python("-m", "hetero", "himeno", "XS", *options, launcher=mpiexec(ranks))
    assert ended.returncode == 0, ended.stderr
    found = json.loads(ended.stdout)
    assert (found["ranks"], found["gosa"]) == (ranks, alone.iterate(3).gosa)
    assert found["digest"] == alone.grid.digest(alone.pressure)
