"""Records that go from one kernel to the next."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hetero as ht
from hetero_kernels import Pipe


def multiples(i, out, step):
    if i % step == 0:
        out.emit(i)


def both_signs(k, out, numbers):
    out.emit((k, numbers[k]))
    out.emit((k, -numbers[k]))


def add_up(k, pairs, sums):
    positions, numbers = pairs
    sums[k] = positions[k] + numbers[k]


def test_records_arrive_in_order_on_every_device(any_device):
    pipe = Pipe(any_device, int, 150)
    pipe.fill(multiples, 401, 3)
    assert_array_equal(pipe.numpy(), np.arange(0, 401, 3))


@pytest.mark.parametrize("size", [0, 1, 10_007, 10**7])
def test_a_chain_never_waits_for_the_device(device, size):
    numbers = np.arange(0, size, 97)
    first, second = Pipe(device, int, len(numbers)), Pipe(device, (int, float), 3 * len(numbers))
    sums = device.zeros(3 * len(numbers))
    with ht.profile() as profile:
        first.fill(multiples, size, 97)
        second.fill(both_signs, first, first.columns)
        second.launch(add_up, second.columns, sums)
    assert "to host" not in str(profile)
    assert "add_up" in str(profile) or not size

    assert (len(first), len(second)) == (len(numbers), 2 * len(numbers))
    expected = np.arange(len(numbers))[:, None] + np.outer(numbers, [1, -1])
    assert_array_equal(sums.numpy(), np.append(expected, np.zeros(len(numbers))))


def test_a_space_is_taken_in_its_own_order(device):
    space, pipe = (range(40, 0, -3), range(-5, 300)), Pipe(device, (int, int), 5000)
    pipe.fill(lambda index, out: out.emit(index), space)
    assert list(zip(*pipe.numpy(), strict=True)) == [(a, b) for a in space[0] for b in space[1]]


def test_overflow_cancels_the_consumer_and_the_pipe_can_be_filled_again(device):
    pipe, seen = Pipe(device, int, 9), device.zeros(1, int)
    pipe.fill(multiples, 10, 1)
    pipe.launch(lambda k, seen: ht.atomic.add(seen, 0, 1), seen)
    with pytest.raises(ht.LaunchError, match="capacity"):
        device.wait()
    with pytest.raises(ht.LaunchError, match="capacity"):
        seen.numpy()
    pipe.fill(multiples, 10, 2)
    assert pipe.numpy().tolist() == [0, 2, 4, 6, 8]


def test_fast_mode_reports_overflow_with_the_length():
    pipe = Pipe(ht.device("numba", fast=True), int, 9)
    pipe.fill(multiples, 10, 1)
    with pytest.raises(ht.KernelOverflowError, match="capacity"):
        len(pipe)


def test_a_fault_names_the_users_kernel_and_index(device):
    pipe = Pipe(device, (int, int), 100)
    pipe.fill(both_signs, 9, device.zeros(7, int))
    with pytest.raises(ht.OutOfRangeError, match="`both_signs`, at index 7"):
        device.wait()


def test_a_pool_holds_a_pipe_too():
    pipe = Pipe(ht.device("numba:threads=1,numba:threads=1"), int, 100)
    pipe.fill(lambda i, out: out.emit(i * i), 50)
    assert pipe.numpy().tolist() == [i * i for i in range(50)]
