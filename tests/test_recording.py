"""`record`, `replay` and `reduce(out=)`."""

import gc
import multiprocessing
import signal
import threading

import numpy as np
import pytest

import hetero as ht

from .outside import required_device

STEP = 1


@pytest.fixture(params=["serial", "numba", "opencl", "cuda", "opencl:gpu"])
def device(request):
    return required_device(request.param)


@pytest.fixture
def cpu():
    return ht.device("numba")


def add(i, x, amount):
    x[i] += amount * STEP


def cell(i, x):
    return x[i]


def walk(i, place, visits):
    visits[place[i]] += 1
    place[i] += 1


def test_a_replay_has_what_was_recorded(device, monkeypatch):
    x = device.zeros(3)
    with device.record() as step:
        device.launch(add, 3, x, 1.0)
        spare = device.zeros(3)
        device.launch(add, 3, spare, 2.0)
        device.launch(lambda i, x, y: add(i, x, y[i]), 3, x, spare)
    assert not x.numpy().any()
    monkeypatch.setitem(globals(), "STEP", 100)
    del spare
    gc.collect()
    others = [device.zeros(3) for _ in range(4)]
    for times in 0, 1, 1, 7, 291:
        step.replay(times)
    assert x.numpy().tolist() == [900] * 3
    assert not any(other.numpy().any() for other in others)


@pytest.mark.parametrize("length", [1, 37, 300])
def test_a_fault_names_its_repetition_and_stops_the_replay(device, length):
    place, visits = device.zeros(1, np.int64), device.zeros(length, np.int64)
    before, after = device.zeros(1), device.zeros(1)
    with device.record() as step:
        device.launch(add, 1, before, 1.0)
        device.launch(walk, 1, place, visits)
    step.replay(10**9)
    device.launch(add, 1, after, 1.0)
    with pytest.raises(ht.OutOfRangeError, match=f"repetition {length + 1} of") as raised:
        device.wait()
    assert "`walk`" in str(raised.value) and "visits[place[i]]" in str(raised.value)
    assert after.numpy() == 1
    for buffer in place, visits, before:
        buffer.write(0)
    step.replay(length).wait()
    assert visits.numpy().tolist() == [1] * length and before.numpy() == length


def test_a_replay_behind_an_unrelated_fault_runs_once(device):
    x = device.zeros(1)
    with device.record() as step:
        device.launch(add, 1, x, 1.0)
    device.launch(add, 2, device.zeros(1), 1.0)
    step.replay(21)
    with pytest.raises(ht.OutOfRangeError):
        device.wait()
    assert x.numpy() == 21


def scatter(i, where, out):
    out[where[i]] = i


def test_races_are_found_in_a_replay(cpu):
    where, out = cpu.array(np.arange(9)), cpu.zeros(9)
    with cpu.record() as step:
        cpu.launch(scatter, 9, where, out)
    step.replay(3).wait()
    where.write(0)
    with pytest.raises(ht.LaunchError, match="repetition 1 of 2"):
        step.replay(2).wait()


def test_large_launches_replay_on_all_threads(cpu):
    x, total = cpu.zeros(10**6), cpu.empty(1)
    with cpu.record() as step:
        cpu.launch(add, len(x), x, 1.0)
        cpu.reduce(cell, len(x), x, out=total)
    step.replay(11)
    assert total.numpy() == 11 * 10**6


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda device, x: x.numpy(), "Reading a buffer"),
        (lambda device, x: np.from_dlpack(x), "Sharing a buffer"),
        (lambda device, x: device.reduce(cell, 1, x), "out="),
        (lambda device, x: device.partial(cell, 1, x), "out="),
        (lambda device, x: device.record().__enter__(), "Another recording"),
        (lambda device, x: device.launch(add, 1, np.zeros(1), 1.0), "ndarray for `x` of `add`"),
        (lambda device, x: device.reduce(cell, 1, np.zeros(1), out=x), "ndarray for `x`"),
        (lambda device, x: device.reduce(cell, 1, x, out=np.zeros(1)), "ndarray"),
        (lambda device, x: x.write(np.arange(2)), "Writing an array"),
        (lambda device, x: device.launch(ht.host_task()(lambda: 0), None), "The task"),
    ],
)
def test_what_a_recording_cannot_hold_is_refused_and_ends_it(cpu, action, words):
    x = cpu.zeros(1 if "Writing" not in words else 2)
    with pytest.raises(ht.InputError, match=words), cpu.record() as step:
        action(cpu, x)
    cpu.launch(add, 1, x, 1.0)
    assert x.numpy()[0] == 1
    with pytest.raises(ht.InputError, match="ended well"):
        step.replay()


def test_another_thread_is_not_recorded(cpu):
    x = cpu.zeros(1)
    with cpu.record() as step:
        (thread := threading.Thread(target=cpu.launch, args=[add, 1, x, 1.0])).start()
        thread.join()
    step.replay()
    assert x.numpy() == 1


@pytest.mark.parametrize("spec", ["numba", "numba:fast=true", "opencl", "cuda"])
def test_ctrl_c_stops_a_long_replay(spec):
    device = required_device(spec)
    x = device.zeros(1)
    with device.record() as step:
        device.launch(add, 1, x, 1.0)
    step.replay(256).wait()
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()  # to the timer's thread
    with pytest.raises(KeyboardInterrupt):
        step.replay(10**13).wait()
    x.write(0)
    step.replay(5)
    assert x.numpy() == 5


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused(cpu):
    with cpu.record() as step:
        cpu.launch(add, 1, cpu.zeros(1), 1.0)

    def child():
        with pytest.raises(ht.DeviceError, match="forked"):
            step.replay()

    (process := multiprocessing.get_context("fork").Process(target=child)).start()
    process.join(30)
    assert process.exitcode == 0


def ragged(index):
    """Of many sizes, so that any other order of summation rounds differently."""
    k = sum(index) if isinstance(index, tuple) else index
    return (k * 0.37 % 1 - 0.5) * 1.7 ** (k % 41), k % 3


@pytest.mark.parametrize("spec", ["numba", "opencl:gpu", "cuda", "numba,numba"])
def test_out_gets_the_bits_of_the_value(spec):
    device, block = required_device(spec), ht.BLOCK
    out = device.zeros((2, 2))[:, 1]
    for space in (
        *(0, 5, range(3 * block + 1, 10 * block + 2), range(250 * block, 520 * block)),
        *((600, 7), (3, range(block + 5, 6 * block))),
    ):
        assert device.reduce(ragged, space, out=out) is out
        assert out.numpy().tolist() == [*device.reduce(ragged, space)]


def test_out_is_checked(cpu):
    x, total, count = np.array([1.5, 2.5]), np.zeros(1), cpu.zeros(1, np.int32)
    cpu.reduce(lambda i, x: (x[i], 1), 2, x, out=(total, count))
    assert (total, count.numpy()) == (4, 2)
    for out, words in (cpu.zeros(2), "needs 1 cells"), (count, "can't hold"), (7, "a buffer"):
        with pytest.raises(ht.InputError, match=words):
            cpu.reduce(cell, 2, x, out=out)
    with pytest.raises(ht.LaunchError, match="overflows"):
        cpu.reduce(lambda i: 2**62, 4, out=total)
