"""Tells the open profiles what the devices do."""

import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from hetero.backend import FINISHED, Marker, Queue
from hetero.runtime.commands.origin import Origin
from hetero.runtime.memory.sections import Extents

Activity: TypeAlias = Literal["kernel", "copy", "compile", "host"]


@dataclass(frozen=True, slots=True)
class Record:
    """One piece of work."""

    device: str
    kind: Activity
    name: str
    """A kernel's name, or for a copy "to device" or "to host"."""
    start: float
    """In seconds since the profile began."""
    seconds: float
    nbytes: int = 0
    """What a copy moved."""


@dataclass(eq=False)
class TaskRecord:
    """One launch."""

    name: str
    origin: Origin
    device: str
    """Where it ran; on a pool this is empty until then."""
    after: Sequence["TaskRecord"] = ()


class Observer(Protocol):
    def add(self, record: Record, marker: Marker) -> None: ...

    def add_task(self, task: TaskRecord, uses: Sequence[tuple[object, Extents, int]]) -> None:
        """`uses` has the memory, the extents and the mode of each of its arrays."""


observers: list[Observer] = []
"""The profiles whose blocks are open, in any thread."""
in_pool_task = ContextVar("in_pool_task", default=False)
"""Whether this thread is running a pool's task, which the pool has told of itself."""


def measure(
    queue: Queue,
    command: Callable[[], Marker],
    device: str,
    kind: Activity,
    name: str,
    nbytes: int = 0,
) -> Marker:
    """Queue a command. For an open profile, its timers are on."""
    if not observers:
        return command()
    start, was_timed, queue.timed = time.perf_counter(), queue.timed, True
    try:
        marker = command()
    finally:
        queue.timed = was_timed
    report(Record(device, kind, name, start, time.perf_counter() - start, nbytes), marker)
    return marker


def report(record: Record, marker: Marker = FINISHED) -> None:
    """`record.start` is on `time.perf_counter`'s scale."""
    for observer in tuple(observers):
        observer.add(record, marker)
