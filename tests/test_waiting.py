"""What a wait on one device waits for, shown with a kernel that runs until the test lets it go."""

import threading

import numpy as np
import pytest

import hetero as ht
from hetero.selection.opening import open_device


def spin(i, gate):
    while ht.atomic.add(gate, 0, 0) == 0:
        pass


def count(i, x):
    x[i] = i


@pytest.fixture
def device():
    return open_device(ht.device("numba").info, {}, fast=False)


@pytest.fixture
def gate(device):
    cell = np.from_dlpack(shared := device.shared(1, np.int64))
    failsafe = threading.Timer(30, cell.fill, [1])
    failsafe.start()
    yield shared, cell
    failsafe.cancel()
    cell.fill(1)


def test_reading_a_buffer_waits_only_for_what_writes_it(device, gate):
    x, untouched, shared = device.empty(5), device.zeros(3), gate[0]
    device.launch(count, 5, x)
    held = device.launch(spin, 1, shared)
    assert x.numpy().tolist() == [0, 1, 2, 3, 4]
    assert untouched.numpy().tolist() == [0, 0, 0]
    assert not held.done()


def test_a_wait_covers_an_upload_that_is_queued_behind_a_launch(device, gate):
    device.launch(spin, 1, gate[0])
    late = device.array(np.full(8_000_000, 7))
    gate[1].fill(1)
    assert np.from_dlpack(late)[-1] == 7
