"""The one kind of command that a stream takes: some work, on some buffers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hetero.backend import FINISHED, Marker
from hetero.compiler.faults import Fault
from hetero.errors import HeteroError
from hetero.runtime.commands.ending import unreported
from hetero.runtime.commands.origin import Origin
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import Section


class _Own(threading.local):
    """Quicker to ask than `threading.current_thread`."""

    def __init__(self) -> None:
        self.thread = threading.current_thread()


_own = _Own()


class Event(ABC):
    """Work that may still be running."""

    __slots__ = ()

    @abstractmethod
    def done(self) -> bool:
        """Whether it has ended, well or not. Does not block."""

    @abstractmethod
    def wait(self) -> None:
        """Block until it has ended, and raise the error of any launch that failed."""

    def __repr__(self) -> str:
        return f"<event: {'done' if self.done() else 'pending'}>"


class Work:
    """What a command does, apart from its arguments. As it is, it does nothing."""

    __slots__ = ()
    name = ""
    """Empty unless it is a task of the user's."""
    reads: Sequence[int] = ()
    writes: Sequence[int] = ()
    """Which of a command's buffers it may read, and may change."""
    heeds_faults = True
    """Whether it has no effect after a fault, or none that matters, so that it can be run again."""

    def issue(self, buffers: Sequence[Buffer], values: Any, sequence: int) -> Marker:
        """Call the queue. Work that is done in the call may raise a `Fault` or a `LaunchError`."""
        return FINISHED

    def explain(self, fault: Fault | list[int]) -> HeteroError:
        """The error for a fault, or for the status words that tell of one."""
        raise NotImplementedError


class Probe(NamedTuple):
    """Once `marker` is done, `status` tells how the commands up to `sequence` went."""

    sequence: int
    marker: Marker
    status: Any


class Command(Event):
    __slots__ = (
        *("_wait", "buffers", "error", "marker", "origin"),
        *("probe", "sequence", "thread", "values", "work"),
    )

    def __init__(
        self,
        wait: Callable[["Command"], None],
        work: Work,
        buffers: Sequence[Buffer],
        values: Any,
        origin: Origin,
    ) -> None:
        self._wait, self.work, self.buffers, self.values = wait, work, buffers, values
        self.origin, self.thread = origin, _own.thread
        self.marker = FINISHED
        self.sequence = 0
        """Its number while it is pending."""
        self.error: BaseException | None = None
        self.probe: Probe | None = None

    def done(self) -> bool:
        return not self.sequence or self.marker.done()

    def wait(self) -> None:
        self._wait(self)

    def uses(self, buffer: Buffer) -> bool:
        return any(own.allocation is buffer.allocation for own in self.buffers)

    def writes(self, buffer: Buffer) -> bool:
        own = self.buffers
        return bool(own) and any(own[k].allocation is buffer.allocation for k in self.work.writes)

    def retire(self) -> None:
        self.sequence, self.marker, self.probe = 0, FINISHED, None
        self.buffers, self.values = (), None


def spoil(buffer: Buffer, error: BaseException) -> None:
    """Note that a buffer lacks what a command was to write."""
    mend(buffer)
    buffer.allocation.flaws += ((Section(buffer.extents), error),)


def flaw_in(buffer: Buffer, *, read: bool) -> BaseException | None:
    """The error that forbids a use of a buffer.

    Once it has been raised, only reading is forbidden; and not even that in memory which its owner
    may have overwritten unseen.
    """
    is_lasting = read and buffer.allocation.owner is None
    for section, error in buffer.allocation.flaws:
        if (is_lasting or error in unreported) and section.overlaps(Section(buffer.extents)):
            return error
    return None


def mend(buffer: Buffer) -> None:
    """Note that a buffer is being overwritten."""
    allocation, section = buffer.allocation, Section(buffer.extents)
    allocation.flaws = tuple((x, y) for old, y in allocation.flaws for x in old.without(section))
