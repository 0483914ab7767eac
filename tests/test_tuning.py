"""Tuning, on a device whose timers say that two lanes are the fastest."""

from types import SimpleNamespace

import numpy as np
import pytest

import hetero as ht
from hetero.selection.opening import open_device

from .outside import required_device

SECONDS = {1: 0.3, 2: 0.1, 4: 0.2}


@pytest.fixture
def fresh_device(tmp_path, monkeypatch):
    """Opens the device as a new process would. Its `lanes` lists those of each launch."""
    monkeypatch.setenv("HETERO_CACHE_DIR", str(tmp_path))
    info = required_device("numba").info
    real = ht.device("numba").stream.queue

    class Rigged(type(real)):
        def __init__(self, **options):
            super().__init__(**options)
            self.tunable, self.lanes = {"lanes": tuple(SECONDS)}, []

        def compile(self, program):
            return super().compile(program), program.target.lanes

        def launch(self, executable, groups, *arguments):
            code, lanes = executable
            super().launch(code, groups, *arguments).wait()
            self.lanes.append(lanes)
            times = 0.0, SECONDS.get(lanes, 1.0)
            return SimpleNamespace(done=lambda: True, wait=lambda: None, times=lambda: times)

    monkeypatch.setattr("hetero_numba.queue.NumbaQueue", Rigged)
    return lambda **options: open_device(info, options, fast=False)


def count_twice(i, a, b):
    a[i] += 1
    assert b[i] == 1
    b[i] += 1


def lanes_used(device):
    x = np.zeros(100)
    device.launch(count_twice, 100, x, x)
    assert x.tolist() == [2] * 100
    return device.stream.queue.lanes[-1]


def test_the_best_is_found_on_copies_and_remembered(fresh_device):
    device = fresh_device()
    assert lanes_used(device) == device.stream.queue.target.lanes
    with ht.tune() as results:
        assert lanes_used(device) == lanes_used(device) == 2
    assert [(found.kernel, found.settings) for found in results] == [("count_twice", {"lanes": 2})]
    assert results[0].speedup > 1.9
    assert lanes_used(device) == lanes_used(fresh_device()) == 2

    with ht.tune() as known:
        lanes_used(fresh_device())
    with ht.tune(again=True) as repeated:
        lanes_used(device)
    assert (len(known), len(repeated)) == (0, 1)


def test_an_option_of_the_spec_wins(fresh_device):
    with ht.tune():
        assert lanes_used(fresh_device()) == 2
        assert lanes_used(fresh_device(lanes="4")) == 4


def test_a_reduction_keeps_its_bits_and_writes_once(fresh_device):
    def visit(i, x, visits):
        visits[i] += 1
        return x[i]

    device, x, visits = fresh_device(), np.random.default_rng(1).random(40_000), np.zeros(40_000)
    untuned = device.reduce(visit, len(x), x, visits)
    with ht.tune() as results:
        assert device.reduce(visit, len(x), x, visits) == untuned
    assert results[0].settings == {"lanes": 2}
    assert device.stream.queue.lanes[-1] == 2
    assert set(visits) == {2}


def test_a_fault_is_the_launchs_own(fresh_device):
    x = np.zeros(10)
    with ht.tune() as results, pytest.raises(ht.OutOfRangeError, match="at index 10"):
        fresh_device().launch(count_twice, 11, x, x)
    assert not results
