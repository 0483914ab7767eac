"""What hands out a reduction's chunks needs of a device, and how it sizes them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Protocol

from hetero.runtime.commands.command import Event
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reducers import Reducer
from hetero.runtime.reductions.reduction import Reduction

CHUNK_SECONDS = 0.1
_MEMORY_SECONDS = 0.01
"""What an earlier rate weighs against a new timing. Very short timings are mostly noise."""


class Pending(Protocol):
    """Some units of a reduction, under way."""

    @property
    def units(self) -> range: ...

    @property
    def event(self) -> Event: ...

    @property
    def blocks(self) -> int:
        """The amount of work, as `note_time` takes it."""

    def result(self) -> Partial:
        """Wait for it, and raise its fault if it had one."""


class Running(ABC):
    """A reduction on one device, as whatever hands out its chunks sees it."""

    reduction: Reduction
    device: Launcher
    reducer: Reducer
    plan: Plan

    @property
    @abstractmethod
    def written(self) -> list[Buffer]:
        """The arrays among the arguments that the kernel writes to."""

    @property
    @abstractmethod
    def grain(self) -> int:
        """How many units it takes to fill the device."""

    @property
    @abstractmethod
    def rate(self) -> float:
        """The device's units per second, or 0 if it has never run this kernel."""

    @property
    def chunk_size(self) -> int:
        return min(sized(self.rate, CHUNK_SECONDS, self.grain), self.reduction.largest_chunk)

    @abstractmethod
    def nothing(self) -> Partial:
        """The result over no indices."""

    @abstractmethod
    def submit(self, units: range) -> Pending:
        """Start on some units: at least one, and at most `Reduction.largest_chunk`."""

    @abstractmethod
    def finish(self) -> None:
        """After the last chunk, let NumPy arguments show what was written to them."""


def sized(rate: float, seconds: float, grain: int) -> int:
    """How many units take about so long, in whole grains."""
    return max(1, int(rate * seconds / grain)) * grain


def note_time(plan: Plan, blocks: int, seconds: float) -> None:
    """Let `RunningReduction.rate` know what so many blocks took."""
    plan.prepared.groups_per_second = updated(plan.prepared.groups_per_second, blocks, seconds)


def updated(rate: float, amount: int, seconds: float) -> float:
    """A rate, after one more timing."""
    memory = _MEMORY_SECONDS if rate else 1e-6
    return (rate * memory + amount) / (memory + seconds)
