"""A simulation: the real master, dealer, ledger and checkpoint, with imaginary workers.

    python benchmarks/simulation.py [--workers 1000 10000] [--seconds 600]

The clock is simulated. Each message advances it by what one costs on this machine, which is
measured first with real results and real MPI calls, though not over a network.
"""

import argparse
import heapq
import itertools
import json
import random
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.cli.console import note, print_table
from hetero.pool.chunks.dealer import Address
from hetero.pool.chunks.master import Link, Master, Session
from hetero.pool.chunks.messages import Done, Order, Ready, Report
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.partial import Subtree
from hetero.runtime.reductions.reduction import Reduction

KINDS = {(300, 1): 90, (4800, 16): 9, (45_000, 1056): 1}
"""Blocks per second and grain of a core, a 16-core socket and a GPU; and how many in a hundred."""
HANGING = 0.001
"""The fraction of the workers that stop for good, each at a random time."""
LATENCY_SECONDS = 0.01
"""Each way: the longest that a rank sleeps between looks for a message."""
LAUNCH_SECONDS = 3e-4


def thirteen_sums(i: int) -> tuple[float, ...]:
    """Results of the generator's size."""
    return (i * 1.0,) * 13


NOTHING = ht.device("numba").partial(thirteen_sums, 0)


def zeros_over(units: range) -> ht.Partial:
    """A real partial result for some blocks."""
    subtrees, start, record = [], units.start, np.zeros(13, np.uint64)
    while start < units.stop:
        level = min(
            ((start & -start) or units.stop).bit_length(), (units.stop - start).bit_length()
        )
        subtrees.append(Subtree(start, level - 1, ht.BLOCK << level - 1, record))
        start = subtrees[-1].stop
    return replace(NOTHING, subtrees=tuple(subtrees))


class Costs(NamedTuple):
    """The master's seconds for one message."""

    report: float
    order: float


def measured_costs(rounds: int = 500) -> Costs:
    from mpi4py.MPI import COMM_SELF

    def passed(message: object) -> Any:
        request = COMM_SELF.isend(message, 0)
        while not (found := COMM_SELF.improbe()):
            pass
        message = found.irecv().wait()
        request.wait()
        return message

    addresses, chance = [Address(rank, 0) for rank in range(rounds)], random.Random(0)
    session = Session(addresses, Ledger(range(10**12), NOTHING), {})
    for address in addresses:
        session.hear(Ready(address, {}, "", chance.uniform(1e4, 1e6), 1, 0))
    start = time.process_time()
    orders = [(to, passed(Order(0, units))) for to, units in session.dealer.assignments(0)]
    ordering = time.process_time() - start
    reports = [Done(to, zeros_over(order.units).to_bytes(), 1) for to, order in orders]
    start = time.process_time()
    for report in reports:
        session.hear(passed(report))
    return Costs((time.process_time() - start) / len(orders), ordering / len(orders))


@dataclass(slots=True)
class Span:
    """Stands for a partial result, whose merging is in `Costs.report`. It checks the merges."""

    units: range
    shares: tuple[ht.Share, ...] = ()
    restored: Callable[[bytes], "Span"] | None = None
    job = NOTHING.job

    @property
    def count(self) -> int:
        return len(self.units) * ht.BLOCK

    def merge(self, other: "Span") -> "Span":
        if not self.units:
            return other
        assert self.units.stop == other.units.start
        return Span(range(self.units.start, other.units.stop))

    def stored(self) -> object:
        return zeros_over(self.units).stored()


@dataclass(slots=True)
class Worker:
    rate: float
    grain: int
    hangs_at: float
    free_at: float = 0.0


class Simulated(Link):
    """The workers, the network and the clock."""

    def __init__(self, count: int, seconds: float, costs: Costs) -> None:
        self.chance, self.costs, self.clock = random.Random(1), costs, 0.0
        ease = min(1, 10_000 / count)  # or the job would have more indices than a space may
        self.workers = [
            Worker(rate * ease * self.chance.uniform(0.5, 1.5), grain, self._hanging_time(seconds))
            for rate, grain in self.chance.choices(list(KINDS), list(KINDS.values()), k=count)
        ]
        units = int(sum(x.rate * min(seconds, x.hangs_at) for x in self.workers))
        reduction = Reduction(thirteen_sums, units * ht.BLOCK, ())
        self.crew = SimpleNamespace(
            reduction=reduction,
            agreement={},
            any_job=lambda: SimpleNamespace(
                reduction=reduction, device=SimpleNamespace(fast=False)
            ),
            nothing=Span(range(0), (), self._restored),
        )
        self.mail: list[tuple[float, int, Report]] = []
        self.serial, self.master_seconds = itertools.count(), 0.0
        for rank, worker in enumerate(self.workers):
            self._post(0, Ready(Address(rank, 0), {}, "", 0, worker.grain, 0))

    def now(self) -> float:
        return self.clock

    def send(self, address: Address, units: range) -> None:
        self._spend(self.costs.order)
        worker = self.workers[address.rank]
        seconds = LAUNCH_SECONDS + len(units) / worker.rate * self.chance.uniform(0.9, 1.1)
        worker.free_at = max(worker.free_at, self.clock + LATENCY_SECONDS) + seconds
        if worker.free_at < worker.hangs_at:
            self._post(
                worker.free_at, Done(address, struct.pack("qq", units.start, units.stop), seconds)
            )

    def receive(self, seconds: float) -> Report | None:
        if not self.mail or self.mail[0][0] > self.clock + max(seconds, 0):
            self.clock += max(seconds, 1e-6)
            return None
        arrival, _, report = heapq.heappop(self.mail)
        self.clock = max(self.clock, arrival)
        self._spend(0 if isinstance(report, Done) else self.costs.order)
        return report

    def _restored(self, data: bytes) -> Span:
        self._spend(self.costs.report)
        return Span(range(*struct.unpack("qq", data)))

    def _hanging_time(self, seconds: float) -> float:
        return self.chance.uniform(0, seconds) if self.chance.random() < HANGING else float("inf")

    def _post(self, sent: float, report: Report) -> None:
        heapq.heappush(self.mail, (sent + LATENCY_SECONDS, next(self.serial), report))

    def _spend(self, seconds: float) -> None:
        self.clock += seconds
        self.master_seconds += seconds


def simulate(workers: int, seconds: float, costs: Costs) -> dict[str, float]:
    """A job that would take `seconds` if no worker ever waited, and no work were done twice."""
    link = Simulated(workers, seconds, costs)
    master = Master([Address(rank, 0) for rank in range(workers)])
    peaks = {"checkpoint_bytes": 0, "objects": 0}
    looks = (seconds * k / 20 for k in itertools.count(1))
    next_look, objects_before = 0.0, sys.getallocatedblocks()

    def watch(done: int, total: int) -> None:
        nonlocal next_look
        if link.clock > next_look:
            next_look = next(looks)
            peaks["objects"] = max(peaks["objects"], sys.getallocatedblocks() - objects_before)
            size = path.stat().st_size if path.exists() else 0
            peaks["checkpoint_bytes"] = max(peaks["checkpoint_bytes"], size)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint")
        total = master.lead(link, watch, ht.Checkpoint(path, interval=0.5))
    assert total.units == link.crew.reduction.units
    useful = sum(share.seconds for share in total.shares)
    available = sum(min(link.clock, worker.hangs_at) for worker in link.workers)
    return {
        "workers": workers,
        "seconds": link.clock,
        "busy": useful / available,
        "efficiency": seconds / link.clock,
        "master_load": link.master_seconds / link.clock,
        **peaks,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, nargs="+", default=[10_000])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--costs", type=float, nargs=2, help="seconds for a report and an order")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    costs = Costs(*options.costs) if options.costs else measured_costs()
    note(f"A report costs {costs.report * 1e6:.0f} µs, and an order {costs.order * 1e6:.0f} µs.")
    results = [simulate(workers, options.seconds, costs) for workers in options.workers]
    if options.json:
        print(json.dumps(results))
    else:
        print_table(
            list(results[0]), [[f"{x:.6g}" for x in row.values()] for row in results], labels=0
        )


if __name__ == "__main__":
    main()
