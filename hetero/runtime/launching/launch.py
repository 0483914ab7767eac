"""One launch of a compiled harness, and the words for its fault."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from hetero.backend import FINISHED, Marker
from hetero.compiler import faults
from hetero.compiler.source import quote
from hetero.errors import HeteroError, InputError
from hetero.runtime.commands.stream import Allocation, Event, Stream
from hetero.runtime.launching.executables import Executable
from hetero.runtime.launching.origin import blame, origin
from hetero.runtime.launching.spaces import describe_key
from hetero.runtime.measuring.profile import recording
from hetero.runtime.measuring.task_records import note_task
from hetero.runtime.memory.buffer import Buffer, foreign


class Plan(NamedTuple):
    """All of a launch but its arguments' values."""

    executable: Executable
    space: Any
    groups: range
    geometry: Sequence[Any]
    """The harness's scalars, after the number of its first group."""


class Launch(Event):
    __slots__ = ("_buffers", "_origin", "_plan", "_scalars")

    def __init__(
        self, stream: Stream, plan: Plan, scalars: list[Any], buffers: list[Buffer]
    ) -> None:
        super().__init__(stream)
        self._plan, self._scalars, self._buffers = plan, scalars, buffers
        self._origin = origin()
        for slot in plan.executable.program.written:
            if reason := buffers[slot].read_only:
                name = plan.executable.array_names[slot]
                raise InputError(f"The kernel writes to `{name}`, but {reason}. Pass a copy.")
        if recording:
            executable = plan.executable
            note_task(recording, executable.name, self._origin, buffers, executable.program.written)

    def _issue(self) -> Marker:
        stream, (executable, _, groups, geometry) = self._stream, self._plan
        memories = []
        for buffer in self._buffers:
            if buffer.allocation.stream is not stream:
                raise foreign(buffer)
            memories.append(buffer.allocation.memory)
        scalars, count = self._scalars, len(groups)
        if stream.status is not None:
            memories.append(stream.status)
            scalars = [*scalars, self._sequence]
        pace = executable.pace
        if count and not recording and (count <= pace.safe or pace.allows(count)):
            packed = executable.program.layout.pack(groups.start, *geometry, *scalars)
            return stream.queue.launch(executable.handle, count, memories, packed)
        return self._issue_in_pieces(memories, scalars)

    def _issue_in_pieces(self, memories: list[Any], scalars: list[Any]) -> Marker:
        queue, (executable, _, groups, geometry) = self._stream.queue, self._plan
        marker, queue.timed = FINISHED, True
        try:
            while groups:
                count = executable.pace.next_size(len(groups))
                packed = executable.program.layout.pack(groups.start, *geometry, *scalars)
                launch = partial(queue.launch, executable.handle, count, memories, packed)
                marker = self._stream.issue(launch, "kernel", executable.name, 0)
                executable.pace.observe(count, marker)
                groups = groups[count:]
        finally:
            queue.timed = False
        return marker

    def _uses(self) -> Collection[Allocation]:
        return [buffer.allocation for buffer in self._buffers]

    def _writes(self) -> Collection[Allocation]:
        return [self._buffers[slot].allocation for slot in self._plan.executable.program.written]

    def _retire(self) -> None:
        super()._retire()
        self._buffers = []

    def _explain(self, fault: faults.Fault | list[int]) -> HeteroError:
        executable = self._plan.executable
        if isinstance(fault, list):
            fault = faults.decode(fault, executable.program.facts.sites)
        site, kernel = fault.site, executable.program.call.kernel.__name__
        array = "the array" if site.array is None else f"`{executable.array_names[site.array]}`"
        other = describe_key(self._plan.space, fault.limit) if "{other}" in site.problem else ""
        problem = site.problem.format(
            value=fault.value, limit=fault.limit, array=array, other=other
        )
        heading = (
            f"In the kernel `{kernel}`, at {describe_key(self._plan.space, fault.key)}, {problem}."
        )
        error = site.error(f"{heading}\n{quote(site.span)}" if site.span else heading)
        error.__cause__ = fault.__cause__
        blame(error, self._origin)
        return error
