"""A declared task as a command of a single device."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from hetero.backend import FINISHED, Marker
from hetero.compiler.faults import Fault, Site
from hetero.errors import HeteroError, LaunchError
from hetero.runtime.commands.stream import Allocation, Event
from hetero.runtime.launching.origin import blame, origin
from hetero.runtime.measuring.profile import recording
from hetero.runtime.measuring.task_records import note_task
from hetero.runtime.memory.buffer import Buffer, foreign
from hetero.runtime.memory.sections import IN

if TYPE_CHECKING:
    from hetero.runtime.device import Device


class DeclaredEvent(Event):
    """A declared task's place in a device's stream, which cancels it or hears of its failure."""

    __slots__ = ("_origin", "_used", "_written", "failure")

    def __init__(self, device: Device, name: str, arrays: Sequence[tuple[Any, int]]) -> None:
        super().__init__(device.stream)
        uses = [(array, mode) for array, mode in arrays if isinstance(array, Buffer)]
        buffers = [buffer for buffer, _ in uses]
        for buffer in buffers:
            if buffer.allocation.stream is not device.stream:
                raise foreign(buffer)
        written = [slot for slot, (_, mode) in enumerate(uses) if mode != IN]
        self._used = [buffer.allocation for buffer in buffers]
        self._written = [self._used[slot] for slot in written]
        self._origin = origin()
        self.failure: HeteroError | None = None
        if recording:
            note_task(recording, name, self._origin, buffers, written)

    def is_cancelled(self) -> bool:
        """Wait for the commands so far, and tell whether one that this task needs has failed."""
        self._stream.settle()
        self._stream.submit(_Question(self))
        return self._error is not None

    def _issue(self) -> Marker:
        if self.failure:
            raise Fault(Site(LaunchError, ""))
        return FINISHED

    def _uses(self) -> Collection[Allocation]:
        return self._used

    def _writes(self) -> Collection[Allocation]:
        return self._written

    def _explain(self, fault: Fault | list[int]) -> HeteroError:
        assert self.failure
        blame(self.failure, self._origin)
        return self.failure


class _Question(Event):
    """A command that does nothing, with the arrays of a task, which is cancelled if this is."""

    __slots__ = ("_task",)

    def __init__(self, task: DeclaredEvent) -> None:
        super().__init__(task._stream)
        self._task = task

    def _uses(self) -> Collection[Allocation]:
        return self._task._uses()

    def _writes(self) -> Collection[Allocation]:
        return self._task._writes()

    def _retire(self) -> None:
        super()._retire()
        self._task._error = self._task._error or self._error
