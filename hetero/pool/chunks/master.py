"""Runs a reduction on many devices: hands out chunks, and enters the answers in a ledger."""

import math
import statistics
import time
import warnings
from collections import deque
from collections.abc import Callable, Collection, Sequence
from queue import Empty

from hetero.compiler.identity.jobs import Identity, differences
from hetero.errors import DeviceError, InputError, UnsuitedError
from hetero.pool.chunks.crew import Crew, Lend, prepare
from hetero.pool.chunks.dealer import Address, Dealer
from hetero.pool.chunks.messages import Broken, Done, Failed, Order, Ready, Report
from hetero.runtime.device import Device
from hetero.runtime.reductions import chunks
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.keeping import keeping
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.shares import Share

PATIENCE_SECONDS = 5.0
"""How long the master holds up the others for one that should be about to answer."""
_LONGEST_WAIT_SECONDS = 1.0
_COSTS_KEPT = 9


class Link:
    """The master's way to its workers: here, the devices of its own process."""

    def __init__(self, crew: Crew) -> None:
        self.crew = crew

    def now(self) -> float:
        return time.perf_counter()

    def send(self, address: Address, units: range) -> None:
        self.crew.give(Order(address.member, units))

    def receive(self, seconds: float) -> Report | None:
        """The next report, if one comes in time."""
        try:
            return self.crew.reports.get(timeout=max(seconds, 0))
        except Empty:
            return None


class Master:
    """Leads one reduction after another on the same workers."""

    def __init__(self, addresses: Collection[Address]) -> None:
        self._addresses = addresses
        self.laggards: set[Address] = set()
        """Those that were absent or stalled when the last reduction ended."""
        self.overlap_seconds = 0.0
        """How much less time compiling has taken than the sum over this process's devices."""

    def lead_here(
        self,
        reduction: Reduction,
        devices: Sequence[Device],
        host: Callable[[], Device],
        lend: Lend,
        progress: Progress | None,
        checkpoint: Where,
    ) -> Partial:
        """With all the workers in this process. A lone one needs no thread."""
        if len(devices) == 1:
            return chunks.run(prepare(reduction, devices[0], lend), progress, checkpoint)
        with Crew(
            reduction, devices, host=host, lend=lend, has_checkpoint=checkpoint is not None
        ) as crew:
            return self.lead(Link(crew), progress, checkpoint)

    def lead(self, link: Link, progress: Progress | None, checkpoint: Where) -> Partial:
        crew, arrivals = link.crew, self._assemble(link)
        ledger = Ledger(crew.reduction.units, crew.nothing)
        with keeping(checkpoint, crew.any_job(), ledger) as save_if_due:
            session = Session(self._addresses, ledger, crew.agreement)
            for report in arrivals:
                session.hear(report)
            try:
                _run(session, link, save_if_due, progress)
            finally:
                self.laggards = session.laggards()
        return ledger.total()

    def _assemble(self, link: Link) -> list[Report]:
        """Wait for the workers to compile, so that a refusal comes before any work does."""
        awaited = set(self._addresses) - self.laggards
        start, deadline = link.now(), math.inf
        arrivals: list[Report] = []
        while (awaited or not arrivals) and link.now() < deadline:
            if report := link.receive(_LONGEST_WAIT_SECONDS):
                if isinstance(report, Failed):
                    raise report.error
                arrivals.append(report)
                awaited.discard(report.sender)
                now = link.now()
                deadline = now + (now - start) + PATIENCE_SECONDS
        times = [(x.sender.rank, x.compile_seconds) for x in arrivals if isinstance(x, Ready)]
        spent = min(link.now() - start, max((x for _, x in times), default=0))
        self.overlap_seconds += sum(x for rank, x in times if not rank) - spent
        return arrivals


def _run(
    session: "Session", link: Link, save_if_due: Callable[[], None], progress: Progress | None
) -> None:
    dealer, ledger = session.dealer, session.ledger
    shown, costs = 0, deque([0.0], _COSTS_KEPT)
    while not session.is_over():
        now = link.now()
        for address, units in dealer.assignments(now):
            link.send(address, units)
        save_if_due()
        if report := link.receive(min(dealer.next_deadline - now, _LONGEST_WAIT_SECONDS)):
            now = link.now()
            session.hear(report)
            costs.append(link.now() - now)
            dealer.answer_seconds = statistics.median_low(costs)
        else:  # only with no report unread, since the delay may be the master's own
            dealer.expire(link.now())
        if progress and ledger.count > shown:
            progress(shown := ledger.count, link.crew.reduction.count)


class Session:
    """What the master knows of one reduction."""

    def __init__(self, addresses: Collection[Address], ledger: Ledger, job: Identity) -> None:
        self.ledger, self.dealer, self._job = ledger, Dealer(ledger.missing()), job
        self._absent, self._alive = set(addresses), len(addresses)
        self._specs: dict[Address, str] = {}
        """Of the workers that are ready, and have not failed."""
        self._fault: tuple[int, Exception] | None = None
        """The first unit of the lowest chunk in which the kernel has gone wrong, and how."""

    def hear(self, report: Report) -> None:
        match report:
            case Done():
                self._enter(report)
            case Ready():
                require_agreement(report.sender.rank, report.job, self._job)
                self._absent.discard(report.sender)
                self._specs[report.sender] = report.spec
                self.dealer.join(report.sender, report.rate, report.grain)
            case Broken():
                self._drop(report)
            case Failed():
                raise report.error

    def is_over(self) -> bool:
        """A fault is raised once all before it is done, so that it is the same on any devices."""
        if self._fault and self.ledger.missing()[0].start >= self._fault[0]:
            raise self._fault[1]
        return not self.dealer.unfinished

    def laggards(self) -> set[Address]:
        return self._absent.union(self.dealer.stalled())

    def _enter(self, report: Done) -> None:
        sender, result = report.sender, report.result
        if sender not in self._specs or not (units := self.dealer.answer(sender, report.seconds)):
            return
        if isinstance(result, Exception):
            if not self._fault or units.start < self._fault[0]:
                self._fault = units.start, result
            return
        partial = self.ledger.nothing.restored(result) if isinstance(result, bytes) else result
        share = Share(*sender, self._specs[sender], partial.count, report.seconds)
        self.ledger.enter(units, partial, share)

    def _drop(self, report: Broken) -> None:
        self._absent.discard(report.sender)
        self._specs.pop(report.sender, None)
        self._alive -= 1
        self.dealer.drop(report.sender)
        place = f" of rank {report.sender.rank}" if self._job else ""
        if report.is_unsuited and not self._alive:
            raise UnsuitedError(report.cause)
        failure = f"The device {report.spec}{place} "
        failure += "is left out" if report.is_unsuited else "has failed"
        if not self._alive:
            raise DeviceError(f"{failure}, and no other is left. The cause: {report.cause}")
        warnings.warn(f"{failure}, so the others do its work: {report.cause}", stacklevel=1)


def require_agreement(rank: int, its_job: Identity, masters_job: Identity) -> None:
    if found := differences(masters_job, its_job, f"on rank {rank}"):
        raise InputError(
            f"Ranks 0 and {rank} disagree on the job: {found}. "
            "Run the same program with the same input on all ranks."
        )
