"""One launch on a pool, and the tasks that it must follow."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from hetero.errors import DeviceMemoryError, HeteroError, InputError
from hetero.pool.tasks.members import Member, Use
from hetero.pool.tasks.placement import Job
from hetero.pool.tasks.storage import Storage, Versions
from hetero.runtime.commands.command import Event
from hetero.runtime.commands.ending import unreported
from hetero.runtime.commands.observers import TaskRecord, observers
from hetero.runtime.commands.origin import Origin, blame
from hetero.runtime.memory.buffer import Buffer, foreign
from hetero.runtime.memory.sections import IN, INOUT, OUT, Section

_SPARE_SECTIONS = 1024
_NOTHING: Any = ()


class Keeper(Protocol):
    """What a task needs of its scheduler."""

    def wait(self, task: Task) -> None: ...

    def new_storage(self, size: int, dtype: np.dtype[Any]) -> Storage: ...


class Task(Event):
    """A node of the graph. If its job has no runners, it is a turn that the user's thread takes."""

    __slots__ = (
        *("arguments", "backlog", "dependants", "error", "finished", "followers", "job", "number"),
        *("origin", "priority", "record", "scalars", "scheduler", "thread", "uses", "waiting"),
    )

    def __init__(
        self,
        scheduler: Keeper,
        job: Job,
        arguments: tuple[Any, ...] = (),
        scalars: Any = (),
        priority: float = 0,
        origin: Origin = None,
    ) -> None:
        self.scheduler, self.priority, self.origin = scheduler, priority, origin
        self.job = job
        self.arguments = arguments
        self.scalars: list[Any] = scalars
        self.uses: list[Use] = []
        self.number = self.waiting = 0
        """Its place in the program, and how many of its predecessors have not finished."""
        self.dependants: list[Task] = []
        """The tasks that need its result, and are cancelled if it fails."""
        self.followers: list[Task] = []
        """Those that only wait to write what it reads."""
        self.backlog = 0.0
        self.finished = False
        self.error: BaseException | None = None
        self.record: TaskRecord | None = None

    def done(self) -> bool:
        return self.finished

    def wait(self) -> None:
        self.scheduler.wait(self)

    def run(self, member: Member) -> float | BaseException:
        """The seconds that it took, or what it raised."""
        if self.record:
            self.record.device = member.label
        try:
            return self.job.runners[member].run(member, self.uses, self.arguments, self.scalars)
        except BaseException as error:  # whatever ended the thread would hang every wait
            return error

    def fail(self, error: BaseException) -> None:
        self.error = error
        if isinstance(error, HeteroError):
            blame(error, self.origin)

    def versions_of(self, buffer: Buffer) -> Versions:
        versions = buffer.allocation
        if type(versions) is not Versions or versions.owner is not self.scheduler:
            raise foreign(buffer)
        return versions

    def depend_on(self, earlier: Task) -> None:
        if earlier.finished:
            self.error = self.error or earlier.error
        else:
            self.waiting += 1
            earlier.dependants.append(self)

    def link(self, buffers: Sequence[Buffer]) -> None:
        """Join the graph."""
        uses, self.thread = self.uses, threading.current_thread()
        for buffer, mode in zip(buffers, self.job.modes, strict=True):
            storage = self.versions_of(buffer).storage
            section = storage.sections.known.get(buffer.extents) or self._section(storage, buffer)
            if mode == OUT and not self._overwrites(buffer, buffers):
                mode = INOUT
            uses.append((storage, section, mode))
        needed, may_wait_for_readers = set(), False
        for slot, (_, section, mode) in enumerate(uses):
            for other in section.neighbours:
                writer = other.writer
                if (
                    writer
                    and writer not in needed
                    and not (writer.error and self._mends(slot, other))
                ):
                    needed.add(writer)
                    self.depend_on(writer)
                if mode != IN and other.readers:
                    may_wait_for_readers = True
        if may_wait_for_readers:
            for slot, (_, _, mode) in enumerate(uses):
                if mode != IN:
                    self._follow_readers(slot, buffers[slot], needed)
        for _, section, mode in uses:
            section.use(self, mode)
            if (count := len(section.readers)) > 15 and not count & (count - 1):
                section.readers = [reader for reader in section.readers if not reader.finished]
        if self.record:
            for observer in tuple(observers):
                observer.add_task(self.record, [(x, y.extents, mode) for x, y, mode in uses])

    def _mends(self, slot: int, flawed: Section) -> bool:
        """Whether the failure of a section's writer is known, and this task needs nothing of it."""
        writer = flawed.writer
        if not writer.finished or writer.error in unreported:
            return False
        if isinstance(writer.error, InputError):  # it was refused, and wrote nothing
            return True
        if slot in self.job.reads:
            return False
        if self.uses[slot][1].covers(flawed):
            flawed.writer = None
        return True

    def _overwrites(self, buffer: Buffer, buffers: Sequence[Buffer]) -> bool:
        """Whether the space covers a buffer, and no other argument could see its old cells."""
        sharing = [other for other in buffers if other.allocation is buffer.allocation]
        return len(sharing) == 1 and self.job.covered in (None, buffer.shape)

    def _follow_readers(self, slot: int, buffer: Buffer, needed: set[Task]) -> None:
        """Wait for those who read what this task writes, or else leave them the old version."""
        storage, section, mode = self.uses[slot]
        readers = [
            reader
            for other in section.neighbours
            for reader in other.readers
            if not reader.finished and reader not in needed
        ]
        if readers and mode == OUT and section.size == storage.whole.size:
            with suppress(DeviceMemoryError):
                versions = self.versions_of(buffer)
                storage = versions.storage = self.scheduler.new_storage(buffer.size, buffer.dtype)
                self.uses[slot] = storage, storage.sections.find(buffer.extents), mode
                return
        self.waiting += len(readers)
        for reader in readers:
            reader.followers.append(self)

    def _section(self, storage: Storage, buffer: Buffer) -> Section:
        """A new section. From time to time, those that nothing needs any more are forgotten."""
        sections = storage.sections
        if len(sections.known) > storage.most_sections + _SPARE_SECTIONS:
            kept = {storage.whole, *(section for _, section, _ in self.uses)}
            sections.keep_only(lambda x: x in kept or x in storage.copies or _is_wanted(x))
            storage.most_sections = 2 * len(sections.known)
        return sections.find(buffer.extents)

    def release(self) -> None:
        """Let go of all that a finished task has no need of."""
        self.finished = True
        self.arguments = ()
        self.scalars = self.uses = self.dependants = self.followers = _NOTHING


def _is_wanted(section: Section) -> bool:
    """Whether a later task may have to wait for one of a section's, or be cancelled by it."""
    writer = section.writer
    if writer and (not writer.finished or writer.error):
        return True
    return not all(reader.finished for reader in section.readers)
