"""All the ranks of an MPI job, as one thing that reduces. Rank 0 is the master, and works too."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

from hetero.clusters.mailbox import Mailbox, naps, wait_for
from hetero.clusters.ranks import World
from hetero.errors import HeteroError
from hetero.host.signals import terminable
from hetero.pool.chunks.crew import Crew, through_the_host
from hetero.pool.chunks.dealer import Address
from hetero.pool.chunks.master import PATIENCE_SECONDS, Link, Master, require_agreement
from hetero.pool.chunks.messages import Done, Failed, Order, Outcome, Receipt
from hetero.runtime.device import Device, devices_html
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reducing import Reducing
from hetero.runtime.reductions.reduction import Reduction

_T = TypeVar("_T")

_LOOKS_PER_CHUNK = 8
_TRANSFER_NAP_SECONDS = 0.5e-3
_SPIN_SECONDS = 2e-3
"""Neighbours in a grid answer sooner than the shortest sleep would end."""


class Cluster(Reducing):
    """The devices of all MPI ranks, as one thing that reduces. Get one from `ht.cluster`.

    Every rank must make the same calls to it, in the same order.
    """

    def __init__(
        self, devices: Sequence[Device], host: Callable[[], Device], world: World | None
    ) -> None:
        self.devices = tuple(devices)
        """This rank's devices."""
        self.device = devices[0]
        """The best of them."""
        self.spec = ",".join(device.spec for device in devices)
        """The text that selects them."""
        self.fast = self.device.fast
        """Whether they give up the same bits and the checks."""
        self.communicator: Any = world and world.shared
        """mpi4py's, for the program's own messages; None in a single process."""
        self.rank: int = world.shared.rank if world else 0
        """This process's number, from 0."""
        self.size: int = world.shared.size if world else 1
        """The number of ranks."""
        self._host, self._mailbox = host, world.mailbox if world else None
        counts = enumerate(self.allgather(len(devices)))
        self._master = Master([Address(rank, k) for rank, count in counts for k in range(count)])

    def __repr__(self) -> str:
        return f"<cluster: rank {self.rank} of {self.size}, on {self.spec}>"

    def _repr_html_(self) -> str:
        return devices_html(f"Cluster: rank {self.rank} of {self.size}", self.devices)

    @property
    def compile_seconds(self) -> float:
        """The time that this rank has spent on compiling, or on waiting for others to."""
        return sum(x.compile_seconds for x in self.devices) - self._master.overlap_seconds

    def allgather(self, value: _T) -> list[_T]:
        """Each rank's value, in the order of the ranks."""
        if not self.communicator:
            return [value]
        self.wait([self.communicator.Ibarrier()])
        return list(self.communicator.allgather(value))

    def wait(self, requests: Sequence[Any]) -> None:
        """Wait for mpi4py requests, without burning a core."""
        if not (requests and self._mailbox):
            return
        test, start = type(requests[0]).Testall, time.perf_counter()
        while time.perf_counter() - start < _SPIN_SECONDS:
            if test(requests):
                return
        pauses = naps(fraction=0.02)
        while not test(requests):
            time.sleep(next(pauses))
            self._mailbox.fetch()
            if self._mailbox.departed and time.perf_counter() - start > self._mailbox.grace_seconds:
                raise HeteroError(
                    f"Rank {min(self._mailbox.departed)} has ended, while rank {self.rank} waits "
                    "for a message. All ranks must make the same calls."
                )

    def _run(self, reduction: Reduction, progress: Progress | None, checkpoint: Where) -> Partial:
        if not (mailbox := self._mailbox):
            return self._master.lead_here(
                reduction, self.devices, self._host, through_the_host, progress, checkpoint
            )
        terms = {
            "hetero's version": _release(),
            "fast mode": "on" if self.fast else "off",
            "the space": ", ".join(map(repr, reduction.space)),
        }
        crew = Crew(reduction, self.devices, host=self._host, rank=self.rank, terms=terms)
        mailbox.begin()
        # A launcher kills all ranks once one has died, so all must live until the master has saved.
        with nullcontext() if checkpoint is None else terminable(), crew:
            link = _RemoteLink(crew, mailbox)
            return _serve(link) if self.rank else self._lead(link, progress, checkpoint)

    def _lead(self, link: "_RemoteLink", progress: Progress | None, checkpoint: Where) -> Partial:
        try:
            total = self._master.lead(link, progress, checkpoint)
        except BaseException as error:
            self._announce(link.mailbox, _failed(error))
            raise
        self._announce(link.mailbox, Outcome(link.crew.agreement, total.to_bytes(), total.shares))
        return total

    def _announce(self, mailbox: Mailbox, last_word: Outcome | Failed) -> None:
        for rank in mailbox.peers:
            mailbox.send(rank, last_word)
        late = {address.rank for address in self._master.laggards} | mailbox.departed
        wait_for(lambda: late.issuperset(mailbox.undelivered()), PATIENCE_SECONDS)


class _RemoteLink(Link):
    """Reaches the other ranks too."""

    def __init__(self, crew: Crew, mailbox: Mailbox) -> None:
        super().__init__(crew)
        self.mailbox, self._chunk_seconds = mailbox, 0.0

    def send(self, address: Address, units: range) -> None:
        if address.rank:
            self.mailbox.send(address.rank, Order(address.member, units))
        else:
            super().send(address, units)

    def receive(self, seconds: float) -> Any:
        if isinstance(message := self._poll(seconds), Done):
            self._chunk_seconds = message.seconds
        return message

    def _poll(self, seconds: float) -> Any:
        own, mailbox = super().receive, self.mailbox
        # While chunks are long there is no hurry: each device has another one queued.
        for nap in naps(seconds, least=self._chunk_seconds / _LOOKS_PER_CHUNK):
            if message := own(0) or mailbox.receive():
                return message
            if message := own(min(nap, _TRANSFER_NAP_SECONDS) if mailbox.is_transferring else nap):
                return message
        return own(0) or mailbox.receive()


def _serve(link: _RemoteLink) -> Partial:
    """A worker's side of a reduction."""
    crew, mailbox = link.crew, link.mailbox
    try:
        last_word = _relay(link)
    except BaseException as error:
        mailbox.send(0, _failed(error))
        with suppress(HeteroError):
            wait_for(lambda: isinstance(mailbox.receive(), Outcome | Failed), PATIENCE_SECONDS)
        raise
    finally:
        mailbox.send(0, Receipt())
    if isinstance(last_word, Failed):
        raise last_word.error
    require_agreement(mailbox.rank, crew.agreement, last_word.job)
    return replace(crew.nothing.restored(last_word.result), shares=last_word.shares)


def _relay(link: _RemoteLink) -> Outcome | Failed:
    """Pass orders to this rank's devices and their reports to the master, until its last word."""
    while True:
        match message := link.receive(PATIENCE_SECONDS):
            case None:
                pass
            case Order():
                link.crew.give(message)
            case Outcome() | Failed(relayed=True):
                return message
            case Failed():
                raise message.error
            case Done(result=Partial() as partial):
                link.mailbox.send(0, replace(message, result=partial.to_bytes()))
            case _:
                link.mailbox.send(0, message)


def _failed(error: BaseException) -> Failed:
    """An error in a form that any rank can rebuild."""
    if isinstance(error, HeteroError | KeyboardInterrupt | SystemExit):
        return Failed(error, relayed=True)
    return Failed(HeteroError(f"Another rank has failed: {error!r}"), relayed=True)


@cache
def _release() -> str:
    return version("hetero")
