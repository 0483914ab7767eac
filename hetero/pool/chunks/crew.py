"""The threads that keep one process's devices fed during a reduction.

They are daemons: a hung device must not keep the process alive.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from queue import SimpleQueue
from typing import Any, TypeAlias

from hetero.compiler.identity.jobs import Identity
from hetero.errors import DeviceError, HeteroError, LaunchError, UnsuitedError
from hetero.language.trees import leaves, shaped_like
from hetero.pool.chunks.dealer import Address
from hetero.pool.chunks.messages import Broken, Done, Failed, Order, Ready, Report
from hetero.runtime.device import Device
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions import chunks
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.running import Running

Lend: TypeAlias = Callable[[tuple[Any, ...], Device], tuple[Any, ...]]
"""Gives a reduction's arguments in a form that one device can take."""

_DRAIN_SECONDS = 0.5


def through_the_host(arguments: tuple[Any, ...], device: Device) -> tuple[Any, ...]:
    """The arguments, with a NumPy array for each buffer that is not the device's."""
    items = [
        x.numpy() if isinstance(x, Buffer) and x.device is not device else x
        for x in leaves(arguments)
    ]
    lent: tuple[Any, ...] = shaped_like(arguments, items)
    return lent


def prepare(reduction: Reduction, device: Device, lend: Lend) -> Running:
    """A reduction that may be dispatched, ready for one device."""
    arguments = through_the_host(lend(reduction.arguments, device), device)
    job = chunks.start_on(reduction.given(arguments), device)
    chunks.require_repeatable(job)
    return job


class Crew:
    """Takes orders for some devices, and puts what becomes of them in `reports`."""

    def __init__(
        self,
        reduction: Reduction,
        devices: Sequence[Device],
        *,
        host: Callable[[], Device],
        lend: Lend = through_the_host,
        rank: int = 0,
        terms: Identity | None = None,
        has_checkpoint: bool = False,
    ) -> None:
        """`host` opens a device that gets no chunks, on which a custom `op` merges results.

        `terms` are what the ranks must agree on, besides the job.
        """
        for device in devices:
            device.heap.require_own_process()
        self.reduction, self._terms = reduction, terms
        self._is_compared = has_checkpoint or bool(terms)
        self._host, self._lend = host, lend
        self.reports: SimpleQueue[Report] = SimpleQueue()
        self.dismissed = False
        self._prepared: list[Running] = []
        self._feeders = [_Feeder(self, x, Address(rank, k)) for k, x in enumerate(devices)]

    def __enter__(self) -> "Crew":
        for feeder in self._feeders:
            feeder.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.dismissed = True
        for feeder in self._feeders:
            feeder.orders.put(None)
        if error:  # a fault that is still to come must not be blamed on the device's next user
            deadline = time.monotonic() + _DRAIN_SECONDS
            for feeder in self._feeders:
                feeder.join(deadline - time.monotonic())

    def give(self, order: Order) -> None:
        self._feeders[order.member].orders.put(order.units)

    def prepare(self, device: Device) -> Running:
        job = prepare(self.reduction, device, self._lend)
        if callable(self.reduction.op):
            job.reducer = replace(job.reducer, launch=self._host().launch)
        self._prepared.append(job)
        return job

    def any_job(self) -> Running:
        """Even if no device has got as far as compiling."""
        if not self._prepared:
            self._prepared.append(prepare(self.reduction, self._host(), through_the_host))
        return self._prepared[0]

    @cached_property
    def nothing(self) -> Partial:
        """The result over no indices."""
        return chunks.nothing(self.any_job(), is_compared=self._is_compared)

    @cached_property
    def agreement(self) -> Identity:
        """What all the ranks must have in common."""
        return (
            {**self._terms, **self.nothing.job.identity} if self._terms and self.nothing.job else {}
        )


class _Feeder(threading.Thread):
    """Submits one device's chunks."""

    def __init__(self, crew: Crew, device: Device, address: Address) -> None:
        super().__init__(name="hetero feeder", daemon=True)
        self._crew, self._device, self._address = crew, device, address
        self.orders: SimpleQueue[range | None] = SimpleQueue()
        self._unanswered: deque[range] = deque()
        """The orders that were taken from there."""

    def run(self) -> None:
        """The device's own failure costs only the device. Any other error ends the reduction."""
        crew, device, compiled_before = self._crew, self._device, self._device.compile_seconds
        try:
            job = crew.prepare(device)
            speed = job.rate, job.grain, device.compile_seconds - compiled_before
            crew.reports.put(Ready(self._address, crew.agreement, device.spec, *speed))
            while not crew.dismissed and (self._unanswered or self._take_order(block=True)):
                self._answer_orders(job)
        except UnsuitedError as error:
            crew.reports.put(Broken(self._address, device.spec, str(error), is_unsuited=True))
        except Exception as error:
            if isinstance(error, HeteroError) and not isinstance(error, DeviceError):
                crew.reports.put(Failed(error))
            else:
                cause = str(error) if isinstance(error, DeviceError) else repr(error)
                crew.reports.put(Broken(self._address, device.spec, cause))

    def _answer_orders(self, job: Running) -> None:
        """Until there are none, or the kernel faults."""

        def orders() -> Iterator[range | None]:
            yield from tuple(self._unanswered)
            while True:
                yield self._take_order(block=False)

        result, busy = job.nothing(), 0.0
        try:
            with closing(chunks.results(job, orders())) as finished:
                for units, partial, seconds in finished:
                    if self._crew.dismissed:
                        return
                    result, busy = result.merge(partial), busy + seconds
                    if units.stop == self._unanswered[0].stop:
                        self._answer(result, busy)
                        result, busy = job.nothing(), 0.0
        except LaunchError as fault:
            self._answer(fault, busy)

    def _answer(self, result: Partial | Exception, seconds: float) -> None:
        self._unanswered.popleft()
        self._crew.reports.put(Done(self._address, result, seconds))

    def _take_order(self, *, block: bool) -> range | None:
        order = self.orders.get() if block or not self.orders.empty() else None
        if order:
            self._unanswered.append(order)
        return order
