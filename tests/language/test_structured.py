"""Structured arrays, against the same function on NumPy's own."""

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

FIELDS = [("id", "u1"), ("x", "f8"), ("v", "f4", 2), ("inner", [("n", "i2"), ("z", "c8")])]


def particles(*, aligned):
    cells, random = np.zeros(5, np.dtype(FIELDS, align=aligned)), np.random.default_rng(0)
    cells["id"], cells["x"], cells["v"] = range(5), random.random(5), random.random((5, 2))
    cells["inner"]["n"] = 7
    return cells


@ht.kernel
def push(i, p, others, out):
    own = p[i]
    own["x"] += 0.5 * own["v"][1] + others[-1]["x"]
    p["v"][i, 0] = p["id"][i] * len(p) + p.shape[0]
    p[i]["inner"]["z"] = complex(p["inner"]["n"][i], i)
    for other in others:
        p["inner"][i]["n"] += other["id"] > i
    out[i] = (own[0], own["x"]) if i % 2 else (np.uint8(9), np.float64(-1))
    count, _ = out[i]
    own["id"] = count + 1


def arguments(aligned):
    return particles(aligned=aligned), particles(aligned=aligned), np.zeros(5, "u1,f4")


def expected(aligned):
    arrays = arguments(aligned)
    for i in range(5):
        push(i, *arrays)
    return arrays


@pytest.mark.parametrize("aligned", [False, True])
def test_numpys_are_written_in_place(device, aligned):
    arrays = arguments(aligned)
    device.launch(push, 5, *arrays)
    assert_same_bits(arrays, expected(aligned))


TABLE = particles(aligned=False)


def test_a_table_and_a_single_element(device):
    def weight(i, one):
        return TABLE[i]["x"] * one["v"][1] + sum(row["id"] for row in TABLE) + TABLE["v"][i, 0]

    assert device.reduce(weight, range(3, 4), TABLE[2]) == weight(3, TABLE[2])


def test_an_error_names_the_field(device):
    with pytest.raises(ht.OutOfRangeError, match=r'`p\["x"\]`, which has length 5'):
        device.reduce(lambda i, p: p[i]["x"], 6, particles(aligned=True))


def test_an_unknown_field_is_refused(device):
    with pytest.raises(ht.KernelError, match=r"no field 'y'\. The fields are id, x, v, inner"):
        device.reduce(lambda i, p: p[i]["y"], 5, particles(aligned=True))


@pytest.mark.parametrize("spec", ["numba", "numba,serial"])
def test_a_device_or_a_pool_holds_each_field_apart(spec):
    home = ht.device(spec)
    given, others, out = arguments(aligned=False)
    buffers = home.array(given), home.zeros_like(others), home.empty(5, out.dtype)
    buffers[1][:4] = others[:4]
    buffers[1][-1] = others[-1]
    home.launch(push, 5, *buffers)
    wanted = expected(aligned=False)
    assert_same_bits([x.numpy() for x in buffers], list(wanted))
    assert_same_bits(np.asarray(buffers[0][1::2]), wanted[0][1::2])
    assert buffers[0]["v"].is_packed()
    assert home.reduce(lambda i, p: p["id"][i], 5, buffers[0]) == wanted[0]["id"].sum()
