"""A reduction on one device: its prepared launch, its arguments there, and its chunks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hetero.compiler.frontend import Call
from hetero.compiler.identity.account import all_hold
from hetero.compiler.results import result_of
from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType
from hetero.compiler.target import Target
from hetero.language.types import Function
from hetero.runtime.collecting import collectors
from hetero.runtime.collecting.collectors import Collector, Tally
from hetero.runtime.commands.command import Event
from hetero.runtime.launching.arguments import flatten, shared_layouts
from hetero.runtime.launching.evidence import are_met, oracle_for
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.prepared import Plan, PreparedLaunch
from hetero.runtime.launching.variants import variants_of
from hetero.runtime.memory.buffer import Buffer, as_bytes
from hetero.runtime.memory.loans import Loan, are_plain
from hetero.runtime.races.lookout import Escort
from hetero.runtime.reductions import harness, joining
from hetero.runtime.reductions.harness import BLOCK, STRANDS
from hetero.runtime.reductions.partial import Partial, Subtree, fold, in_order, subtrees_of
from hetero.runtime.reductions.reducers import Packed, Reducer, reducer_for
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.running import Running

_Tallies: TypeAlias = tuple[Callable[[], Tally], ...]
"""They can be called once their chunk has ended."""

_WORD = np.dtype(np.uint64)
_SPARE_GROUPS = 4
"""Groups that claim blocks outnumber a device's threads, as some runtimes deal several at once."""


class _Prepared(NamedTuple):
    launch: PreparedLaunch
    reducer: Reducer
    operation: Sequence[Any]
    """The scalars of the reducer's identity."""


class RunningReduction(Running):
    def __init__(self, reduction: Reduction, device: Launcher) -> None:
        self.reduction, self.device = reduction, device
        self._collectors: tuple[Collector, ...] = ()
        marked = reduction.arguments
        if not are_plain(marked):
            marked, self._collectors = collectors.separated(marked)
        self._scalars: list[Any] = []
        self.buffers: list[Buffer] = []
        sinks = self._open_sinks() if self._collectors else None
        self._sink_buffers = len(self.buffers)
        self._loan = Loan(device, device.heap, marked)
        arguments = flatten(self._loan.arguments, self._scalars, self.buffers)
        types = reduction.blocking.parameter, sinks, arguments, shared_layouts(self.buffers)

        # Unlike the identity itself, its `repr` tells 0 from 0.0 and -0.0.
        key = device.planner, reduction.function, reduction.op, repr(reduction.identity), types
        variants = variants_of(reduction.function)
        prepared: _Prepared | None = variants.plans.get(key)
        if not (
            prepared
            and all_hold(prepared.launch.guards)
            and are_met(prepared.launch.premises, self.buffers, self._scalars)
        ):
            prepared = variants.keep_plan(key, self._prepare(*types))
        self.reducer, self.plan = prepared.reducer, self._plan(prepared)

    def _open_sinks(self) -> Parameter:
        reduction, width = self.reduction, self.device.stream.queue.width
        blocks_in_all = len(reduction.blocks_of(reduction.units))
        self._claimants = max(1, min(_SPARE_GROUPS * width, blocks_in_all))
        self._gatherers = [x.gatherer(self.device, self._claimants) for x in self._collectors]
        sinks = [gatherer.sink for gatherer in self._gatherers]
        return TupleType(tuple, flatten(sinks, self._scalars, self.buffers))

    def _prepare(
        self, blocks: Parameter, sinks: Parameter, arguments: Parameter, layouts: tuple[int, ...]
    ) -> _Prepared:
        device, reduction, function = self.device, self.reduction, self.reduction.function
        planner, kernel = device.planner, (Constant(function), TupleType(tuple, arguments))
        if sinks:
            sample = Call(collectors.sample, (blocks, sinks, *kernel), 1, function)
            run: Function = collectors.collect_blocks
            rest: tuple[Any, ...] = int, ArrayType(np.int64, 1, contiguous=True), sinks, *kernel
        else:
            sample, rest = Call(harness.sample, (blocks, *kernel), 1, function), kernel
            run = harness.reduce_strands if planner.target.work_items else harness.reduce_blocks

        oracle = oracle_for(self.buffers, self._scalars)
        with planner.compiling(function.__name__):
            result = result_of(sample, oracle)
        reducer = reducer_for(
            function.__name__, result, reduction.op, reduction.identity, device.launch
        )
        scalars: list[Any] = []
        operation = flatten((reducer.combine, reducer.function, reducer.identity), scalars, [])
        out = ArrayType(np.uint64, 2, contiguous=True)
        call = Call(run, (int, blocks, *operation, out, *rest), STRANDS, function, layouts)

        def trial(target: Target) -> tuple[Plan, Sequence[Buffer], Sequence[Any]]:
            plan = self._plan(_Prepared(planner.prepared(call, target, oracle), reducer, scalars))
            records = new_records(device, reducer, len(plan.groups))
            return plan, [records, *self.buffers], [*records.extents, *self._scalars]

        return _Prepared(planner.best(call, None if sinks else trial, oracle), reducer, scalars)

    def _plan(self, prepared: _Prepared) -> Plan:
        """For the largest first chunk."""
        reduction = self.reduction
        groups = reduction.blocks_of(reduction.units[: reduction.largest_chunk])
        geometry = *reduction.blocking.scalars, *prepared.operation
        return Plan(prepared.launch, reduction.space, groups, geometry)

    @property
    def written(self) -> list[Buffer]:
        arrays = self.buffers[self._sink_buffers :]
        first = len(self.plan.prepared.array_names) - len(arrays)
        return [arrays[slot - first] for slot in self.plan.writes if slot >= first]

    @property
    def grain(self) -> int:
        return -(-self.device.stream.queue.width // max(1, self.reduction.blocks_per_unit))

    @property
    def rate(self) -> float:
        return self.plan.prepared.groups_per_second / max(1, self.reduction.blocks_per_unit)

    def nothing(self) -> Partial:
        return Partial(self.reducer, self.reduction.unit, collectors=self._collectors)

    def submit(self, units: range) -> Chunk:
        blocks = self.reduction.blocks_of(units)
        out = new_records(self.device, self.reducer, len(blocks))
        if self._collectors:
            cut = len(blocks) - self.reduction.is_short(units[-1])
            tallies = self._collect(blocks[:cut], out[:cut]), self._collect(blocks[cut:], out[cut:])
            return Chunk(self, units, *download(self.device, out), *tallies)
        self._launch(blocks, [*out.extents], [out])
        if len(blocks) == len(units) and joining.suits(self.plan, units):
            return self._joined(units, out)
        return Chunk(self, units, *download(self.device, out))

    def all_records(self) -> Buffer:
        """Launch or record all the blocks at once. Each leaves a record."""
        blocks, device = self.reduction.blocks_of(self.reduction.units), self.device
        out = new_records(device, self.reducer, len(blocks))
        launch = self.plan.over(blocks), [out, *self.buffers], [*out.extents, *self._scalars]
        if recording := device.recording:
            recording.add(*launch)
        else:
            device.lookouts.submit(*launch)
        return out

    @property
    def is_on_loan(self) -> bool:
        """Whether any array is one that the host may use as soon as the call returns."""
        return bool(self._loan.copies) or any(x.allocation.owner is not None for x in self.buffers)

    def _joined(self, units: range, out: Buffer) -> Chunk:
        reduction = self.reduction
        first, last = map(reduction.is_short, (units[0], units[-1]))
        whole = units[first : len(units) - last]
        found = joining.places(units, whole)
        starts = [start for start, _ in found]
        roots = joining.join_on_device(self.reducer, out, units, whole, starts)
        records, event = download(self.device, roots)
        subtrees = tuple(
            Subtree(start, level, reduction.indices_in(range(start, start + (1 << level))), record)
            for (start, level), record in zip(found, records, strict=True)
        )
        return Chunk(self, units, records, event, joined=replace(self.nothing(), subtrees=subtrees))

    def _collect(self, blocks: range, out: Buffer) -> _Tallies:
        if not blocks:
            return ()
        claimed, groups = self.device.zeros(1, np.int64), range(min(len(blocks), self._claimants))
        self._launch(groups, [*out.extents, blocks.start, *claimed.extents], [out, claimed])
        return tuple(gatherer.tally_so_far() for gatherer in self._gatherers)

    def _launch(self, groups: range, scalars: list[Any], buffers: list[Buffer]) -> None:
        plan = self.plan if groups == self.plan.groups else self.plan.over(groups)
        work = self.escort.work(plan)
        self.device.stream.submit(work, buffers + self.buffers, scalars + self._scalars)

    @cached_property
    def escort(self) -> Escort:
        """What keeps the chunks from racing with one another."""
        return self.device.lookouts.escort(self.plan, self.buffers, self._scalars, in_chunks=True)

    def finish(self) -> None:
        self._loan.bring_back(self.written)
        if "escort" in vars(self) and self.escort.acquit:
            self.escort.acquit()


def new_records(device: Launcher, reducer: Reducer, count: int) -> Buffer:
    allocation = device.stream.allocate(count * reducer.words * _WORD.itemsize)
    return Buffer(device, allocation, _WORD, (count, reducer.words), (reducer.words, 1))


def download(device: Launcher, source: Buffer, rows: int | None = None) -> tuple[Packed, Event]:
    records = np.empty((rows, source.shape[1]) if rows else source.shape, np.uint64)
    return records, device.copies.download(source, as_bytes(records))


@dataclass(frozen=True)
class Chunk:
    source: RunningReduction
    units: range
    records: Packed
    """One for each block, once `event` is done."""
    event: Event
    tallies: _Tallies = ()
    last_tallies: _Tallies = ()
    """That of the last unit, apart from the others', if the range cuts it short."""
    joined: Partial | None = None
    """If the device joins the records: the result, which `records` are then the roots of."""

    @property
    def blocks(self) -> int:
        return len(self.source.reduction.blocks_of(self.units))

    def result(self) -> Partial:
        self.event.wait()
        if self.joined:
            return self.joined
        reduction, reducer = self.source.reduction, self.source.reducer
        units, records = self.units, self.records
        if reduction.blocks_per_unit > 1:
            by_block = records.reshape(len(units), -1, reducer.words).swapaxes(0, 1)
            first = reduction.blocks.start // BLOCK
            records = fold(reducer, subtrees_of(reducer, BLOCK, first, by_block))

        # A block that the range cuts short stays apart, so that a longer run can do it again.
        short = {}
        tallies, last_tallies = ((*(f() for f in x),) for x in (self.tallies, self.last_tallies))
        for unit in filter(reduction.is_short, (units[0], units[-1])):
            indices, own = reduction.indices_in(range(unit, unit + 1)), unit == units[-1]
            record = records[unit - units.start].copy()
            short[unit] = Subtree(unit, 0, indices, record, last_tallies if own else ())
        low, high = int(units[0] in short), len(units) - (units[-1] in short)
        whole = subtrees_of(reducer, reduction.unit, units.start + low, records[low:high])
        subtrees = tuple(in_order([*short.values(), *whole]))
        return replace(self.source.nothing(), subtrees=subtrees, tallies=tallies)
