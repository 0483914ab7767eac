"""Where the time goes: kernels and copies by the device's timers, compilation by the host's."""

import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from hetero.backend import Marker
from hetero.display import html_table
from hetero.host.tables import format_table
from hetero.runtime.commands.observers import Record, TaskRecord, observers
from hetero.runtime.measuring.task_graph import Use, write_graph
from hetero.runtime.measuring.trace import summary, write_trace
from hetero.runtime.memory.sections import Extents


class Profile:
    """What every device of this process did inside `with ht.profile()`. Print it for a table."""

    def __init__(self) -> None:
        self._tasks: dict[TaskRecord, list[Use]] = {}
        """Each launch, in the program's order."""
        self._memories: weakref.WeakKeyDictionary[object, object] = weakref.WeakKeyDictionary()
        self._origin = time.perf_counter()
        self._records: list[Record] = []
        self._running: deque[tuple[Record, Marker]] = deque()
        self._lock = threading.Lock()

    @property
    def records(self) -> list[Record]:
        """Each kernel, copy and compilation, by its start. This waits for any that still run.

        Each has `device`, `kind`, `name`, `start`, `seconds` and `nbytes`.
        """
        with self._lock:
            while self._running:
                self._running[0][1].wait()
                self._settle()
            return sorted(self._records, key=lambda record: record.start)

    def write_trace(self, path: str | PathLike[str]) -> None:
        """Write a timeline that Perfetto and chrome://tracing open."""
        write_trace(self.records, Path(path))

    def write_graph(self, path: str | PathLike[str]) -> None:
        """Write the launches, and which had to wait for which, in Graphviz's language."""
        write_graph(self._tasks, Path(path))

    def __str__(self) -> str:
        return format_table(*summary(self.records), labels=3)

    def _repr_html_(self) -> str:
        return html_table(*summary(self.records), labels=3, title="Profile")

    def add_task(self, task: TaskRecord, uses: Sequence[tuple[object, Extents, int]]) -> None:
        """Each memory gets a token, which neither keeps it alive nor passes to a later one."""
        token = self._memories.setdefault
        self._tasks[task] = [(token(memory, object()), view, mode) for memory, view, mode in uses]

    def add(self, record: Record, marker: Marker) -> None:
        with self._lock:
            self._running.append((record, marker))
            while self._running and self._running[0][1].done():
                self._settle()

    def _settle(self) -> None:
        record, marker = self._running.popleft()
        start, stop = marker.times() or (record.start, record.start + record.seconds)
        self._records.append(replace(record, start=start - self._origin, seconds=stop - start))


@contextmanager
def profile() -> Iterator[Profile]:
    """Record what is queued inside the block, on any device and from any thread."""
    opened = Profile()
    observers.append(opened)
    try:
        yield opened
    finally:
        observers.remove(opened)
