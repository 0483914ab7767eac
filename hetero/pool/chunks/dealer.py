"""Decides which worker gets which units. It has no clock, thread or message of its own.

A worker that misses a deadline is *stalled*: it gets no more work until it answers, and its
tickets are cut up for the others. Whoever answers first for a unit wins.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hetero.runtime.reductions.chunks import IN_FLIGHT
from hetero.runtime.reductions.running import CHUNK_SECONDS, sized, updated

_LEAST_ANSWER_SECONDS = 2e-4
_LOAD = 0.1
"""Many workers get longer chunks, so that their answers take this much of the master's time."""
_SHORTEST_SECONDS = 4e-3
_STEPS_TO_THE_END = 2
"""A chunk takes at most one such step of the time that is left, so that all end together."""
_SLACK_SECONDS = 0.1


class Address(NamedTuple):
    """Which worker: a device, by its rank and its place in that rank's pool."""

    rank: int
    member: int


@dataclass(eq=False, slots=True)
class Ticket:
    """Some units that one worker was asked for."""

    units: range
    seconds: float
    """What they are expected to take."""
    origin: Ticket | None
    """The overdue ticket that this one is cut from."""
    reissued: bool = False
    answered: bool = False
    superseded: bool = False
    """A ticket that was cut from this one has been answered."""

    def lineage(self) -> Iterator[Ticket]:
        ticket: Ticket | None = self
        while ticket:
            yield ticket
            ticket = ticket.origin


@dataclass(eq=False, slots=True)
class _Worker:
    address: Address
    rate: float
    """Units per second; 0 until it is measured."""
    grain: int
    tickets: deque[Ticket] = field(default_factory=deque)
    active: bool = False


class Dealer:
    """Hands out `ranges` on demand. A worker answers its tickets in order."""

    def __init__(self, ranges: Iterable[range]) -> None:
        self._order = itertools.count()
        self._todo: list[tuple[int, int, range, Ticket | None]] = []
        self._unassigned = 0
        for units in ranges:
            self._put_back(units, None)
        self.unfinished = self._unassigned
        """The number of units that have no answer yet."""
        self.answer_seconds = 0.0
        """What it costs the master to take in an answer. Large histograms make it milliseconds."""
        self._workers: dict[Address, _Worker] = {}
        self._hungry: deque[_Worker] = deque()
        self._deadlines: list[tuple[float, int, _Worker, Ticket]] = []
        self._total_rate = 0.0
        """Of the active workers."""

    def join(self, address: Address, rate: float, grain: int) -> None:
        """Take on a worker, whose chunks should be multiples of `grain` units."""
        self._workers[address] = _Worker(address, rate, grain)
        self._activate(self._workers[address])

    def drop(self, address: Address) -> None:
        """Give up on a worker, and have its work done elsewhere."""
        if worker := self._workers.pop(address, None):
            self._stall(worker)

    def expire(self, now: float) -> None:
        """Take the work from those that have missed a deadline."""
        while self._deadlines and self._deadlines[0][0] <= now:
            _, _, worker, ticket = heapq.heappop(self._deadlines)
            if ticket in worker.tickets and not ticket.reissued:
                self._stall(worker)

    def assignments(self, now: float) -> Iterator[tuple[Address, range]]:
        """What to send out now."""
        while self._hungry and self._todo:
            worker = self._hungry.popleft()
            if worker.active and len(worker.tickets) < IN_FLIGHT and self._issue(worker, now):
                self._hungry.append(worker)
                yield worker.address, worker.tickets[-1].units
            elif not self._todo:
                self._hungry.append(worker)

    def answer(self, address: Address, seconds: float) -> range | None:
        """A worker has done its oldest ticket. Returns the units, unless another was quicker."""
        worker = self._workers[address]
        ticket = worker.tickets.popleft()
        self._deactivate(worker)
        worker.rate = updated(worker.rate, len(ticket.units), seconds)
        self._activate(worker)
        if ticket.superseded or _is_answered(ticket):
            return None
        ticket.answered = True
        for origin in ticket.lineage():
            origin.superseded = True
        self.unfinished -= len(ticket.units)
        return ticket.units

    @property
    def next_deadline(self) -> float:
        """When `expire` may next have something to do."""
        return self._deadlines[0][0] if self._deadlines else math.inf

    def stalled(self) -> list[Address]:
        return [address for address, worker in self._workers.items() if not worker.active]

    def _issue(self, worker: _Worker, now: float) -> bool:
        while self._todo and _is_answered(self._todo[0][3]):
            self._unassigned -= len(heapq.heappop(self._todo)[2])
        if not self._todo:
            return False
        crowd, total_rate = len(self._workers), max(self._total_rate, 1e-9)
        hearing_all = crowd * max(self.answer_seconds, _LEAST_ANSWER_SECONDS)
        shortest = max(_SHORTEST_SECONDS, hearing_all)
        longest = max(CHUNK_SECONDS, hearing_all / _LOAD)
        seconds = min(longest, max(shortest, self._unassigned / total_rate / _STEPS_TO_THE_END))
        _, _, left, origin = heapq.heappop(self._todo)
        units = left[: sized(worker.rate, seconds, worker.grain)]
        self._unassigned -= len(left)
        self._put_back(left[len(units) :], origin)

        ticket = Ticket(units, len(units) / worker.rate if worker.rate else 0.0, origin)
        worker.tickets.append(ticket)
        wait = 2 * sum(queued.seconds for queued in worker.tickets)
        if worker.rate * crowd < self._total_rate:
            # One grain may take a slow device longer than the others need for all the rest.
            wait = min(wait, 2 * self.unfinished / total_rate)
        deadline = now + wait + max(_SLACK_SECONDS, 2 * shortest)
        heapq.heappush(self._deadlines, (deadline, next(self._order), worker, ticket))
        return True

    def _put_back(self, units: range, origin: Ticket | None) -> None:
        if units:
            heapq.heappush(self._todo, (units.start, next(self._order), units, origin))
            self._unassigned += len(units)

    def _stall(self, worker: _Worker) -> None:
        self._deactivate(worker)
        for ticket in worker.tickets:
            if not ticket.reissued:
                ticket.reissued = True
                self._put_back(ticket.units, ticket)

    def _activate(self, worker: _Worker) -> None:
        worker.active = True
        self._total_rate += worker.rate
        self._hungry.append(worker)

    def _deactivate(self, worker: _Worker) -> None:
        self._total_rate -= worker.rate * worker.active
        worker.active = False


def _is_answered(ticket: Ticket | None) -> bool:
    return ticket is not None and any(origin.answered for origin in ticket.lineage())
