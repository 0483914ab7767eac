"""A reduction that is asked for again takes a shorter way, to the same answers and errors."""

import gc
import weakref

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

from .outside import required_device

FACTOR = 1


@pytest.fixture(params=["numba", "opencl:cpu:work_items=true"])
def device(request):
    return required_device(request.param)


def scaled(index, x, factor):
    return x[index] * factor * FACTOR


@pytest.mark.parametrize("space", [1, 1000, range(7, 5 * ht.BLOCK + 3), 300 * ht.BLOCK, (301, 9)])
def test_new_values_give_new_answers(device, space):
    shape = space.stop if isinstance(space, range) else space
    host = np.random.default_rng(1).normal(size=shape)
    x, start = device.array(host), getattr(space, "start", 0)
    for factor in (1.0, 2.0, -3.0, 5.0):
        total = device.reduce(scaled, space, x, factor)
        assert total == pytest.approx(factor * host[start:].sum(), rel=1e-11)
        assert_same_bits(total, device.partial(scaled, space, x, factor).value)
        assert device.reduce(scaled, space, x, factor, op="min") == (factor * host[start:]).min()


def test_a_changed_constant_is_noticed(device, monkeypatch):
    x = device.array([1, 2, 3])
    assert [device.reduce(scaled, 3, x, 1) for _ in range(3)] == [6, 6, 6]
    monkeypatch.setitem(globals(), "FACTOR", 10)
    assert device.reduce(scaled, 3, x, 1) == 60


def test_a_fault_is_raised_and_leaves_the_device_usable(device):
    x = device.array([1, 2, 3])
    assert [device.reduce(scaled, 3, x, 1) for _ in range(3)] == [6, 6, 6]
    with pytest.raises(ht.OutOfRangeError, match=r"(?s)index 2.*`x`.*x\[:2\]"):
        device.reduce(scaled, 3, x[:2], 1)
    assert device.reduce(scaled, 3, x, 2) == 12


def test_the_arguments_are_not_kept_alive(device):
    x = device.array([1, 2, 3])
    assert [device.reduce(scaled, 3, x, 1) for _ in range(3)] == [6, 6, 6]
    memory = weakref.ref(x.allocation)
    del x
    gc.collect()
    assert memory() is None
