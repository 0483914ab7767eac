"""Where tasks run, and what moves."""

import threading
import time
from collections import Counter

import numpy as np
import pytest

import hetero as ht

from .pools import PATIENCE, add, assign, card, copies, fill, on, pool, worker

CELLS = 1000
UP, DOWN = ("to device", 8 * CELLS), ("to host", 8 * CELLS)


def test_a_chain_moves_its_data_once_each_way():
    device = pool(card(), worker())
    x, scratch = device.array(np.arange(CELLS)), device.empty(CELLS, int)
    with ht.profile() as profile:
        for _ in range(5):
            device.launch(on("gpu", assign), CELLS, x, scratch)
            device.launch(on("gpu", add), 10, 1, scratch[:10])
            device.launch(on("gpu", assign), CELLS, scratch, x)
        result = x.numpy()
        x.numpy()
    assert copies(profile) == [UP, DOWN]
    assert (result == np.arange(CELLS) + 5 * (np.arange(CELLS) < 10)).all()


def test_shifted_views_share_one_copy():
    device = pool(card())
    x, y = device.array(np.arange(CELLS)), device.zeros(CELLS, int)
    with ht.profile() as profile:
        for source, target in [(x, y), (y, x)] * 3:
            device.launch(assign, CELLS - 2, source[2:], target[1:-1])
        assert x.numpy()[1] == 7
    assert [name for name, _ in copies(profile)] == ["to device", "to device", "to host"]


def test_twins_share_the_hosts_memory(twins):
    tiles = [twins.array(np.ones(CELLS)) for _ in range(8)]
    with ht.profile() as profile:
        for tile in tiles * 3:
            twins.launch(add, CELLS, 1, tile)
        assert all((tile.numpy() == 4).all() for tile in tiles)
    assert not copies(profile)


def test_readers_get_copies_and_a_writer_outdates_them():
    device = pool(card(), card(backend="serial"))
    x, outputs = device.array(np.arange(CELLS)), [device.empty(CELLS, int) for _ in range(2)]

    def read_on_both():
        with ht.profile() as profile:
            for backend, output in list(zip(("numba", "serial"), outputs, strict=True)) * 2:
                device.launch(on(backend, assign), CELLS, x, output)
            device.wait()
        return copies(profile)

    assert read_on_both() == [UP, UP]
    device.launch(on("numba", add), CELLS, 1, x)
    assert read_on_both() == [DOWN, UP]
    assert all((output.numpy() == np.arange(CELLS) + 1).all() for output in outputs)


def test_a_task_goes_to_its_data():
    device = pool(card(), card(backend="serial"))
    x = device.zeros(10**6)
    device.launch(on("serial", add), 1, 1, x)
    with ht.profile() as profile:
        device.launch(add, 1, 1, x).wait()
    assert {x.device for x in profile.records if x.kind == "kernel"} == {"card #2"}


def test_the_faster_device_gets_most_tasks():
    device, ran = pool(card(), worker()), Counter()

    def taking(seconds):
        return ht.host_task()(lambda: (time.sleep(seconds), ran.update([seconds])))

    work = ht.alternatives(gpu=taking(0.1), cpu=taking(0.002))
    for _ in range(60):
        device.launch(work, None).wait()
    assert 1 <= ran[0.1] <= 3


def test_a_matrix_larger_than_the_card_passes_through_it_in_tiles():
    device, host = pool(card(capacity=8000)), np.arange(64.0 * 64).reshape(64, 64)
    matrix = device.array(host)
    for _ in range(2):
        for i, j in np.ndindex(4, 4):
            device.launch(add, (16, 16), i - j, matrix[16 * i :][:16, 16 * j :][:, :16])
    assert (matrix.numpy() == host + 2 * np.subtract.outer(*[np.arange(64) // 16] * 2)).all()


def test_eviction_spares_what_was_used_last():
    device = pool(card(capacity=5 * 8 * CELLS))
    hot, *cold = (device.zeros(CELLS) for _ in range(9))
    with ht.profile() as profile:
        for buffer in cold:
            device.launch(add, CELLS, 1, hot).wait()
            device.launch(add, CELLS, 1, buffer).wait()
    assert copies(profile).count(UP) == 9


def test_a_task_too_large_for_one_device_runs_on_another():
    device = pool(card(capacity=1000), worker())
    x = device.empty(CELLS)
    device.launch(fill, CELLS, 2, x)
    assert (x.numpy() == 2).all()
    device.launch(on("gpu", fill), CELLS, 3, x)
    with pytest.raises(ht.DeviceMemoryError, match="no room"):
        device.wait()


def test_the_next_tasks_data_moves_while_a_kernel_runs():
    member = card()
    device, sent, overlapped = pool(member), threading.Semaphore(0), []
    send, submit = member.copies.send, member.stream.submit

    def slow_submit(*command):
        if not overlapped:
            overlapped.append(sent.acquire(timeout=PATIENCE) and sent.acquire(timeout=PATIENCE))
        return submit(*command)

    member.copies.send = lambda *arguments: (send(*arguments), sent.release())
    member.stream.submit = slow_submit
    for _ in range(2):
        device.launch(add, CELLS, 1, device.zeros(CELLS))
    device.wait()
    assert overlapped == [True]


def test_a_reduction_sees_what_tasks_wrote():
    device = ht.Pool([card(), worker()])
    x = device.zeros((300, 200), int)
    device.launch(on("gpu", add), (300, 100), 2, x[:, 100:])
    assert device.reduce(lambda index, x: x[index], (300, 150), x[:, 50:]) == 2 * 300 * 100


def test_other_libraries_get_only_copies(twins):
    x = twins.array([1, 2, 3])
    assert np.from_dlpack(x[1:], copy=True).tolist() == np.asarray(x[1:].copy()).tolist() == [2, 3]
    for share in np.from_dlpack, lambda x: np.asarray(x, copy=False):
        with pytest.raises(ht.HeteroError, match="Copy it"):
            share(x)
