"""The places where a pool's tasks run, and how each gets a task's data and gives it back."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from hetero.errors import DeviceMemoryError
from hetero.pool.tasks.storage import Copy, Storage
from hetero.runtime.device import Device
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN, Section
from hetero.runtime.races.checked import NoShadowError

Use: TypeAlias = tuple[Storage, Section, int]
"""One of a task's arrays, and its mode."""

_MOST_COPIES = 1 << 14
"""Tiny sections would otherwise fill the host with records long before they filled a device."""


class Member:
    """A device of a pool, or with None the threads that run host tasks."""

    def __init__(self, device: Device | None, label: str) -> None:
        self.device, self.label = device, label
        self.in_place = device is None or device.info.capabilities.host_memory
        """Whether it works in the host's memory."""
        # On a device with memory of its own, one thread moves data while the other's task runs.
        self.threads = max(4, os.cpu_count() or 1) if device is None else 1 if self.in_place else 2
        self.queue: list[Any] = []
        """A heap of the tasks that were placed here and have not started."""
        self.load = 0
        """Their number, with those that are running."""
        self.backlog = 0.0
        """The seconds that all of those should take."""
        self._staging, self._running = threading.Lock(), threading.Lock()
        self._storages: weakref.WeakSet[Storage] = weakref.WeakSet()
        self._staged = 0

    def run_on_host(
        self, uses: Sequence[Use], work: Callable[..., object], *arguments: Any
    ) -> float:
        """Do some work on the host's cells, and return the seconds that it took."""
        for storage, section, mode in uses:
            storage.to_host(section, mode)
        start = time.perf_counter()
        try:
            work(*arguments)
            return time.perf_counter() - start
        finally:
            for storage, section, mode in uses:
                if mode != IN:
                    storage.written(section, None)

    def run(self, uses: Sequence[Use], work: Callable[[list[Buffer]], object]) -> float:
        """Likewise on the device's buffers. A `NoRoomError` means that nothing was done."""
        assert self.device
        if self.in_place:
            views = [storage.view(self.device, section) for storage, section, _ in uses]
            return self.run_on_host(uses, work, views)
        with self._staging:
            copies = self._stage(uses)
            self._running.acquire()
        with suppress(NoShadowError):
            return self._run_staged(uses, copies, work)
        with self._staging:  # the check for races needs room too, so the task runs alone
            with self._running:
                self._evict(lambda count: count, spare=uses)
            copies = self._stage(uses)
            self._running.acquire()
            return self._run_staged(uses, copies, work)

    def _run_staged(
        self, uses: Sequence[Use], copies: list[Copy], work: Callable[[list[Buffer]], object]
    ) -> float:
        """It lets go of `_running`."""
        start = time.perf_counter()
        try:
            work([copy.buffer for copy in copies])
            return time.perf_counter() - start
        finally:
            for (storage, section, mode), copy in zip(uses, copies, strict=True):
                if mode != IN:
                    storage.written(section, copy)
            copies.clear()
            self._running.release()

    def copies_for(self, uses: Sequence[Use]) -> list[Copy]:
        """Copies to read, for work that is not a task."""
        with self._staging:
            return self._stage(uses)

    def _stage(self, uses: Sequence[Use]) -> list[Copy]:
        self._staged += len(uses)
        if self._staged > _MOST_COPIES:
            self._staged = 0
            self._evict(lambda count: count - _MOST_COPIES)
        waited = False
        while True:
            try:
                return self._try_staging(uses)
            except DeviceMemoryError as error:
                problem = str(error)
            if not self._evict(lambda count: -(-count // 4), spare=uses):
                if waited:
                    raise NoRoomError(problem)
                with self._running:  # its task holds memory too
                    waited = True
                    self._evict(lambda count: count)

    def _try_staging(self, uses: Sequence[Use]) -> list[Copy]:
        assert self.device
        modes: defaultdict[Storage, dict[Section, int]] = defaultdict(dict)
        for storage, section, mode in uses:
            modes[storage][section] = modes[storage].get(section, 0) | mode
        self._storages.update(modes)
        staged = {storage: storage.to_device(self.device, modes[storage]) for storage in modes}
        return [staged[storage][section] for storage, section, _ in uses]

    def _evict(self, how_many: Callable[[int], int], spare: Sequence[Use] = ()) -> bool:
        """Drop the copies that were used longest ago, and tell whether there were any."""
        assert self.device
        spared = {other for _, section, _ in spare for other in tuple(section.neighbours)}
        held = [
            (copy.last_used, storage, section)
            for storage in self._storages
            for section, copy in storage.held_by(self.device)
            if section not in spared
        ]
        held.sort(key=lambda entry: entry[0])
        for _, storage, section in held[: max(how_many(len(held)), 0)]:
            storage.evict(section, self.device)
        return bool(held)


class NoRoomError(DeviceMemoryError):
    """One task's arrays don't fit on a device, even with all else evicted."""
