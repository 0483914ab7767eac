"""A pool gives one device's bits, whatever its members do."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hetero as ht
from hetero.cli import print_shares

from ..outside import required_device
from .jobs import (
    before_launch,
    cell,
    collect,
    collected,
    collectors,
    exact_noise,
    fall_off_the_bus,
    lookup,
    noise,
    term,
)
from .launching import COUNT

pytestmark = pytest.mark.usefixtures("short_chunks")

TWINS = "numba:threads=1,numba:threads=1"


@pytest.fixture
def pool():
    return ht.device(TWINS)


@pytest.fixture
def sabotage(pool, monkeypatch):
    def sabotage(member, launch, action):
        device = pool.devices[member]
        monkeypatch.setattr(device.stream.queue, "launch", before_launch(device, launch, action))

    return sabotage


@pytest.mark.parametrize("spec", [TWINS, "numba:lanes=2,opencl,numba", "serial,numba", "all"])
def test_one_digest(spec, digest):
    result = required_device(spec).partial(noise, COUNT, 1)
    assert (result.digest, result.value[1]) == (digest, COUNT)


@pytest.mark.parametrize(
    "indices",
    [range(0), range(1), range(5, 2_000_003), range(-900_000, 900_000), range(3 * 10**6, 0, -3)],
)
def test_ranges(pool, indices):
    total, count = pool.reduce(noise, indices, 1)
    exact, tolerance = exact_noise(indices, 1)
    assert abs(total - exact) <= tolerance
    assert (total, count) == (ht.device("numba").reduce(noise, indices, 1)[0], len(indices))


def test_rows(pool):
    shape = 301, 20_001
    assert pool.reduce(cell, shape, 1) == ht.device("numba").reduce(cell, shape, 1)


def test_other_operations(pool):
    def size_first(a, b):
        return a if abs(a) > abs(b) or (abs(a) == abs(b) and a > b) else b

    terms = term(np.arange(3_000_000), 1)
    assert pool.reduce(term, len(terms), 1, op="min") == terms.min()
    largest = pool.reduce(term, len(terms), 1, op=size_first, identity=0.0)
    assert largest == max(terms.max(), terms.min(), key=abs)


def test_arrays_of_every_kind(pool):
    table = np.arange(3000)
    for held in table, pool.array(table):
        assert pool.reduce(lookup, 3_000_000, held) == 1000 * table.sum()


def test_histograms_and_records_count_once(pool, sabotage):
    expected = ht.device("numba").partial(collect, 3_000_001, *collectors())
    sabotage(1, 2, fall_off_the_bus)
    with pytest.warns(UserWarning, match="fallen off"):
        result = pool.partial(collect, 3_000_001, *collectors())
    assert result.records[0].tolist() == list(range(0, 3_000_001, 10_007))
    assert collected(result) == collected(expected)


def test_report_and_progress(pool):
    seen = []
    result = pool.partial(noise, COUNT, 1, progress=lambda *state: seen.append(state))
    assert seen == sorted(set(seen)) and seen[-1] == (COUNT, COUNT)
    assert [share[:3] for share in result.shares] == [(0, k, "numba:threads=1") for k in (0, 1)]
    assert sum(share.indices for share in result.shares) == COUNT
    assert all(share.seconds > 0 for share in result.shares)


def test_report_as_a_table(capsys):
    shares = [ht.Share(0, 0, "cuda:0", 3000, 1.5), ht.Share(2, 0, "numba", 1000, 1.25)]
    print_shares(shares, "events")
    assert [line.split() for line in capsys.readouterr().out.splitlines()] == [
        ["device", "rank", "events", "seconds", "share"],
        ["cuda:0", "0", "3,000", "1.500", "75.0%"],
        ["numba", "2", "1,000", "1.250", "25.0%"],
    ]


def test_failed_device_is_dropped(pool, sabotage, digest):
    sabotage(0, 2, fall_off_the_bus)
    with pytest.warns(UserWarning, match="numba:threads=1 has failed.*fallen off the bus"):
        assert pool.partial(noise, COUNT, 1).digest == digest


def test_last_device_to_fail_is_an_error(pool, sabotage):
    sabotage(0, 2, fall_off_the_bus)
    sabotage(1, 2, fall_off_the_bus)
    with pytest.warns(UserWarning), pytest.raises(ht.DeviceError, match="no other is left"):
        pool.reduce(noise, COUNT, 1)


def test_hung_device_holds_up_nothing(pool, sabotage, digest):
    sabotage(0, 1, (hang := threading.Event()).wait)
    try:
        results = [pool.partial(noise, COUNT, 1) for _ in range(2)]
    finally:
        hang.set()
    assert all(x.digest == digest and [y.member for y in x.shares] == [1] for x in results)
    assert pool.partial(noise, COUNT, 1).digest == digest


@pytest.mark.parametrize("spec", [TWINS, "numba"])
def test_fault_names_the_lowest_index_and_leaves_no_trace(spec, digest):
    device = ht.device(spec)
    for _ in range(5):
        with pytest.raises(ht.OutOfRangeError, match=r"2,?000,?000"):
            device.reduce(lookup, COUNT, np.ones(2000))
        device.wait()
    assert device.partial(noise, COUNT, 1).digest == digest


def test_refusals(pool):
    def writes(i, out):
        out[0] = i
        return 1

    with pytest.raises(ht.KernelError):
        pool.reduce(lambda i: {i}, 10)
    with pytest.raises(ht.InputError, match="Call `partial`"):
        pool.reduce(collect, 10, *collectors())
    for device in pool, ht.device("all"), ht.cluster("numba"):
        with pytest.raises(ht.InputError, match="may run twice"):
            device.reduce(writes, 10, np.zeros(1))


def test_two_threads_at_once(pool, digest):
    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda _: pool.partial(noise, COUNT, 1), range(2))
        assert [result.digest for result in results] == [digest] * 2


def test_one_device_needs_no_thread_and_one_launch(monkeypatch):
    device = ht.device("numba:threads=1")
    monkeypatch.setattr("hetero.runtime.reductions.running.CHUNK_SECONDS", 1000)
    device.reduce(noise, 10**6, 1)
    monkeypatch.setattr(device.stream.queue, "launch", before_launch(device, 2, pytest.fail))
    monkeypatch.setattr("hetero.pool.chunks.crew.Crew.__init__", pytest.fail)
    assert ht.cluster("numba:threads=1").reduce(noise, 10**6, 1)[1] == 10**6
