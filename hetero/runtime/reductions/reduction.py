"""A reduction as a job: described once, prepared on any device, and run in chunks of units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from hetero.compiler.frontend import Call
from hetero.compiler.identity.account import all_hold
from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType
from hetero.compiler.target import Target
from hetero.errors import InputError
from hetero.language.groups import Groups
from hetero.language.kernel import Kernel
from hetero.language.types import Function
from hetero.runtime.collecting import collectors
from hetero.runtime.collecting.collectors import Collector, Tally
from hetero.runtime.commands.stream import Event
from hetero.runtime.launching import spaces
from hetero.runtime.launching.arguments import flatten, shared_layouts
from hetero.runtime.launching.executables import Executable, remember
from hetero.runtime.launching.launch import Launch, Plan
from hetero.runtime.measuring import tuning
from hetero.runtime.memory.buffer import Buffer, as_bytes
from hetero.runtime.memory.host_arrays import HostArrays, are_plain
from hetero.runtime.reductions import harness, joining
from hetero.runtime.reductions.blocking import blocking_of
from hetero.runtime.reductions.harness import BLOCK, STRANDS
from hetero.runtime.reductions.partial import Partial, Subtree, fold, in_order, subtrees_of
from hetero.runtime.reductions.reducers import Records, Reducer, check_operation, reducer_for

if TYPE_CHECKING:
    from hetero.runtime.device import Device

_Harvest: TypeAlias = tuple[Callable[[], Tally], ...]

_MAX_BLOCKS = 1 << 17
"""In one chunk; it bounds the memory that their records take."""
_WORD = np.dtype(np.uint64)
_SPARE_GROUPS = 4
"""Groups that claim blocks outnumber a device's threads, as some runtimes deal several at once."""


class Reduction:
    """What to reduce, apart from where."""

    def __init__(
        self,
        kernel: Any,
        space: Any,
        arguments: tuple[Any, ...],
        op: Any = "sum",
        identity: Any = None,
    ) -> None:
        if isinstance(space, Groups):
            raise InputError("A reduction runs over indices, not groups. Give a count or a shape.")
        check_operation(op, identity)
        self.function = (kernel if isinstance(kernel, Kernel) else Kernel(kernel)).function
        self.space = spaces.ranges(space)
        self.arguments, self.op, self.identity = arguments, op, identity
        self.layout = layout = blocking_of(self.space)
        self.blocks, self.blocks_per_unit = layout.blocks, layout.blocks_per_unit
        self.count, self.unit, self.units = layout.count, layout.unit, layout.units
        self.largest_chunk = max(1, _MAX_BLOCKS // max(1, self.blocks_per_unit))

    def indices_in(self, units: range) -> int:
        if self.blocks.leading:
            return len(units) * self.unit
        start, stop = self.blocks.start, self.blocks.stop
        return max(0, min(stop, units.stop * BLOCK) - max(start, units.start * BLOCK))

    def is_short(self, unit: int) -> bool:
        return self.indices_in(range(unit, unit + 1)) < self.unit

    def blocks_of(self, units: range) -> range:
        return range(units.start * self.blocks_per_unit, units.stop * self.blocks_per_unit)


class PreparedReduction:
    """A reduction that is compiled for one device, with its arguments there."""

    reducer: Reducer
    executable: Executable

    def __init__(self, reduction: Reduction, device: Device) -> None:
        self.reduction, self.device = reduction, device
        self._collectors: tuple[Collector, ...] = ()
        marked = reduction.arguments
        if not are_plain(marked):
            marked, self._collectors = collectors.separated(marked)
        self._geometry = list(reduction.layout.scalars)
        self._scalars: list[Any] = []
        self._buffers: list[Buffer] = []
        sinks = self._open_sinks() if self._collectors else None
        self._sink_buffers = len(self._buffers)
        self._host_arrays = HostArrays(device, marked)
        arguments = flatten(self._host_arrays.arguments, self._scalars, self._buffers)
        types = reduction.layout.parameter, sinks, arguments, shared_layouts(self._buffers)

        # An identity is no key: 0, 0.0 and -0.0 are equal.
        key = (reduction.function, reduction.op, types) if reduction.identity is None else None
        known = device.executables.reductions.get(key)
        if known and not tuning.requests and all_hold(known[1].program.account.guards):
            self.reducer, self.executable, operation = known
            self._geometry += operation
        else:
            self._compile(*types)
            if key:
                compiled = (
                    self.reducer,
                    self.executable,
                    self._geometry[len(reduction.layout.scalars) :],
                )
                remember(device.executables.reductions, key, compiled)

    def _open_sinks(self) -> Parameter:
        reduction, width = self.reduction, self.device.stream.queue.width
        blocks_in_all = len(reduction.blocks_of(reduction.units))
        self._claimants = max(1, min(_SPARE_GROUPS * width, blocks_in_all))
        self._gatherers = [x.gatherer(self.device, self._claimants) for x in self._collectors]
        sinks = [gatherer.sink for gatherer in self._gatherers]
        return TupleType(tuple, flatten(sinks, self._scalars, self._buffers))

    def _compile(
        self, blocks: Parameter, sinks: Parameter, arguments: Parameter, layouts: tuple[int, ...]
    ) -> None:
        device, reduction, function = self.device, self.reduction, self.reduction.function
        kernel = Constant(function), TupleType(tuple, arguments)
        if sinks:
            sample = Call(collectors.sample, (blocks, sinks, *kernel), 1, function)
            run: Function = collectors.collect_blocks
            rest: tuple[Any, ...] = int, ArrayType(np.int64, 1, contiguous=True), sinks, *kernel
        else:
            sample, rest = Call(harness.sample, (blocks, *kernel), 1, function), kernel
            threads = device.stream.queue.target.work_items
            run = harness.reduce_strands if threads else harness.reduce_blocks

        result = device.executables.result_of(sample)
        self.reducer = reducer_for(
            function.__name__, result, reduction.op, reduction.identity, device.launch
        )
        operation = self.reducer.combine, self.reducer.function, self.reducer.identity
        out = ArrayType(np.uint64, 2, contiguous=True)
        parameters = (int, blocks, *flatten(operation, self._geometry, []), out, *rest)
        call = Call(run, parameters, STRANDS, function, layouts)

        def trial(target: Target) -> tuning.Trial:
            groups = reduction.blocks_of(reduction.units[: reduction.largest_chunk])
            records = new_records(device, self.reducer, len(groups))
            executable = device.executables.compiled(call, target)
            plan = Plan(executable, reduction.space, groups, self._geometry)
            return plan, [*records.extents, *self._scalars], [records, *self._buffers]

        target = device.tuner.target(call, None if sinks else trial)
        self.executable = device.executables.compiled(call, target)

    @property
    def written(self) -> list[Buffer]:
        """The arrays among the arguments that the kernel writes to."""
        arrays = self._buffers[self._sink_buffers :]
        first = len(self.executable.array_names) - len(arrays)
        return [arrays[slot - first] for slot in self.executable.program.written if slot >= first]

    def nothing(self) -> Partial:
        """The result over no indices."""
        return Partial(self.reducer, self.reduction.unit, collectors=self._collectors)

    def plan(self, groups: range) -> Plan:
        return Plan(self.executable, self.reduction.space, groups, self._geometry)

    def submit(self, units: range) -> Chunk:
        """Start on some units: at least one, and at most `Reduction.largest_chunk`."""
        blocks = self.reduction.blocks_of(units)
        out = new_records(self.device, self.reducer, len(blocks))
        harvests: tuple[_Harvest, _Harvest] = (), ()
        if self._collectors:
            cut = len(blocks) - self.reduction.is_short(units[-1])
            harvests = (
                self._collect(blocks[:cut], out[:cut]),
                self._collect(blocks[cut:], out[cut:]),
            )
        else:
            self._launch(blocks, [*out.extents], [out])
            if len(blocks) == len(units) and joining.suits(self.executable, units):
                return self._folded(units, out)
        return Chunk(self, units, *self._download(out), *harvests)

    def _folded(self, units: range, out: Buffer) -> Chunk:
        reduction = self.reduction
        first, last = map(reduction.is_short, (units[0], units[-1]))
        whole = units[first : len(units) - last]
        found = joining.places(units, whole)
        starts = [start for start, _ in found]
        roots = joining.fold_on_device(self.reducer, out, units, whole, starts)
        records, event = self._download(roots)
        subtrees = tuple(
            Subtree(start, level, reduction.indices_in(range(start, start + (1 << level))), record)
            for (start, level), record in zip(found, records, strict=True)
        )
        return Chunk(self, units, records, event, folded=replace(self.nothing(), subtrees=subtrees))

    def _download(self, source: Buffer) -> tuple[Records, Event]:
        records = np.empty(source.shape, np.uint64)
        return records, self.device.stream.download(source.allocation, 0, as_bytes(records))

    def _collect(self, blocks: range, out: Buffer) -> _Harvest:
        if not blocks:
            return ()
        claimed, groups = self.device.zeros(1, np.int64), range(min(len(blocks), self._claimants))
        self._launch(groups, [*out.extents, blocks.start, *claimed.extents], [out, claimed])
        return tuple(gatherer.harvest() for gatherer in self._gatherers)

    def _launch(self, groups: range, scalars: list[Any], buffers: list[Buffer]) -> None:
        stream, plan = self.device.stream, self.plan(groups)
        stream.submit(Launch(stream, plan, scalars + self._scalars, buffers + self._buffers))

    def finish(self) -> None:
        """After the last chunk, let NumPy arguments show what was written to them."""
        self._host_arrays.bring_back(self.written)


def new_records(device: Device, reducer: Reducer, count: int) -> Buffer:
    allocation = device.stream.allocate(count * reducer.words * _WORD.itemsize)
    return Buffer(device, allocation, _WORD, (count, reducer.words), (reducer.words, 1))


@dataclass(frozen=True)
class Chunk:
    """Some units of a reduction, under way."""

    source: PreparedReduction
    units: range
    records: Records
    """One for each block, once `event` is done."""
    event: Event
    harvest: _Harvest = ()
    last_harvest: _Harvest = ()
    """That of the last unit, apart from the others', if the range cuts it short."""
    folded: Partial | None = None
    """If the device joins the records: the result, which `records` are then the roots of."""

    @property
    def blocks(self) -> int:
        return len(self.source.reduction.blocks_of(self.units))

    def result(self) -> Partial:
        """Wait for the chunk, and raise its fault if it had one."""
        self.event.wait()
        if self.folded:
            return self.folded
        reduction, reducer = self.source.reduction, self.source.reducer
        units, records = self.units, self.records
        if reduction.blocks_per_unit > 1:
            by_block = records.reshape(len(units), -1, reducer.words).swapaxes(0, 1)
            first = reduction.blocks.start // BLOCK
            records = fold(reducer, subtrees_of(reducer, BLOCK, first, by_block))

        # A block that the range cuts short stays apart, so that a longer run can do it again.
        short = {}
        tallies, last_tallies = ((*(f() for f in x),) for x in (self.harvest, self.last_harvest))
        for unit in filter(reduction.is_short, (units[0], units[-1])):
            indices, own = reduction.indices_in(range(unit, unit + 1)), unit == units[-1]
            record = records[unit - units.start].copy()
            short[unit] = Subtree(unit, 0, indices, record, last_tallies if own else ())
        low, high = int(units[0] in short), len(units) - (units[-1] in short)
        whole = subtrees_of(reducer, reduction.unit, units.start + low, records[low:high])
        subtrees = tuple(in_order([*short.values(), *whole]))
        return replace(self.source.nothing(), subtrees=subtrees, tallies=tallies)
