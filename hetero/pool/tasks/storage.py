"""Where the cells of a pool's buffer are: in the host's memory, and in copies of its sections.

Devices that can use the host's memory work there. The others get a copy of each section that they
use, and keep it until a task elsewhere writes one of its cells. A copy that a task has written is
*dirty* until someone else needs it. Tasks that run at once never share a cell that one of them
writes, so a copy may hold anything in the cells of a running task, whose end puts that right.
"""

import itertools
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.errors import DeviceMemoryError
from hetero.pool.tasks.cells import fetch, send, view_of
from hetero.runtime.device import Device
from hetero.runtime.launching.variants import remember
from hetero.runtime.memory.allocator import Block, host_bytes
from hetero.runtime.memory.buffer import Buffer, as_bytes
from hetero.runtime.memory.heap import Allocation
from hetero.runtime.memory.sections import IN, OUT, Extents, Section, Sections

_ALIGNMENT = 128
_MOST_VIEWS = 1024
_clock = itertools.count()


@dataclass(eq=False, slots=True)
class Copy:
    """A section on a device."""

    device: Device
    buffer: Buffer
    first: int | None
    """The number of the cell at the start of its allocation; None if it was packed instead."""
    last_used: int = 0

    def of(self, section: Section) -> "Copy":
        """The copy of a section that this one covers."""
        self.last_used = next(_clock)
        if self.first is None:
            return self
        whole = self.device, self.buffer.allocation, self.buffer.dtype
        view = _view(*whole, section.extents, self.first)
        return Copy(self.device, view, self.first, self.last_used)


def _view(
    device: Device, allocation: Allocation, dtype: np.dtype[Any], extents: Extents, first: int
) -> Buffer:
    """A section of an array, of which an allocation holds the cells from `first` on."""
    ndim = len(extents) // 2
    shape, strides = extents[1 : 1 + ndim], extents[1 + ndim :]
    return Buffer(device, allocation, dtype, shape, strides, extents[0] - first)


class Storage:
    """One version of a buffer's contents. Only the scheduler may change its `sections`."""

    def __init__(self, size: int, dtype: np.dtype[Any], *, zeros: bool = False) -> None:
        nbytes = size * dtype.itemsize
        padded = host_bytes(nbytes, 2 * _ALIGNMENT, zeros=zeros)
        self._memory = padded[-padded.ctypes.data % _ALIGNMENT :][: nbytes + _ALIGNMENT]
        self.cells: NDArray[Any] = self._memory[:nbytes].view(dtype)
        self.blank = not zeros
        """Whether the host's cells have never been written, and so are not worth sending."""
        self.flawed = False
        """Whether a task that was to write it has ever failed."""
        self.sections = Sections()
        self.whole = self.sections.find((0, size, 1))
        self.most_sections = 0
        """The number at which those that are no longer used will be forgotten."""
        self.copies: dict[Section, dict[Device, Copy]] = {}
        self._dirty: dict[Section, Copy] = {}
        self._wrapped: dict[Device, Allocation] = {}
        self._views: dict[tuple[Device, Extents], Buffer] = {}
        self._lock = threading.Lock()

    def array(self, section: Section, mode: int) -> NDArray[Any]:
        return view_of(self._memory, self.cells.dtype, section, writeable=mode != IN)

    def view(self, device: Device, section: Section | Buffer) -> Buffer:
        """The host's cells of a section, as a buffer of a device that can use them."""
        if (view := self._views.get((device, section.extents))) is None:
            if device not in self._wrapped:
                self._wrapped[device] = device.heap.wrap(as_bytes(self._memory), self._memory)
            view = _view(device, self._wrapped[device], self.cells.dtype, section.extents, 0)
            remember(self._views, (device, section.extents), view, _MOST_VIEWS)
        return view

    def to_host(self, section: Section, mode: int) -> None:
        """Make the host's cells of a section fit for a task."""
        if self._dirty:
            with self._lock:
                self._flush(section, mode, None)

    def to_device(self, device: Device, modes: Mapping[Section, int]) -> dict[Section, Copy]:
        """Copies of all the sections that one task uses, which overlap if it could tell."""
        pairs = itertools.permutations(modes, 2)
        is_tangled = any(modes[one] != IN and other in one.neighbours for one, other in pairs)
        with self._lock:
            staged: dict[Section, Copy] = {}
            for group in [modes] if is_tangled else [{x: mode} for x, mode in modes.items()]:
                source = self._resident(device, group) or self._upload(device, group)
                staged |= {section: source.of(section) for section in group}
            for section, mode in modes.items():
                if mode != IN:
                    self._flush(section, mode, staged[section])
            return staged

    def written(self, section: Section, copy: Copy | None) -> None:
        """Note that a task has written a section, in `copy` or else on the host."""
        with self._lock:
            for other in self._with_copies(section) if self.copies else ():
                for device, old in tuple(self.copies[other].items()):
                    if copy is None or old.buffer.allocation is not copy.buffer.allocation:
                        self._drop(other, device)
            if copy is None:
                self.blank = False
            elif section.size:
                self.copies.setdefault(section, {})[copy.device] = copy
                self._dirty[section] = copy

    def missing_bytes(self, section: Section, mode: int, device: Device | None) -> int:
        """About how much a task would move, to use a section on a device or else on the host."""
        if mode == OUT or (device is None and not self._dirty):
            return 0
        if device and self._resident(device, (section,)):
            return 0
        moved = sum(other.size for other in tuple(section.neighbours) if other in self._dirty)
        return self.cells.itemsize * (moved + (section.size if device and not self.blank else 0))

    def held_by(self, device: Device) -> list[tuple[Section, Copy]]:
        with self._lock:
            return [(x, copies[device]) for x, copies in self.copies.items() if device in copies]

    def evict(self, section: Section, device: Device) -> None:
        with self._lock:
            if copy := self.copies.get(section, {}).get(device):
                if self._dirty.get(section) is copy:
                    self._download(section)
                self._drop(section, device)

    def _with_copies(self, section: Section) -> list[Section]:
        return [other for other in tuple(section.neighbours) if other in self.copies]

    def _resident(self, device: Device, sections: Iterable[Section]) -> Copy | None:
        """One copy that covers all of some sections."""
        first, *others = sections
        for outer in (first, *tuple(first.neighbours)):
            copy = self.copies.get(outer, {}).get(device)
            if copy and all(outer.covers(section) for section in (first, *others)):
                return copy
        return None

    def _upload(self, device: Device, modes: Mapping[Section, int]) -> Copy:
        """A new copy of one section, or of a run of cells that holds several."""
        if any(self.whole.size / 2 < section.size < self.whole.size for section in modes):
            # Shifted views of most of an array, as in a stencil, can then share one copy.
            with suppress(DeviceMemoryError):
                return self._upload_exactly(device, {self.whole: IN})
        return self._upload_exactly(device, modes)

    def _upload_exactly(self, device: Device, modes: Mapping[Section, int]) -> Copy:
        (section, mode), *others = modes.items()
        if others or section.dense:
            low, high = min(x.low for x in modes), max(x.high for x in modes)
            host = self.cells[low:high]
            copy = Copy(device, device.empty(high - low, host.dtype), low)
        else:
            host = self.array(section, IN)
            copy = Copy(device, device.empty(host.shape, host.dtype), None)
        if mode == OUT and not others:
            return copy
        for section in modes:
            self._flush(section, IN, None)
        if not self.blank:
            send(device, copy.buffer, 0, np.ascontiguousarray(host))
        for section in modes:
            if section.size:
                self.copies.setdefault(section, {})[device] = copy.of(section)
        return copy

    def _flush(self, section: Section, mode: int, but: Copy | None) -> None:
        """Bring home the dirty copies that overlap a section, but those in one allocation."""
        for other in self._with_copies(section):
            copy = self._dirty.get(other)
            if copy is None or (but and but.buffer.allocation is copy.buffer.allocation):
                continue
            if mode == OUT and section.covers(other):
                self._drop(other, copy.device)
            else:
                self._download(other)

    def _download(self, section: Section) -> None:
        copy, target = self._dirty[section], self.array(section, OUT)
        if copy.first is None:
            packed = np.empty_like(target, order="C")
            fetch(copy.device, copy.buffer, 0, packed)
            target[...] = packed
        elif section.dense:
            fetch(
                copy.device,
                copy.buffer,
                section.low - copy.first,
                self.cells[section.low : section.high],
            )
        else:
            run = np.empty(section.high - section.low, target.dtype)
            fetch(copy.device, copy.buffer, section.low - copy.first, run)
            target[...] = view_of(run, run.dtype, section, section.low, writeable=False)
        self.blank = False
        del self._dirty[section]

    def _drop(self, section: Section, device: Device) -> None:
        copy = self.copies[section].pop(device)
        if not self.copies[section]:
            del self.copies[section]
        if self._dirty.get(section) is copy:
            del self._dirty[section]


class Versions(Allocation):
    """What the views of a pool's buffer share. A task that overwrites it may get a new `storage`.

    It is in no heap, so every single device refuses the buffer, and NumPy gets no view of it.
    """

    __slots__ = ("storage",)

    def __init__(self, scheduler: object, storage: Storage) -> None:
        super().__init__(None, Block(None, storage.cells.nbytes), scheduler)
        self.storage = storage
