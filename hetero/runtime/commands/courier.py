"""Blocking copies that go past a device's launches, and so overlap with them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from hetero.backend import FINISHED, Bytes, Marker, Queue
from hetero.runtime.measuring.profile import measure

if TYPE_CHECKING:
    from hetero.runtime.commands.stream import Allocation, Stream


class Courier:
    """Copies directly where the host can, else on a sibling queue, else on the stream's own."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def send(self, target: Allocation, offset: int, host: Bytes) -> None:
        if target.host is not None:
            self._run(partial(_copy, target.host[offset:][: host.size], host), "to device", host)
        else:
            self._run(lambda queue: queue.copy_in(target.memory, offset, host), "to device", host)

    def fetch(self, source: Allocation, offset: int, host: Bytes) -> None:
        if source.host is not None:
            self._run(partial(_copy, host, source.host[offset:][: host.size]), "to host", host)
        else:
            self._run(lambda queue: queue.copy_out(source.memory, offset, host), "to host", host)

    def _run(self, copy: Callable[[Queue], Marker], name: str, host: Bytes) -> None:
        stream = self._stream
        stream.require_own_process()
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
