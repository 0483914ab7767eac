"""A reduction along axes in chunks, for pools, clusters, checkpoints and progress."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero.errors import InputError
from hetero.language.trees import leaves, shaped_like
from hetero.runtime.commands.command import Event
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.memory.buffer import Buffer, as_bytes
from hetero.runtime.reductions.array_results import in_arrays
from hetero.runtime.reductions.axes.direct import Folding
from hetero.runtime.reductions.axes.lines import AxisReduction
from hetero.runtime.reductions.axes.outputs import arrays_for, require_exact
from hetero.runtime.reductions.harness import BLOCK
from hetero.runtime.reductions.partial import Partial, Stored
from hetero.runtime.reductions.reducers import Packed
from hetero.runtime.reductions.running import Running
from hetero.runtime.reductions.shares import added


class Totals(NamedTuple):
    """The units of one patch, and a record for each of its cells."""

    units: range
    records: Packed


@dataclass(frozen=True, eq=False, kw_only=True)
class AxisPartial(Partial):
    lines: AxisReduction
    patches: tuple[Totals, ...] = ()
    """In order, and with no two subtrees that could be joined."""

    @property
    def count(self) -> int:
        return sum(map(self.lines.indices_in, self.units))

    @property
    def units(self) -> tuple[range, ...]:
        runs: list[range] = []
        for units, _ in self.patches:
            joins = runs and runs[-1].stop == units.start
            runs.append(range(runs.pop().start if joins else units.start, units.stop))
        return tuple(runs)

    @cached_property
    def value(self) -> Any:
        """The result, once no unit is missing."""
        reducer, lines = self.reducer, self.lines
        if self.patches:
            records = np.concatenate([x.records for x in self.patches])
            fields = [np.array(x) for x in reducer.fields(records)]
        else:
            fields = [np.full(lines.cells, x) for x in leaves(reducer.identity)]
        require_exact(reducer, fields)
        return in_arrays(shaped_like(reducer.identity, [x.reshape(lines.shape) for x in fields]))

    def merge(self, other: Partial, differing: Any = ()) -> AxisPartial:
        assert isinstance(other, AxisPartial)
        stack: list[Totals] = []
        for totals in sorted(self.patches + other.patches, key=lambda x: x.units.start):
            while stack and self._are_partners(stack[-1].units, totals.units):
                left = stack.pop()
                units = range(left.units.start, totals.units.stop)
                totals = Totals(units, self.reducer.merged(left.records, totals.records))
            stack.append(totals)
        return replace(self, patches=tuple(stack), shares=added(self.shares, other.shares))

    def stored(self) -> Stored:
        places = [(x.units.start, x.units.stop) for x in self.patches]
        return {"reduction": self._kind, "patches": places}, [x.records for x in self.patches]

    def from_stored(self, stored: Stored) -> AxisPartial:
        header, arrays = stored
        if header["reduction"] != self._kind or "patches" not in header:
            raise InputError("This stored result is that of another reduction.")
        pairs = zip(header["patches"], arrays, strict=True)
        patches = tuple(Totals(range(*units), x.astype(np.uint64)) for units, x in pairs)
        return replace(self, patches=patches, shares=())

    def _are_partners(self, left: range, right: range) -> bool:
        """Whether they are the halves of a subtree. The end of a line may cut the second short."""
        stretches, size = self.lines.stretches, len(left)
        if left.stop != right.start or not right.start % stretches or size & (size - 1):
            return False
        is_whole = len(right) == size or (len(right) < size and not right.stop % stretches)
        return is_whole and not left.start % stretches % (2 * size)


class RunningAxes(Running):
    def __init__(self, lines: AxisReduction, device: Launcher) -> None:
        self.reduction = self._lines = lines
        self._folding = Folding(device, lines.along)
        self._folder = folder = self._folding.folder
        self.device, self.reducer, self.plan = device, folder.reducer, folder.plan
        if lines.out is not None:
            arrays_for(lines.out, self.reducer, lines.shape)

    @property
    def written(self) -> list[Buffer]:
        return self._folding.written

    @property
    def grain(self) -> int:
        return max(1, self.device.stream.queue.width * BLOCK // max(1, self._lines.unit))

    @property
    def rate(self) -> float:
        return self.plan.prepared.groups_per_second / max(1, self._lines.unit)

    def nothing(self) -> Partial:
        return AxisPartial(self.reducer, self._lines.unit, lines=self._folder.lines)

    def submit(self, units: range) -> AxisChunk:
        device, folding, downloads = self.device, self._folding, []
        for part, patch in self._lines.patches(units):
            fields = self._folder.new_fields(device, 1, len(patch.cells))
            self._folder.fold(device, fields, folding.buffers, folding.scalars, patch)
            arrays = [np.empty(len(patch.cells), x.dtype) for x in fields]
            events = [*map(device.copies.download, fields, map(as_bytes, arrays))]
            downloads.append(_Download(part, arrays, events))
        return AxisChunk(
            self, units, len(units) * self._lines.unit, downloads[-1][2][-1], downloads
        )

    def finish(self) -> None:
        self._folding.bring_back()


class _Download(NamedTuple):
    units: range
    arrays: list[NDArray[Any]]
    events: Sequence[Event]


@dataclass(frozen=True)
class AxisChunk:
    source: RunningAxes
    units: range
    blocks: int
    """For its rate, an index counts as a block."""
    event: Event
    downloads: list[_Download]

    def result(self) -> Partial:
        nothing, reducer, patches = self.source.nothing(), self.source.reducer, []
        assert isinstance(nothing, AxisPartial)
        for units, arrays, events in self.downloads:
            for event in events:
                event.wait()
            records = np.zeros((len(arrays[0]), reducer.words), np.uint64)
            for field, array in zip(reducer.fields(records), arrays, strict=True):
                field[...] = array
            patches.append(Totals(units, records))
        return replace(nothing, patches=tuple(patches))
