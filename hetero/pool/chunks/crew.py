"""The threads that keep one process's devices fed during a reduction.

Each device has one that submits chunks and one that waits for them, so an order that comes in
while a chunk runs is queued behind it at once. They are daemons: a hung device must not keep the
process alive.
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from queue import Queue, SimpleQueue
from typing import Any, TypeAlias

from hetero.errors import DeviceError, HeteroError, LaunchError
from hetero.language.trees import leaves, shaped_like
from hetero.pool.chunks.dealer import Address
from hetero.pool.chunks.messages import Broken, Done, Failed, Order, Ready, Report
from hetero.runtime.device import Device
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions import chunks
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Chunk, PreparedReduction, Reduction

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


def prepare(reduction: Reduction, device: Device, lend: Lend) -> PreparedReduction:
    """A reduction that may be dispatched, ready for one device."""
    arguments = through_the_host(lend(reduction.arguments, device), device)
    own = Reduction(
        reduction.function, reduction.space, arguments, reduction.op, reduction.identity
    )
    job = PreparedReduction(own, device)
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
        job: str = "",
    ) -> None:
        """`host` opens a device that gets no chunks, on which a custom `op` merges results."""
        for device in devices:
            device.stream.require_own_process()
        self.reduction, self.job, self.fast = reduction, job, devices[0].fast
        self._host, self._lend = host, lend
        self.reports: SimpleQueue[Report] = SimpleQueue()
        self.dismissed = False
        self._prepared: list[PreparedReduction] = []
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

    def prepare(self, device: Device) -> PreparedReduction:
        job = prepare(self.reduction, device, self._lend)
        if callable(self.reduction.op):
            job.reducer = replace(job.reducer, launch=self._host().launch)
        self._prepared.append(job)
        return job

    def nothing(self) -> Partial:
        """The result over no indices, even if no device has got as far as compiling."""
        if self._prepared:
            return self._prepared[0].nothing()
        return prepare(self.reduction, self._host(), through_the_host).nothing()


class _Feeder(threading.Thread):
    """Submits one device's chunks."""

    def __init__(self, crew: Crew, device: Device, address: Address) -> None:
        super().__init__(name="hetero feeder", daemon=True)
        self._crew, self._device, self._address = crew, device, address
        self.orders: SimpleQueue[range | None] = SimpleQueue()
        self._running: Queue[tuple[Chunk, float, bool] | None] = Queue()
        """Each chunk, when it was submitted, and whether it is the last of its order."""
        self._room = threading.Semaphore(chunks.IN_FLIGHT)
        self._broken = threading.Lock()
        """Taken for good by the first failure."""

    def run(self) -> None:
        crew, device, compiled_before = self._crew, self._device, self._device.compile_seconds
        try:
            job = crew.prepare(device)
        except Exception as error:
            return self._give_up(error)
        speed = chunks.rate(job), chunks.grain(job), device.compile_seconds - compiled_before
        crew.reports.put(Ready(self._address, crew.job, device.spec, *speed))
        collector = threading.Thread(target=self._collect, args=[job], name=self.name, daemon=True)
        collector.start()
        try:
            while order := self.orders.get():
                self._submit(job, order)
        except Exception as error:
            self._give_up(error)
        self._running.put(None)
        return collector.join()

    def _submit(self, job: PreparedReduction, order: range) -> None:
        for units in chunks.cut(job, [order]):
            self._room.acquire()
            if self._crew.dismissed or self._broken.locked():
                return self._room.release()
            started, chunk = time.perf_counter(), job.submit(units)
            self._running.put((chunk, started, units.stop == order.stop))
            # A device that works inside `submit` blocks results meanwhile.
            if chunk.event.done():
                self._running.join()
        return None

    def _collect(self, job: PreparedReduction) -> None:
        result: Partial | Exception = job.nothing()
        ended = busy = 0.0
        while item := self._running.get():
            chunk, started, is_last = item
            try:
                partial = chunk.result()
                result = result.merge(partial) if isinstance(result, Partial) else result
            except LaunchError as fault:
                result = fault if isinstance(result, Partial) else result
            except Exception as error:
                self._give_up(error)
            started, ended = max(started, ended), time.perf_counter()
            busy += ended - started
            if isinstance(result, Partial):  # a chunk that faults ends early
                chunks.measure(job.executable, chunk.blocks, ended - started)
            if is_last and not self._broken.locked():
                self._crew.reports.put(Done(self._address, result, busy))
                result, busy = job.nothing(), 0.0
            self._room.release()
            self._running.task_done()

    def _give_up(self, error: Exception) -> None:
        """The device's own failure costs only the device. Any other error ends the reduction."""
        if not self._broken.acquire(blocking=False):
            return
        if isinstance(error, HeteroError) and not isinstance(error, DeviceError):
            self._crew.reports.put(Failed(error))
        else:
            cause = str(error) if isinstance(error, DeviceError) else repr(error)
            self._crew.reports.put(Broken(self._address, self._device.spec, cause))
