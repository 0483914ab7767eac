"""Where the time goes: kernels and copies by the device's timers, compilation by the host's."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from hetero.backend import FINISHED, Marker, Queue
from hetero.runtime.measuring.task_records import TaskRecord, write_graph
from hetero.runtime.measuring.trace import Record, Work, summary, write_trace

__all__ = ["Profile", "profile"]

recording: list["Profile"] = []
"""The profiles whose blocks are open, in any thread."""


class Profile:
    """What every device of this process did inside `with ht.profile()`. Print it for a table."""

    def __init__(self) -> None:
        self.tasks: list[TaskRecord] = []
        """Each launch, in the program's order, for `write_graph`."""
        self._origin = time.perf_counter()
        self._records: list[Record] = []
        self._running: deque[tuple[Record, Marker]] = deque()
        self._lock = threading.Lock()

    @property
    def records(self) -> list[Record]:
        """Each kernel, copy and compilation, by its start. This waits for any that still run."""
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
        write_graph(self.tasks, Path(path))

    def __str__(self) -> str:
        return summary(self.records)

    def _add(self, record: Record, marker: Marker) -> None:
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
    recording.append(opened)
    try:
        yield opened
    finally:
        recording.remove(opened)


def measure(
    queue: Queue, command: Callable[[], Marker], device: str, kind: Work, name: str, nbytes: int = 0
) -> Marker:
    """Queue a command with its timers on, and tell the open profiles."""
    start, was_timed, queue.timed = time.perf_counter(), queue.timed, True
    try:
        marker = command()
    finally:
        queue.timed = was_timed
    report(Record(device, kind, name, start, time.perf_counter() - start, nbytes), marker)
    return marker


@contextmanager
def compiling(device: str, name: str) -> Iterator[None]:
    """Tell the open profiles how long the block took to compile a kernel."""
    start = time.perf_counter()
    yield
    report(Record(device, "compile", name, start, time.perf_counter() - start))


def report(record: Record, marker: Marker = FINISHED) -> None:
    """Tell the open profiles of some work, whose `start` is on `time.perf_counter`'s scale."""
    for opened in tuple(recording):
        opened._add(record, marker)
