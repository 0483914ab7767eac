"""Launches that are prepared once, and replayed many times.

A backend that `Replays` gets the launches of several repetitions as one list. Their sequence
numbers are fixed in it, so the list ends with a launch that moves on the status's base.
"""

import copy
import operator
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np

from hetero.backend import FINISHED, Launch, Marker, Replays
from hetero.compiler import faults
from hetero.errors import HeteroError, InputError
from hetero.language.kernel import built_in
from hetero.language.trees import leaves
from hetero.language.types import Array, Integer
from hetero.runtime.commands.command import Command, Event, Work
from hetero.runtime.commands.observers import observers
from hetero.runtime.commands.origin import Origin, file_and_line, origin
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.launching.planner import Planner
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.launching.wrapper import described
from hetero.runtime.memory.allocator import Block
from hetero.runtime.memory.buffer import Buffer, Home
from hetero.runtime.memory.exchange import is_foreign
from hetero.runtime.memory.heap import Allocation
from hetero.runtime.races.lookout import Lookouts

built_in(globals())

_LONGEST_LIST = 256
_LAUNCHES_NATIVELY, _LAUNCHES_IN_A_LOOP = 1 << 16, 1 << 10
"""So many make one command. Between commands, a replay sees whether it has failed."""
_MOST_COMMANDS = 256


class _Step(NamedTuple):
    plan: Plan
    buffers: Sequence[Buffer]
    scalars: Sequence[Any]
    origin: Origin


class Recording:
    """What `with device.record()` gives. It keeps its buffers alive, and fixes all else."""

    def __init__(
        self,
        home: Home,
        stream: Stream,
        planner: Planner,
        lookouts: Lookouts,
        recordings: dict[int, "Recording"],
    ) -> None:
        """`recordings` has the device's open ones, by thread."""
        self._home, self._stream, self._planner, self._lookouts = home, stream, planner, lookouts
        self._open, self._state = recordings, "new"
        self._steps: list[_Step] = []
        self._works: list[Work] | None = None
        """What runs each step, once no race check is on trial."""
        self._lists: dict[int, Any] = {}
        """The backend's, by their repetitions."""
        self._buffers: dict[tuple[Allocation, tuple[int, ...]], Buffer] = {}
        self._reads: list[int] = []
        self._writes: list[int] = []

    def __repr__(self) -> str:
        return f"<recording of {len(self._steps)} launches on {self._home.spec}>"

    def __enter__(self) -> Self:
        if threading.get_ident() in self._open:
            raise refusal("Another recording", "Record its launches in this one")
        if self._state != "new":
            raise InputError("This recording has been made. Call `record()` for another.")
        self._open[threading.get_ident()], self._state = self, "open"
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        del self._open[threading.get_ident()]
        self._state = "broken" if kind else "made"

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the runtime's own use: preparing a launch may need others, which are to run now."""
        del self._open[threading.get_ident()]
        try:
            yield
        finally:
            self._open[threading.get_ident()] = self

    def add(self, plan: Plan, buffers: Sequence[Buffer], scalars: Sequence[Any]) -> None:
        """For the runtime's own use."""
        plan.as_launch(buffers, scalars, 0)  # which refuses now what it would in a replay
        if not plan.groups:
            return
        with self.paused():
            self._lookouts.escort(plan, buffers, scalars, in_chunks=False)  # which compiles
        self._steps.append(_Step(plan, buffers, scalars, origin()))
        slots = [self._slot(buffer) for buffer in buffers]
        self._reads += {slots[k] for k in plan.reads}.difference(self._writes, self._reads)
        self._writes += {slots[k] for k in plan.writes}.difference(self._writes)

    def replay(self, times: int = 1) -> Event:
        """Run the recorded launches, so many times over. It returns as a launch does."""
        if threading.get_ident() in self._open:
            raise refusal("A replay", "Record its launches again, or replay it afterwards")
        if self._state != "made":
            raise InputError("Only a recording whose `with` block has ended well can be replayed.")
        if not isinstance(times, int | np.integer) or times < 0:
            raise InputError(f"`times` is a count from 0 up, not {times!r}.")
        stream, buffers = self._stream, [*self._buffers.values()]
        try:
            event = self._repeat(buffers, operator.index(times) if self._steps else 0)
        except KeyboardInterrupt:
            stream.abandon()
            raise
        if stream.heap.has_imported(buffers):
            event.wait()
        return event

    def _slot(self, buffer: Buffer) -> int:
        self._buffers.setdefault(key := (buffer.allocation, buffer.extents), buffer)
        return list(self._buffers).index(key)

    def _repeat(self, buffers: list[Buffer], times: int) -> Command:
        stream, done, last = self._stream, 0, self._stream.finished
        running: deque[Command] = deque()
        while done < times and not last.error:
            if self._works is None:
                last, count = self._try(buffers, done, times)
            else:
                passes = self._passes(self._works, range(done, times), times)
                last, count = stream.submit(passes, buffers), len(passes.repetitions)
            done += count
            running.append(last)
            while done < times and running and (running[0].done() or len(running) > _MOST_COMMANDS):
                stream.settle(oldest := running.popleft())
                last = oldest if oldest.error else last
        return last

    def _try(self, buffers: list[Buffer], done: int, times: int) -> tuple[Command, int]:
        """Run one repetition, if a clean race check of it would be the last that is needed."""
        escorts = [self._lookouts.escort(*step[:3], in_chunks=False) for step in self._steps]
        works = [x.work(step.plan) for x, step in zip(escorts, self._steps, strict=True)]
        if done or not any(escort.acquit for escort in escorts):
            self._works = works
            return self._stream.finished, 0
        command = self._stream.submit(_Passes(self, works, range(1), times), buffers)
        self._stream.settle(command)
        for escort in escorts:
            if escort.acquit and not command.error:
                escort.acquit()
        return command, 1

    def _passes(self, works: list[Work], left: range, times: int) -> "_Passes":
        queue, length = self._stream.queue, len(works)
        is_plain = all(isinstance(work, Plan) and work.is_one_launch for work in works)
        if observers or not (is_plain and isinstance(queue, Replays)):
            return _Passes(self, works, left[: -(-_LAUNCHES_IN_A_LOOP // length)], times)
        unrolled = 1 << max(1, min(len(left), _LONGEST_LIST // length)).bit_length() - 1
        passes = min(len(left) // unrolled, -(-_LAUNCHES_NATIVELY // (unrolled * length)))
        if unrolled not in self._lists:
            launches = self._listed(works, unrolled)
            with self._stream.lock:
                self._lists[unrolled] = queue.record(launches)
        listed = queue, self._lists[unrolled], passes
        return _Passes(self, works, left[: passes * unrolled], times, listed)

    def _listed(self, works: list[Any], repetitions: int) -> list[Launch]:
        steps, stream = [*zip(works, self._steps, strict=True)] * repetitions, self._stream
        launches = [
            work.as_launch(step.buffers, step.scalars, sequence)
            for sequence, (work, step) in enumerate(steps, 1)
        ]
        if stream.status is not None:
            memory = Allocation(stream.heap, Block(stream.status, 8 * faults.STATUS_WORDS), stream)
            status = Buffer(self._home, memory, np.dtype(np.uint64), (faults.STATUS_WORDS,))
            scalars: list[Any] = []
            parameters = flatten((status[faults.BASE :][:1], np.uint64(len(steps))), scalars, [])
            plan = self._planner.plan(_move_base, 1, parameters, [status], scalars, at_hand=False)
            # With the number 0, it is cancelled only once the base has passed a fault's number.
            launches.append(plan.as_launch([status], scalars, 0))
        return launches


class _Passes(Work):
    """Some repetitions of a recording, as one command."""

    def __init__(
        self,
        recording: Recording,
        works: Sequence[Work],
        repetitions: range,
        times: int,
        listed: tuple[Replays, Any, int] | None = None,
    ) -> None:
        self.reads, self.writes = recording._reads, recording._writes
        self.repetitions, self._times, self._listed = repetitions, times, listed
        self._stream, self._steps, self._works = recording._stream, recording._steps, works
        self._before = self._current = 0
        """The number of the launch before its first, and the place of the one being issued."""
        self._issued: list[Work] = []

    def issue(self, buffers: Sequence[Buffer], values: Any, sequence: int) -> Marker:
        length, marker, self._issued = len(self._steps), FINISHED, []
        count = length * len(self.repetitions)
        self._before = self._stream.take_numbers(count, through_base=bool(self._listed))
        if self._listed:
            queue, launches, passes = self._listed
            return queue.replay(launches, passes)
        for self._current in range(count):
            work, step = self._works[self._current % length], self._steps[self._current % length]
            # Other work than a plan remembers its last issue, in order to explain a fault.
            self._issued.append(work := work if type(work) is Plan else copy.copy(work))
            marker = work.issue(step.buffers, step.scalars, sequence + self._current)
        return marker

    def explain(self, fault: faults.Fault | list[int]) -> HeteroError:
        place = fault[0] - self._before - 1 if isinstance(fault, list) else self._current
        repetition, number = divmod(place, len(self._steps))
        error = (self._issued[place] if self._issued else self._works[number]).explain(fault)
        text = f"{error}\nIn repetition {self.repetitions[repetition] + 1} of {self._times}"
        if recorded := self._steps[number].origin:
            text += ", of the launch recorded at {}:{}".format(*file_and_line(recorded))
        error.args = (text,)
        return error


def _move_base(index: Integer, base: Array, launches: Integer) -> None:
    base[index] += launches


def refusal(what: str, remedy: str) -> InputError:
    return InputError(f"{what} can't be part of a recording. {remedy}.")


def require_buffers(kernel: Any, arguments: tuple[Any, ...], out: Any = None) -> None:
    """Refuse another library's array, which a replay could not keep up to date."""
    name, parameters = described(kernel)
    places = [*(f"`{x}`" for x in parameters), *["an operand"] * len(arguments)]
    for place, argument in (*zip(places, arguments, strict=False), ("`out`", out)):
        for leaf in leaves(argument):
            if type(leaf) is not Buffer and is_foreign(leaf):
                what = f"The {type(leaf).__name__} for {place} of `{name}`"
                raise refusal(what, "Pass a buffer, from `array` or `from_dlpack`")
