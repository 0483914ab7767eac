"""What a stream keeps track of: commands, and the memory that they use."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from hetero.backend import FINISHED, Bytes, Marker
from hetero.compiler import faults
from hetero.errors import HeteroError
from hetero.runtime.memory.allocator import Block

if TYPE_CHECKING:
    from hetero.runtime.commands.stream import Stream


class Allocation:
    """A backend's memory, freed when its last buffer and its last pending command are gone."""

    __slots__ = ("__weakref__", "host", "memory", "nbytes", "owner", "stream")

    def __init__(self, stream: Stream, block: Block, owner: Any = None) -> None:
        """`owner`, if given, is the outside object that the memory belongs to."""
        self.stream, self.owner = stream, owner
        self.memory, self.nbytes, self.host = block

    def __del__(self) -> None:
        if self.owner is None:
            self.stream.release(Block(self.memory, self.nbytes, self.host))


class Event:
    """A command that may still be running."""

    __slots__ = ("_error", "_marker", "_probe", "_sequence", "_stream")

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._marker = FINISHED
        self._sequence = 0
        """Its number while it is pending."""
        self._error: BaseException | None = None
        self._probe: Probe | None = None

    def __repr__(self) -> str:
        return f"<event: {'done' if self.done() else 'pending'}>"

    def done(self) -> bool:
        """Whether it has ended, well or not. Does not block."""
        return not self._sequence or self._marker.done()

    def wait(self) -> None:
        """Block until it has ended, and raise the error of any launch that failed."""
        self._stream.wait(self)

    def _issue(self) -> Marker:
        return FINISHED

    def _uses(self) -> Collection[Allocation]:
        return ()

    def _writes(self) -> Collection[Allocation]:
        return ()

    def _explain(self, fault: faults.Fault | list[int]) -> HeteroError:
        """The error for a fault, or for the status words that tell of one."""
        raise NotImplementedError

    def _retire(self) -> None:
        self._sequence, self._marker, self._probe = 0, FINISHED, None


class Download(Event):
    __slots__ = ("_host", "_offset", "_source")

    def __init__(self, source: Allocation, offset: int, host: Bytes) -> None:
        super().__init__(source.stream)
        self._source, self._offset, self._host = source, offset, host

    def _issue(self) -> Marker:
        if not self._host.size:
            return FINISHED
        stream, size = self._stream, self._host.size
        copy = partial(stream.queue.copy_out, self._source.memory, self._offset, self._host)
        return stream.issue(copy, "copy", "to host", size)

    def _uses(self) -> Collection[Allocation]:
        return (self._source,)


class Probe(NamedTuple):
    """Once `marker` is done, `status` tells how the commands up to `sequence` went."""

    sequence: int
    marker: Marker
    status: Any
