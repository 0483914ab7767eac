"""Copies between the host and a buffer, in order with a device's launches or beside them."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from hetero.backend import FINISHED, Bytes, Marker, Queue
from hetero.runtime.commands.command import Command, Work, mend
from hetero.runtime.commands.observers import measure
from hetero.runtime.commands.stream import Stream
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.heap import Allocation


class Copies(Work):
    """As a command's work, it is a download. All its buffers are packed."""

    reads = (0,)

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def issue(self, buffers: Sequence[Buffer], values: Any, sequence: int) -> Marker:
        (source,), stream = buffers, self._stream
        if not values.size:
            return FINISHED
        copy = partial(stream.queue.copy_out, source.allocation.memory, source.first_byte, values)
        return measure(stream.queue, copy, stream.spec, "copy", "to host", values.size)

    def download(self, source: Buffer, host: Bytes) -> Command:
        """Start a copy. Waiting for it will not wait for the commands that follow it."""
        return self._stream.submit(self, (source,), host, probed=True)

    def read(self, source: Buffer, host: Bytes) -> None:
        """Download what the commands so far write, without waiting for later ones that don't."""
        stream = self._stream
        pending = tuple(stream.pending)
        if pending and not (pending[-1].done() or pending[-1].writes(source)):
            stream.wait(next((x for x in reversed(pending) if x.writes(source)), stream.finished))
            if not source.allocation.flaws:
                return self.fetch(source.allocation, source.first_byte, host)
        return self.download(source, host).wait()

    def upload(self, target: Buffer, host: Bytes) -> None:
        """A fault can't cancel a copy, so it first waits for the commands that use `target`."""
        stream = self._stream
        while users := [command for command in tuple(stream.pending) if command.uses(target)]:
            stream.settle(users[-1])
        if target.allocation.flaws:
            mend(target)
        self.fill(target.allocation, target.first_byte, host)

    def fill(self, target: Allocation, offset: int, host: Bytes) -> None:
        """Upload to memory that no pending command uses."""
        stream = self._stream
        stream.heap.require_own_process()
        if host.size:
            queue = stream.queue
            copy = partial(queue.copy_in, target.memory, offset, host)
            with stream.lock:
                stream.last_fill = measure(queue, copy, stream.spec, "copy", "to device", host.size)

    def send(self, target: Allocation, offset: int, host: Bytes) -> None:
        """Upload now, beside the launches, none of which may be using those bytes."""
        if target.host is not None:
            self._beside(partial(_copy, target.host[offset:][: host.size], host), "to device", host)
        else:
            self._beside(lambda x: x.copy_in(target.memory, offset, host), "to device", host)

    def fetch(self, source: Allocation, offset: int, host: Bytes) -> None:
        """Download now, beside the launches, none of which may be writing those bytes."""
        if source.host is not None:
            self._beside(partial(_copy, host, source.host[offset:][: host.size]), "to host", host)
        else:
            self._beside(lambda x: x.copy_out(source.memory, offset, host), "to host", host)

    def _beside(self, copy: Callable[[Queue], Marker], name: str, host: Bytes) -> None:
        stream = self._stream
        stream.heap.require_own_process()
        if host.size:
            stream.last_fill.wait()
            queue, lock = self._lane
            with lock:
                marker = measure(queue, partial(copy, queue), stream.spec, "copy", name, host.size)
            marker.wait()

    @cached_property
    def _lane(self) -> tuple[Queue, threading.Lock]:
        stream = self._stream
        with stream.lock:
            sibling = stream.queue.sibling()
        return (sibling, threading.Lock()) if sibling else (stream.queue, stream.lock)


def _copy(target: Bytes, source: Bytes, queue: Queue) -> Marker:
    np.copyto(target, source)
    return FINISHED
