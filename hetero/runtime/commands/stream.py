"""A device's commands in flight, and what happens to them when one faults.

After a fault every launch on the device returns at once (see `hetero.compiler.faults`). So commands
are remembered until the status has been seen clean after them. If it is not, those that depend on
the faulting launch are cancelled, and the others are issued again.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from hetero.backend import FINISHED, DeviceInfo, Marker, Queue
from hetero.compiler.faults import BASE, CLEAN, STATUS_WORDS, Fault
from hetero.errors import DeviceError, DeviceMemoryError, HeteroError, LaunchError
from hetero.runtime.commands import ending
from hetero.runtime.commands.command import Command, Probe, Work, flaw_in, mend, spoil
from hetero.runtime.commands.observers import TaskRecord, in_pool_task, observers
from hetero.runtime.commands.origin import blame, origin
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.heap import Allocation, Heap, process
from hetero.runtime.memory.loans import ON_LOAN
from hetero.runtime.memory.sections import IN, INOUT

_MAX_PENDING = 1024
_MAX_UNSETTLED_BYTES = 1 << 29
"""Pending commands keep their buffers alive, so only so much is allocated between two waits."""
_CANCELLED = "A fault in another thread's launch has cancelled this one. Launch it again."


class Stream:
    """The one way to a backend's queue. Any thread may use it, and each gets its own errors."""

    def __init__(self, queue: Queue, info: DeviceInfo, *, checked: bool) -> None:
        self.queue, self.spec, self.heap = queue, info.spec, Heap(queue, info)
        self.lock = self.heap.lock
        self.pending: deque[Command] = deque()
        self.finished = Command(self.wait, Work(), (), None, None)
        """Stands for every command that ended well before `submit` returned."""
        self.failures = ending.Failures()
        self.last_fill = self._given_up = FINISHED
        """The end of the last command that is not among the pending ones."""
        self._has_failed = False
        self._base = self._sequence = self._unsettled_bytes = 0
        """The last command's number is the sum of the first two; see `faults.BASE`."""
        self._clean = np.full(STATUS_WORDS, CLEAN, np.uint64)
        self._clean[BASE] = 0
        self._status_in_place = self._clean.copy() if self.heap.in_place or not checked else None
        self._first_word = [0] if self._status_in_place is None else self._status_in_place.data
        self.status: Any = None
        if checked and self._status_in_place is not None:
            self.status = queue.wrap(self._status_in_place.view(np.uint8))
        elif checked:
            self.status = queue.allocate(self._clean.nbytes)
            self._reset_status()
        ending.busy[self] = 0

    def submit(
        self, work: Work, buffers: Sequence[Buffer], values: Any = None, probed: bool = False
    ) -> Command:
        """Queue some work. If it is `probed`, waiting for it won't wait for later commands."""
        if self.heap.pid != process[0]:
            self.heap.require_own_process()
        if observers or not work.heeds_faults:
            self._before(work, buffers)
        interrupt = None
        with self.lock:
            try:
                outcome = self._issue(work, buffers, values)
            except KeyboardInterrupt as error:  # some of it may have been queued
                outcome, interrupt = FINISHED, error
            else:
                if outcome is FINISHED and not self.pending and self._first_word[0] == CLEAN:
                    return self.finished
            command = Command(self.wait, work, buffers, values, origin(3))
            self._enter(command, outcome)
            if probed and command.sequence:
                command.probe = self._probe(command)
        if interrupt:
            self.abandon()
            raise interrupt
        if len(self.pending) > _MAX_PENDING:
            self.settle(command)
        return command

    def wait(self, command: Command | None = None) -> None:
        """Wait for one command or for all, and raise any error that is due."""
        self.settle(command)
        error = command.error if command else None
        if self.failures or error:
            with self.lock:
                error = self.failures.take(error, of_all=command is None)
        if error:
            raise error

    def allocate(self, nbytes: int) -> Allocation:
        if self._unsettled_bytes > _MAX_UNSETTLED_BYTES:
            self.settle()
        self._unsettled_bytes += nbytes
        try:
            return self.heap.allocate(nbytes)
        except DeviceMemoryError:
            self.settle()  # which lets go of the buffers that only commands kept alive
        return self.heap.allocate(nbytes)

    def settle(self, command: Command | None = None) -> None:
        """Wait until a command, or else the last one, is known to have worked or failed."""
        self.heap.require_own_process()
        if command is None:
            self._unsettled_bytes = 0
            for pending in reversed(tuple(self.pending)):
                self.settle(pending)
            self.last_fill.wait()
            return
        while command.sequence:
            with self.lock:
                marker, probe = command.marker, command.probe or self._probe(command)
            try:
                marker.wait()
                probe.marker.wait()
            except KeyboardInterrupt:
                self.abandon()
                raise
            with self.lock:
                if command.sequence == probe.sequence != 0:
                    self._resolve(probe)
                self.heap.free_released()

    def finish(self) -> None:
        """At exit. Work that was given up may be beyond stopping, and is not awaited."""
        if self.pending or self.last_fill is not self._given_up:
            self.settle()

    def abandon(self) -> None:
        """After Ctrl-C, give up the pending commands rather than leave the device busy."""
        self.queue.interrupt()
        with self.lock:
            # A status of zero cancels every group that has yet to start.
            if self.status is not None and self._status_in_place is not None:
                self._status_in_place[0] = 0
            elif self.status is not None:
                self.queue.overtake(self.status, np.zeros(8, np.uint8))
            error = DeviceError("This launch was interrupted. Launch it again.")
            for command in self.pending:
                self.last_fill = command.marker
                self._cancel(command, error)
            self.pending.clear()
            if self.status is not None:
                self.last_fill = self._reset_status()
            self._given_up = self.last_fill

    def take_numbers(self, count: int, *, through_base: bool) -> int:
        """For work of many launches, while it is issued. Returns the number before the first's.

        Work that goes `through_base` numbers its launches from 1, and adds `count` to the base.
        """
        before = self._last - 1
        if not through_base:
            self._sequence += count - 1
            return before
        if self.status is not None and before != self._base:
            self.queue.copy_in(self.status, 8 * BASE, np.array([before], np.uint64).view(np.uint8))
        self._base = self._clean[BASE] = before + count
        self._sequence = 0
        return before

    @property
    def _last(self) -> int:
        return self._base + self._sequence

    def _before(self, work: Work, buffers: Sequence[Buffer]) -> None:
        if work.name and not in_pool_task.get():
            task, written = TaskRecord(work.name, origin(), self.spec), work.writes
            modes = [INOUT if slot in written else IN for slot in range(len(buffers))]
            uses = [(x.allocation, x.extents, y) for x, y in zip(buffers, modes, strict=True)]
            for observer in tuple(observers):
                observer.add_task(task, uses)
        # Such work can't be taken back, so all that could fault before it must have ended.
        last = self.pending[-1] if self.pending else None
        if not work.heeds_faults and last and last.work.heeds_faults and self.status is not None:
            self.settle(last)

    def _issue(self, work: Work, buffers: Sequence[Buffer], values: Any) -> Marker | BaseException:
        if self._has_failed:
            for slot, buffer in enumerate(buffers):
                if buffer.allocation.flaws and (error := flaw_in(buffer, read=slot in work.reads)):
                    return error
            for slot in work.writes:
                if buffers[slot].allocation.flaws:
                    mend(buffers[slot])
        self._sequence = sequence = self._sequence + 1
        try:
            return work.issue(buffers, values, sequence)
        except Fault as fault:
            return work.explain(fault)
        except LaunchError as error:
            return error

    def _enter(self, command: Command, outcome: Marker | BaseException) -> None:
        if isinstance(outcome, BaseException):
            self._fail(command, outcome)
        else:
            command.sequence, command.marker = self._base + self._sequence, outcome
            self.pending.append(command)

    def _fail(self, command: Command, error: BaseException) -> None:
        is_new = not any(error is x for y in command.buffers for _, x in y.allocation.flaws)
        if is_new and isinstance(error, HeteroError):
            blame(error, command.origin)
        self.failures.note(command.thread, command.sequence or self._last, error)
        self._cancel(command, error)

    def _cancel(self, command: Command, error: BaseException) -> None:
        command.error, self._has_failed = error, True
        for slot in command.work.writes:
            spoil(command.buffers[slot], error)
        command.retire()

    def _probe(self, command: Command) -> Probe:
        if self._status_in_place is not None:
            return Probe(command.sequence, FINISHED, self._status_in_place)
        status = np.empty_like(self._clean)
        marker = self.queue.copy_out(self.status, 0, status.view(np.uint8))
        return Probe(command.sequence, marker, status)

    def _resolve(self, probe: Probe) -> None:
        pending, faulted = self.pending, int(probe.status[0])
        last, awaited = min(probe.sequence, faulted - 1), FINISHED
        while pending and pending[0].sequence <= last:
            done = pending.popleft()
            if done.marker is not awaited:
                awaited = done.marker
                awaited.wait()  # a download may have its last step to do, or a command an error
            done.retire()
        if faulted > probe.sequence:
            return
        status = probe.status.tolist()
        self._reset_status().wait()
        failed, *later = pending
        pending.clear()
        self._fail(failed, error := failed.work.explain(status))
        for command in later:
            is_on_loan = any(buffer.allocation.owner is ON_LOAN for buffer in command.buffers)
            if is_on_loan and not self.heap.in_place:  # nothing waits, so its arrays may be gone
                is_own = command.thread is failed.thread
                self._fail(command, error if is_own else DeviceError(_CANCELLED))
            else:
                command.probe = None
                self._enter(command, self._issue(command.work, command.buffers, command.values))

    def _reset_status(self) -> Marker:
        return self.queue.copy_in(self.status, 0, self._clean.view(np.uint8))
