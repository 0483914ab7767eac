"""What waits for what, on a pool."""

import gc
import itertools
import signal
import sys
import threading

import numpy as np
import pytest

import hetero as ht
from hetero.pool.tasks import scheduler
from hetero.runtime.memory.sections import Sections

from ..outside import python
from .pools import PATIENCE, Gate, add, assign, fill, on, pool, worker


@pytest.mark.parametrize("keys", [np.s_[:2, 2:], np.s_[::2, 1::2]], ids=["halves", "interleaved"])
def test_host_tasks_on_disjoint_columns_overlap(twins, keys):
    meeting, x = threading.Barrier(2, timeout=PATIENCE), twins.zeros((4, 4))
    meet = ht.host_task(x="inout")(lambda x: meeting.wait())
    for key in keys:
        twins.launch(meet, None, x[:, key])
    twins.wait()
    assert not meeting.broken


def test_kernels_overlap(twins):
    """Each raises its flag and spins until the other's is up, which only a race can see."""

    @ht.kernel
    def meet(_, me, mine, met):
        ht.atomic.exchange(mine, me, 1)
        for _ in range(2 * 10**9):
            if ht.atomic.add(mine, 1 - me, 0):
                met[0] = 1
                break

    one, other, met = twins.zeros(2, "int32"), twins.zeros(2, "int32"), twins.zeros(2, "int32")
    other.allocation.storage._memory = one.allocation.storage._memory  # unknown to the graph
    twins.launch(meet, 1, 0, one, met[:1])
    twins.launch(meet, 1, 1, other, met[1:])
    assert met.numpy().tolist() == [1, 1]


def test_a_read_waits_only_for_what_writes_it(twins):
    x, y = twins.zeros(8), twins.zeros(4)
    with Gate() as gate:
        held = [twins.launch(gate.increment, None, x[:4]), twins.launch(gate.copy, None, x[4:], y)]
        overlapping = twins.launch(add, 2, 10, x[2:4])
        assert x[4:].numpy().tolist() == [0] * 4
        assert not any(event.done() for event in [*held, overlapping])
    assert x.numpy().tolist() == [1, 1, 11, 11, 0, 0, 0, 0]


def test_after_orders_tasks_that_share_nothing(twins):
    x, y = twins.zeros(1), twins.zeros(1)
    with Gate() as gate:
        later = twins.launch(add, 1, 1, y, after=[twins.launch(gate.increment, None, x)])
        twins.launch(add, 1, 1, twins.zeros(1)).wait()
        assert not later.done()
    later.wait()
    assert y.numpy() == 1


def test_after_takes_any_event(anywhere):
    other = ht.device("serial")
    event = other.launch(add, 1, 1, other.zeros(1))
    anywhere.launch(add, 1, 1, anywhere.zeros(1), after=[event], priority=3).wait()
    assert event.done()


def test_higher_priorities_start_first():
    device, order = pool(worker()), []
    note = on("cpu", ht.host_task()(lambda number: order.append(number)))
    with Gate() as gate:
        device.launch(on("cpu", gate.increment), None, device.zeros(1))
        assert gate.entered.wait(PATIENCE)
        for number, priority in enumerate([0, 2, -1, 2, 0]):
            device.launch(note, None, number, priority=priority)
    device.wait()
    assert order == [1, 3, 0, 4, 2]


def test_overwriting_all_of_a_buffer_does_not_wait_for_readers(twins):
    x, y = twins.array([1, 2, 3]), twins.zeros(3, int)
    tail = x[1:]
    with Gate() as gate:
        twins.launch(gate.copy, None, x, y)
        twins.launch(fill, 3, 7, x)
        assert tail.numpy().tolist() == [7, 7]
    assert y.numpy().tolist() == [1, 2, 3]


def sometimes(i, x):
    if i != 1:
        x[i] = 7


def returns_early(i, x):
    if i == 1:
        return
    x[i] = 7


def elsewhere(i, x):
    x[i & 2] = 7


def shifts(i, x):
    i &= 2
    x[i] = 7


def never_loops(i, x):
    for _ in range(abs(i - 1)):
        x[i] = 7


@pytest.mark.parametrize(
    "launch",
    [(kernel, 3) for kernel in (sometimes, returns_early, elsewhere, shifts, never_loops)]
    + [(fill, range(0, 3, 2), 7)],
)
def test_cells_that_a_kernel_skips_are_kept(twins, launch):
    x = twins.array([1, 2, 3])
    with Gate() as gate:
        twins.launch(gate.copy, None, x, twins.zeros(3, int))
        twins.launch(*launch, x)
    assert x.numpy().tolist() == [7, 2, 7]


def test_a_space_smaller_than_the_buffer_overwrites_only_its_part(twins):
    x = twins.array([1, 2, 3])
    with Gate() as gate:
        twins.launch(gate.copy, None, x, twins.zeros(3, int))
        twins.launch(fill, 2, 7, x)
    assert x.numpy().tolist() == [7, 7, 3]


def test_accumulating_tasks_overlap_and_merge_in_order(twins):
    terms, total = [1e16, 1.0, -1e16, 1.0], twins.zeros(1)
    turns = [threading.Event() for _ in range(len(terms) + 1)]

    @ht.host_task(total="inout")
    def last_first(n, total):
        assert turns[n + 1].wait(PATIENCE)
        total += terms[n]
        turns[n].set()

    turns[-1].set()
    for n in range(len(terms)):
        twins.launch(ht.accumulating(last_first, "total"), None, n, total)
    assert total.numpy() == ((terms[0] + terms[1]) + terms[2]) + terms[3]


@pytest.mark.parametrize("spec", ["numba,numba", "serial,serial"])
def test_a_kernel_keeps_the_constants_that_it_was_launched_with(spec):
    device = ht.device(spec)
    x, amount = device.zeros(1), 0

    def add_amount(i, x):
        x[i] += amount

    with Gate() as gate:
        device.launch(gate.increment, None, x)
        for amount in 10, 100:  # noqa: B007
            device.launch(add_amount, 1, x)
    assert x.numpy() == 111


def test_threads_launch_at_once(twins):
    x = twins.zeros(4, int)

    def count():
        for n in range(500):
            twins.launch(add, 2, 1, x[n % 2 :: 2])

    threads = [threading.Thread(target=count) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert x.numpy().tolist() == [750] * 4


def test_memory_is_bounded_however_many_tasks_and_views(monkeypatch):
    monkeypatch.setattr(scheduler, "_WINDOW", 64)
    device = pool()
    source, x = device.array([1]), device.zeros(12_000, int)

    def held_after(cells):
        for cell in cells:
            device.launch(assign, 1, source, x[cell : cell + 1])
        gc.collect()
        return sys.getallocatedblocks()

    early = held_after(range(2000))
    assert held_after(range(2000, 12_000)) - early < 30_000  # each task and view takes over 12
    assert x.numpy().all()


def test_neighbours_are_the_views_that_share_a_cell(twins):
    cells, buffer, sections = np.arange(48).reshape(6, 8), twins.empty((6, 8)), Sections()
    cuts = np.s_[:, :3, 3:, 2:4, ::2, 1::3, ::-1, 5:, 3:3]
    views = [
        (set(cells[key].flat), sections.find(buffer[key].extents))
        for key in itertools.product(cuts, repeat=2)
    ]
    for (one, section), (other, neighbour) in itertools.product(views, repeat=2):
        assert (neighbour in section.neighbours) == bool(one & other)


@pytest.mark.parametrize("receiver", [threading.main_thread, threading.current_thread])
def test_ctrl_c_gives_up_the_tasks_and_leaves_the_pool_usable(receiver):
    device = pool()
    x, y = device.zeros(1), device.zeros(1)
    with Gate() as gate:
        device.launch(gate.copy, None, x, device.zeros(1))
        never = device.launch(add, 1, 1, y, after=[device.launch(gate.increment, None, x)])
        threading.Timer(0.1, lambda: signal.pthread_kill(receiver().ident, signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            device.wait()
    with pytest.raises(ht.DeviceError, match="interrupted"):
        never.wait()
    y.write(0)
    device.launch(add, 1, 5, y)
    assert y.numpy() == 5


def test_a_program_does_not_end_before_its_host_tasks():
    program = (
        "import time, hetero as ht\n"
        "late = ht.host_task()(lambda: (time.sleep(0.3), print('written')))\n"
        "ht.device('serial,serial').launch(late, None)"
    )
    assert python("-c", program).stdout == "written\n"
