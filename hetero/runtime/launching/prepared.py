"""A prepared launch, and its plan for one space. Whatever runs a kernel issues one of these."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from hetero.backend import FINISHED, Capabilities, Launch, Marker
from hetero.compiler import faults
from hetero.compiler.frontend import Call
from hetero.compiler.ir import F32, F64, Span
from hetero.compiler.premises import MAX_SCRATCH_BYTES
from hetero.compiler.program import Program
from hetero.compiler.signature import array_names
from hetero.compiler.source import quote
from hetero.errors import HeteroError, InputError
from hetero.language.groups import Groups, axes
from hetero.runtime.commands.command import Work
from hetero.runtime.commands.observers import measure, observers
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching.pace import Pace
from hetero.runtime.launching.provisions import Provisions
from hetero.runtime.launching.spaces import actors, describe_key
from hetero.runtime.memory.buffer import Buffer, foreign

_MAX_ITEM_BYTES = 1 << 20


class PreparedLaunch:
    """A kernel in its harness, for one device and one set of argument types."""

    def __init__(self, stream: Stream, program: Program, tracing_seconds: float) -> None:
        self.tracing_seconds = tracing_seconds
        self.stream, self.program, self.name = stream, program, program.call.kernel.__name__
        self.guards, self.premises = program.account.guards, program.call.premises
        self.provisions = Provisions()
        names = _array_names(program.call)
        self.arrays, hazards = len(names), program.facts.hazards
        """How many of a launch's buffers, the last, are the kernel's."""
        self.array_names = ("",) * (program.facts.arguments - self.arrays) + names
        """What the user's kernel calls each memory; the harness's own come first, with no name."""
        self.executable: Any = None
        """The backend's own object, once it is compiled."""
        self.pace = Pace(program)
        self.groups_per_second = 0.0
        """As last measured in a reduction."""
        self.lookout: Any = None
        """What `hetero.runtime.races` has learnt about it."""
        self.is_proven = hazards.watch is None
        """Whether it has no race, provided that its arrays don't overlap."""
        self._rivals = [
            (k - self.arrays, [x - self.arrays for x in hazards.used if x != k])
            for k in hazards.changed
        ]

    @property
    def groups_at_once(self) -> int:
        """So many may always go into one launch."""
        return min(self.pace.safe, self.provisions.groups or self.pace.safe)

    def may_overlap(self, buffers: Sequence[Buffer]) -> bool:
        """A quick test for an array that the kernel writes, and that shares memory."""
        for slot, others in self._rivals:
            if (buffer := buffers[slot]).repeats:
                return True
            own = buffer.allocation
            for other in others:
                if (rival := buffers[other].allocation).low < own.high and own.low < rival.high:
                    return True
        return False


class Plan(Work):
    """All of a launch but its arguments' values."""

    def __init__(
        self, prepared: PreparedLaunch, space: Any, groups: range, geometry: Sequence[Any]
    ) -> None:
        """`geometry` has the harness's scalars, after the number of its first group."""
        self.prepared, self.space, self.groups, self.geometry = prepared, space, groups, geometry
        program, stream = prepared.program, prepared.stream
        self.name, self.guards, self.premises = prepared.name, prepared.guards, prepared.premises
        self._extras = prepared.provisions.memories
        self.reads, self.writes = program.read, program.written
        self._stream, self._heap, self._status = stream, stream.heap, stream.status
        self._count = len(groups)
        self.is_one_launch = 0 < len(groups) <= prepared.groups_at_once
        self._pack = partial(program.layout.pack, groups.start, *geometry)

    @cached_property
    def actors(self) -> tuple[range, ...]:
        return actors(self.space)

    @cached_property
    def is_sequential(self) -> bool:
        """Whether there is one index at most, or one item."""
        items = math.prod(axes(self.space.size)) if isinstance(self.space, Groups) else 1
        return items * math.prod(map(len, self.actors)) <= 1

    def over(self, groups: range) -> "Plan":
        return Plan(self.prepared, self.space, groups, self.geometry)

    def as_launch(self, buffers: Sequence[Buffer], values: Any, sequence: int) -> Launch:
        """What `issue` gives the queue, if the plan `is_one_launch`."""
        launch: Any = self.issue(buffers, values, sequence, Launch)
        return Launch(*launch)

    def issue(
        self,
        buffers: Sequence[Buffer],
        values: Any,
        sequence: int,
        take: Callable[..., Any] | None = None,
    ) -> Marker:
        memories, heap = [], self._heap
        for buffer in buffers:
            if (allocation := buffer.allocation).heap is not heap:
                raise foreign(buffer)
            memories.append(allocation.memory)
        for slot in self.writes:
            if reason := buffers[slot].read_only:
                name = self.prepared.array_names[slot]
                raise InputError(f"The kernel writes to `{name}`, but {reason}. Pass a copy.")
        if self._extras:
            memories += self._extras
            if self.prepared.provisions.groups:
                if not take:
                    return self._issue_in_turns(memories, values, sequence)
                values = (*values, 0)
        if self._status is not None:
            memories.append(self._status)
            values = (*values, sequence)
        prepared, count = self.prepared, self._count
        if take or (
            not observers and (self.is_one_launch or (count and prepared.pace.allows(count)))
        ):
            take = take or heap.queue.launch
            marker: Marker = take(prepared.executable, count, memories, self._pack(*values))
            return marker
        return self._issue_in_pieces(memories, values)

    def _issue_in_turns(self, memories: list[Any], values: Any, sequence: int) -> Marker:
        """As many groups at a time as have room in the scratch memory."""
        queue, prepared, marker = self._stream.queue, self.prepared, FINISHED
        status, number = ([], ()) if self._status is None else ([self._status], (sequence,))
        most = prepared.groups_at_once
        for done in range(0, self._count, most):
            count, packed = min(most, self._count - done), self._pack(*values, done, *number)
            launch = partial(queue.launch, prepared.executable, count, memories + status, packed)
            marker = measure(queue, launch, self._stream.spec, "kernel", self.name)
        return marker

    def _issue_in_pieces(self, memories: list[Any], scalars: Sequence[Any]) -> Marker:
        queue, prepared, groups = self._stream.queue, self.prepared, self.groups
        marker, queue.timed = FINISHED, True
        try:
            while groups:
                count = prepared.pace.next_size(len(groups))
                packed = prepared.program.layout.pack(groups.start, *self.geometry, *scalars)
                launch = partial(queue.launch, prepared.executable, count, memories, packed)
                marker = measure(queue, launch, self._stream.spec, "kernel", self.name)
                prepared.pace.observe(count, marker)
                groups = groups[count:]
        finally:
            queue.timed = False
        return marker

    def explain(self, fault: faults.Fault | list[int]) -> HeteroError:
        if isinstance(fault, list):
            fault = faults.decode(fault, self.prepared.program.facts.sites)
        site = fault.site
        array = "the array" if site.array is None else f"`{self.prepared.array_names[site.array]}`"
        problem = site.problem.format(value=fault.value, limit=fault.limit, array=array)
        heading = (
            f"In the kernel `{self.name}`, at {describe_key(self.space, fault.key)}, {problem}."
        )
        error = site.error(f"{heading}\n{quote(site.span)}" if site.span else heading)
        error.__cause__ = fault.__cause__
        return error


def shortcoming_for(program: Program, can: Capabilities) -> str | None:
    """What a device lacks for a program, and the remedy."""
    facts, code = program.facts, program.call.kernel.__code__
    if not can.float64 and F64 in facts.types:
        return (
            "It has no float64, which this line needs. Use float32 arrays, `np.float32(x)` for a "
            "Python float that is computed with, and NumPy's functions for `math`'s.\n"
        ) + quote(facts.float64_at or Span(code.co_filename, code.co_firstlineno, 0, 1000))
    if not (can.exact_float32 or program.fast) and F32 in facts.types:
        other = "float64" if can.float64 else "another device"
        return f"Its float32 is not exact. Use {other}, or `fast=True` to accept other bits."
    return None


def problem_with(program: Program) -> str | None:
    """Why a device can't run a program, and the remedy."""
    target, items = program.target, math.prod(axes(program.call.group_size))
    bytes_in = program.facts.bytes_in
    if items > target.max_group_size:
        return f"Its groups have at most {target.max_group_size} items. Make them smaller."
    if bytes_in["local"] > target.local_bytes:
        return (
            f"The group's arrays take {bytes_in['local']:,} bytes of local memory, and it has "
            f"{target.local_bytes:,}. Make them smaller, or reduce fewer fields at once."
        )
    if bytes_in["item"] * items > _MAX_ITEM_BYTES:
        return (
            f"Its `group.private` arrays take {bytes_in['item'] * items:,} bytes for a group, and "
            f"may take {_MAX_ITEM_BYTES:,}. Make them smaller, or pass arrays in."
        )
    if program.facts.scratch_bytes > MAX_SCRATCH_BYTES:
        return (
            f"The arrays that it must keep take {program.facts.scratch_bytes:,} bytes of scratch "
            f"memory for one index, and may take {MAX_SCRATCH_BYTES:,}. Make them smaller, work on "
            "a part at a time, or pass in an array to hold them."
        )
    return None


def _array_names(call: Call) -> tuple[str, ...]:
    """Every harness takes the kernel's arguments last, as one tuple."""
    code, arguments = call.kernel.__code__, call.parameters[-1].fields
    names = list(code.co_varnames[1 : code.co_argcount])
    if code.co_flags & inspect.CO_VARARGS:
        rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
        names += [f"{rest}[{k}]" for k in range(len(arguments))]
    return tuple(x for pair in zip(arguments, names, strict=False) for x in array_names(*pair))
