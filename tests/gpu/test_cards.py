"""What only a real card can show."""

import signal

import numpy as np
import pytest

import hetero as ht


@ht.kernel
def increment(i, x):
    x[i] += 1


def test_running_out_of_memory_names_the_sizes_and_harms_nothing(gpu):
    kept = gpu.array([1.0, 2.0])
    with pytest.raises(ht.DeviceMemoryError, match=r"8,000,000,000,000 bytes.*\d,\d{3},\d{3}"):
        gpu.empty(10**12)
    gpu.launch(increment, 2, kept)
    assert kept.numpy().tolist() == [2, 3]


def test_a_fault_reads_as_on_the_cpu_and_leaves_the_card_usable(gpu):
    messages = []
    for device in (ht.device("numba"), gpu):
        with pytest.raises(ht.OutOfRangeError) as caught:
            device.launch(increment, 10**7, device.zeros(1000)).wait()
        messages.append(str(caught.value))
    assert messages[0] == messages[1]
    x = gpu.zeros(10**7, "int8")
    gpu.launch(increment, len(x), x)
    assert (x.numpy() == 1).all()


def test_one_card_is_one_piece_of_hardware(cuda):
    same = [info.backend for info in ht.devices() if info.hardware == cuda.info.hardware]
    assert sorted(same) == ["cuda", "opencl"]


def test_every_tuned_setting_keeps_the_bits(gpu):
    def stencil(index, old, new):
        row, column = index
        new[index] += np.sin(old[row - 1, column] + old[row + 1, column] * old[row, column - 1])

    old, space = np.random.default_rng(1).random((2001, 1003)), (range(1, 2000), range(1, 1003))
    expected, found = np.ones_like(old), np.ones_like(old)
    ht.device("numba").launch(stencil, space, old, expected)
    with ht.tune(again=True) as results:
        gpu.launch(stencil, space, old, found)
    assert [result.kernel for result in results] == ["stencil"]
    assert (found == expected).all()
    found[:] = 1
    unusual = ht.device(f"{gpu.spec}:group_size=1024:group_width=16:registers=168")
    unusual.launch(stencil, space, old, found)
    assert (found == expected).all()


def test_ctrl_c_cancels_the_rest_of_a_long_launch(gpu):
    def slow(i, rounds, last):
        x = np.uint64(i)
        for _ in range(rounds):
            x = x * x + (x >> 7) + 1
        if x == 0 or i == 2**28 - 1:
            last[0] = 1

    def mend(i, cells):
        cells[i] = 5

    last = gpu.zeros(2)
    gpu.launch(slow, 1, 1, gpu.zeros(1)).wait()
    event = gpu.launch(slow, 2**28, 10**5, last)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            event.wait()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    with pytest.raises(ht.DeviceError, match="interrupted"):
        last.numpy()
    gpu.launch(mend, range(1, 2), last)  # which makes the cell that it leaves readable too
    assert last.numpy().tolist() == [0, 5]
