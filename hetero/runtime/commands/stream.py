"""A device's commands in flight, and what happens to them when one faults.

After a fault every launch on the device returns at once (see `hetero.compiler.faults`). So commands
are remembered until the status has been seen clean after them. If it is not, those that depend on
the faulting launch are cancelled, and the others are issued again.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hetero.backend import FINISHED, Bytes, DeviceInfo, Marker, Program, Queue
from hetero.compiler import faults
from hetero.errors import DeviceError, DeviceMemoryError, InputError
from hetero.runtime.commands.courier import Courier
from hetero.runtime.commands.events import Allocation, Download, Event, Probe
from hetero.runtime.measuring.profile import compiling, measure, recording
from hetero.runtime.measuring.trace import Work
from hetero.runtime.memory.allocator import Allocator, Block

__all__ = ["Allocation", "Event", "Stream"]

_MAX_PENDING = 1024
_MAX_UNSETTLED_BYTES = 1 << 29
"""Pending commands keep their buffers alive, so only so much is allocated between two waits."""

_process = [os.getpid()]
os.register_at_fork(after_in_child=lambda: _process.insert(0, os.getpid()))


class Stream:
    """The one way to a backend's queue. Any thread may use it."""

    def __init__(self, queue: Queue, info: DeviceInfo, *, checked: bool) -> None:
        self.queue, self.spec, self._pid = queue, info.spec, _process[0]
        self.lock = threading.Lock()
        """Held during each call to the queue."""
        self._pending: deque[Event] = deque()
        self._released: deque[Block] = deque()
        self._capabilities = info.capabilities
        self._courier = Courier(self)
        self._pool = Allocator(queue, host_memory=info.capabilities.host_memory)
        self._sequence = self._unsettled_bytes = 0
        self._failure: BaseException | None = None
        """The error that the next wait raises."""
        self._spoiled: set[Allocation] = set()
        """Until then, what the failed and the cancelled launches were to write."""
        self.last_fill = FINISHED
        """The end of the last command that is not among the pending ones."""
        self._clean = np.full(faults.STATUS_WORDS, faults.CLEAN, np.uint64)
        self._status_in_place = self._clean.copy() if info.capabilities.host_memory else None
        self.status: Any = None
        if checked and self._status_in_place is not None:
            self.status = queue.wrap(self._status_in_place.view(np.uint8))
        elif checked:
            self.status = queue.allocate(self._clean.nbytes)
            self._reset_status()

    def require_own_process(self) -> None:
        if self._pid != _process[0]:
            raise DeviceError(
                f"The device {self.spec} was opened before this process was forked. Call "
                "`ht.device()` again in the child, or use multiprocessing's 'spawn' method."
            )

    def compile(self, program: Program) -> Any:
        with self.lock:
            return self.queue.compile(program)

    def compile_native(self, source: str, name: str) -> Any:
        self.require_own_process()
        with self.lock, compiling(self.spec, name):
            return self.queue.compile_native(source, name)

    def launch_native(self, name: str, *launch: Any) -> Marker:
        """`Queue.launch_native`, for an event that is being issued."""
        return self.issue(partial(self.queue.launch_native, *launch), "kernel", name, 0)

    def submit(self, event: Event) -> Event:
        self.require_own_process()
        with self.lock:
            self._issue(event)
        if len(self._pending) > _MAX_PENDING:
            self.settle(event)
        return event

    def wait(self, event: Event | None = None) -> None:
        """Wait for one command or for all, and raise any error that is due."""
        self.settle(event)
        with self.lock:
            error = self._failure or (event._error if event else None)
            self._failure = None
            self._spoiled.clear()
        if error:
            raise error

    def allocate(self, nbytes: int) -> Allocation:
        self.require_own_process()
        if self._unsettled_bytes > _MAX_UNSETTLED_BYTES:
            self.settle()
        self._unsettled_bytes += nbytes
        try:
            return self._allocate(nbytes)
        except DeviceMemoryError:
            self.settle()  # which lets go of the buffers that only commands kept alive
        return self._allocate(nbytes)

    def allocate_shared(self, nbytes: int) -> Allocation:
        """Memory that the host can reach too."""
        if self._capabilities.host_memory:
            return self.allocate(nbytes)
        if not self._capabilities.mapped_memory:
            raise InputError(f"{self.spec} can't share memory with the host. Use `Device.empty`.")
        self.require_own_process()
        with self.lock:
            memory, host = self.queue.allocate_mapped(max(nbytes, 16))
        return Allocation(self, Block(memory, host.size, host), host)

    def wrap(self, host: Bytes, owner: Any) -> Allocation:
        self.require_own_process()
        with self.lock:
            return Allocation(self, Block(self.queue.wrap(host), host.size, host), owner)

    def release(self, block: Block) -> None:
        """Free memory, now or soon: the garbage collector may call while the lock is held."""
        self._released.append(block)
        if self._pid == _process[0] and self.lock.acquire(blocking=False):
            try:
                self._free_released()
            finally:
                self.lock.release()

    def upload(self, target: Allocation, offset: int, host: Bytes) -> None:
        """A fault can't cancel a copy, so it first waits for the commands that use `target`."""
        while users := [event for event in tuple(self._pending) if target in event._uses()]:
            self.settle(users[-1])
        self.fill(target, offset, host)

    def fill(self, target: Allocation, offset: int, host: Bytes) -> None:
        """Upload to memory that no pending command uses."""
        self.require_own_process()
        if host.size:
            copy = partial(self.queue.copy_in, target.memory, offset, host)
            with self.lock:
                self.last_fill = self.issue(copy, "copy", "to device", host.size)

    def send(self, target: Allocation, offset: int, host: Bytes) -> None:
        """Upload now, beside the launches, none of which may be using those bytes."""
        self._courier.send(target, offset, host)

    def fetch(self, source: Allocation, offset: int, host: Bytes) -> None:
        """Download now, beside the launches, none of which may be writing those bytes."""
        self._courier.fetch(source, offset, host)

    def read(self, source: Allocation, offset: int, host: Bytes) -> None:
        """Download what the commands so far write, without waiting for later ones that don't."""
        pending = tuple(self._pending)
        if not pending or pending[-1].done() or source in pending[-1]._writes():
            self.download(source, offset, host).wait()
            return
        writers = (event for event in reversed(pending) if source in event._writes())
        self.wait(next(writers, Event(self)))
        self.fetch(source, offset, host)

    def download(self, source: Allocation, offset: int, host: Bytes) -> Event:
        """Start a copy. Waiting for it will not wait for the commands that follow it."""
        event = self.submit(Download(source, offset, host))
        with self.lock:
            event._probe = self._probe(event) if event._sequence else None
        return event

    def issue(self, command: Callable[[], Marker], kind: Work, name: str, nbytes: int) -> Marker:
        """Call the queue, with the lock held, and tell any profile."""
        if recording:
            return measure(self.queue, command, self.spec, kind, name, nbytes)
        return command()

    def _allocate(self, nbytes: int) -> Allocation:
        with self.lock:
            self._free_released()
            return Allocation(self, self._pool.take(nbytes))

    def _free_released(self) -> None:
        while self._released:
            self._pool.give_back(self._released.popleft())

    def _issue(self, event: Event) -> None:
        if self._spoiled and not self._spoiled.isdisjoint(event._uses()):
            self._fail(event, self._failure)
            return
        event._sequence = self._sequence = self._sequence + 1
        try:
            event._marker = event._issue()
        except faults.Fault as fault:
            self._fail(event, event._explain(fault))
        else:
            self._pending.append(event)

    def _fail(self, event: Event, error: BaseException | None) -> None:
        event._error, self._failure = error, self._failure or error
        self._spoiled.update(event._writes())
        event._retire()

    def settle(self, event: Event | None = None) -> None:
        """Wait until a command, or else the last one, is known to have worked or failed."""
        self.require_own_process()
        if event is None:
            self._unsettled_bytes = 0
            for pending in reversed(tuple(self._pending)):
                self.settle(pending)
            self.last_fill.wait()
            return
        while event._sequence:
            with self.lock:
                marker, probe = event._marker, event._probe or self._probe(event)
            try:
                marker.wait()
                probe.marker.wait()
            except KeyboardInterrupt:
                self._abandon()
                raise
            with self.lock:
                if event._sequence == probe.sequence:
                    self._resolve(probe)
                self._free_released()

    def _probe(self, event: Event) -> Probe:
        if self.status is None:
            return Probe(event._sequence, FINISHED, self._clean)
        if self._status_in_place is not None:
            return Probe(event._sequence, FINISHED, self._status_in_place)
        status = np.empty_like(self._clean)
        marker = self.queue.copy_out(self.status, 0, status.view(np.uint8))
        return Probe(event._sequence, marker, status)

    def _resolve(self, probe: Probe) -> None:
        pending, faulted = self._pending, int(probe.status[0])
        last, awaited = min(probe.sequence, faulted - 1), FINISHED
        while pending and pending[0]._sequence <= last:
            done = pending.popleft()
            if done._marker is not awaited:
                awaited = done._marker
                awaited.wait()  # a download may have its last step to do, or a command an error
            done._retire()
        if faulted > probe.sequence:
            return
        status = probe.status.tolist()
        self._reset_status().wait()
        failed, *later = pending
        pending.clear()
        self._fail(failed, failed._explain(status))
        for event in later:
            event._probe = None
            self._issue(event)

    def _reset_status(self) -> Marker:
        return self.queue.copy_in(self.status, 0, self._clean.view(np.uint8))

    def _abandon(self) -> None:
        """After Ctrl-C, give up the pending commands rather than leave the device busy."""
        self.queue.interrupt()
        with self.lock:
            # A status of zero cancels every group that has yet to start.
            if self._status_in_place is not None:
                self._status_in_place[0] = 0
            elif self.status is not None:
                self.queue.overtake(self.status, np.zeros(8, np.uint8))
            for event in self._pending:
                self.last_fill = event._marker
                event._error = DeviceError("This launch was interrupted. Launch it again.")
                event._retire()
            self._pending.clear()
            if self.status is not None:
                self.last_fill = self._reset_status()
