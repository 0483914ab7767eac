"""A reduction along axes, prepared for one device and one set of argument types."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from hetero.compiler.frontend import Call
from hetero.compiler.identity.account import all_hold
from hetero.compiler.results import result_of
from hetero.compiler.signature import Constant, TupleType
from hetero.language.kernel import built_in
from hetero.language.trees import leaves
from hetero.language.types import Index
from hetero.runtime.launching import spaces
from hetero.runtime.launching.arguments import flatten, shared_layouts
from hetero.runtime.launching.evidence import are_met, oracle_for
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions import harness
from hetero.runtime.reductions.axes import on_threads
from hetero.runtime.reductions.axes.fold import Cut, Fold, Operation, Style, log2
from hetero.runtime.reductions.axes.lines import AxisReduction, Patch
from hetero.runtime.reductions.axes.operands import Operands, fastest_axis
from hetero.runtime.reductions.axes.schemes import plain_style, scheme_for
from hetero.runtime.reductions.harness import put
from hetero.runtime.reductions.reducers import reducer_for

built_in(globals())

_LIGHT = 60
"""The most operations of a kernel, for each axis of its space and once more, that is unrolled."""
_FEW, _SOME, _MANY = ((None,) * count for count in (4, 16, 64))
"""How many pieces a thread joins. The length of a tuple is a constant to the compiler."""


class Folder:
    """It keeps none of the arguments alive."""

    def __init__(self, device: Launcher, lines: AxisReduction, operands: Operands) -> None:
        self.lines, (given, passed, turned, fastest) = lines.given(()), operands
        planner, function, oracle = device.planner, lines.function, oracle_for(*passed[1:])
        with planner.compiling(function.__name__):
            types = lines.blocking.parameter, Constant(function), TupleType(tuple, given.types)
            result = result_of(Call(harness.sample, types, 1, function), oracle_for(*given[1:]))
        self.reducer = reducer = reducer_for(
            function.__name__, result, lines.op, lines.identity, device.launch
        )
        self._operation = Operation(reducer.combine, reducer.function, reducer.identity)
        self._identity: list[Any] = []
        flatten(self._operation, self._identity, [])
        self._fan = _MANY if planner.target.work_items and len(reducer.dtypes) == 1 else _SOME
        if not isinstance(lines.op, str) or len(reducer.dtypes) > 4:
            self._fan = _FEW

        def call_for(run: Any, style: Style, items: int) -> Call:
            fields = flatten(self._geometry(Cut(*[0] * len(Cut._fields))), [], [])
            out = flatten([self.new_fields(device, 1, 1)], [], [])
            constants = TupleType(Style, tuple(map(Constant, style._replace(turned=turned))))
            kernel = Constant(function), TupleType(tuple, passed.types)
            types = int, TupleType(Fold, (constants, *fields, *out)), *kernel
            return Call(run, types, items, function, shared_layouts(passed.buffers))

        def is_light() -> bool:
            style = plain_style(lines)._replace(strands=1, is_one_piece=True)
            facts = planner.facts(call_for(on_threads.by_threads, style, 1), oracle)
            is_small = facts.operations <= _LIGHT * (1 + len(lines.space))
            return facts.bounded and is_small and not facts.hazards.changed

        fastest = fastest_axis(lines.lengths, ()) if fastest is None else fastest
        self.has_work = bool(lines.count)
        shown = lines if self.has_work else lines.stand_in()
        width, size = device.stream.queue.width, sum(x.itemsize for x in reducer.dtypes)
        self._scheme = x = scheme_for(shown, fastest, planner.target, width, size, is_light)
        target = x.target
        if "registers" in device.stream.queue.tunable and not target.registers:
            target = replace(target, registers=x.registers)
        self.prepared = planner.prepared(call_for(x.harness, x.style, x.items), target, oracle)
        self._steps = self._steps_for(device, lines.whole)
        self.plan = self._steps[0][0]

    def suits(self, buffers: Sequence[Buffer], scalars: Sequence[Any]) -> bool:
        """Whether it will do for some arguments of its types."""
        return all_hold(self.plan.guards) and are_met(self.plan.premises, buffers, scalars)

    def new_fields(self, device: Launcher, rows: int, cells: int) -> tuple[Buffer, ...]:
        allocate, shape, strides = device.stream.allocate, (rows, cells), (cells, 1)
        return tuple(
            [
                Buffer(device, allocate(rows * cells * dtype.itemsize), dtype, shape, strides)
                for dtype in self.reducer.dtypes
            ]
        )

    def fold(
        self,
        device: Launcher,
        out: tuple[Buffer, ...],
        buffers: Sequence[Buffer],
        scalars: Sequence[Any],
        patch: Patch | None = None,
    ) -> None:
        """Launch or record all the work, or a patch of it. `out` has one row for each field."""
        cells = out[0].shape[1]
        if not self.has_work:
            device.launch(_fill, (1, cells), out, self._operation)
            return
        submit = recording.add if (recording := device.recording) else device.lookouts.submit
        earlier: Sequence[Buffer] = ()
        for plan, pieces in self._steps_for(device, patch) if patch else self._steps:
            totals = out if pieces == 1 else self.new_fields(device, pieces, cells)
            arrays = [*earlier, *totals]
            extents = [number for array in arrays for number in array.extents]
            if earlier:
                submit(plan, arrays, extents + self._identity)
            else:
                submit(plan, [*arrays, *buffers], [*extents, *scalars])
            earlier = totals

    def _steps_for(self, device: Launcher, patch: Patch) -> list[tuple[Plan, int]]:
        """The launches that fold the pieces and that join them, with how many each leaves."""
        cut, groups = self._scheme.cut(patch)
        geometry: list[Any] = []
        flatten(self._geometry(cut), geometry, [])
        steps = [(Plan(self.prepared, self.lines.space, range(groups), geometry), cut.pieces)]
        while (pieces := steps[-1][1]) > 1:
            fan = _FEW if pieces <= len(_FEW) else self._fan
            space, fields = (
                (-(-pieces // len(fan)), len(patch.cells)),
                self.new_fields(device, 1, 1),
            )
            scalars: list[Any] = []
            buffers: list[Buffer] = []
            types = flatten((fields, fields, self._operation, fan), scalars, buffers)
            plan = device.planner.plan(_join_pieces, space, types, buffers, scalars, at_hand=False)
            steps.append((plan, space[0]))
        return steps

    def _geometry(self, cut: Cut) -> tuple[Any, ...]:
        """The fields of a `Fold` between its style and its arrays."""
        lines, number = self.lines, np.int64
        return (
            tuple(map(spaces.axis_of, lines.space)),
            tuple(map(number, lines.shape)),
            tuple(map(number, lines.outer)),
            number(lines.length),
            number(max(lines.per_row.bit_length() - 1, 0)),
            Cut(*map(number, cut)),
            self._operation,
        )


def prepared_folder(device: Launcher, lines: AxisReduction, operands: Operands) -> Folder:
    """Preparing may take launches, which are to run now even if this thread is recording."""
    with recording.paused() if (recording := device.recording) else nullcontext():
        return Folder(device, lines, operands)


def _fill(index: Index, out: Any, operation: Operation) -> None:
    for field, value in zip(out, leaves(operation.identity), strict=True):
        field[index] = value


def _join_pieces(index: Any, source: Any, target: Any, operation: Operation, fan: Any) -> None:
    """Join an aligned run of a line's pieces in pairs. A missing partner is skipped."""
    first, cell, count = np.int64(index[0]) * len(fan), index[1], len(source[0])
    totals = [operation.get(source, (min(first + k, count - 1), cell)) for k in range(len(fan))]
    for level in range(log2(len(fan))):
        totals = [
            operation.joined(totals[k], totals[k + 1])
            if first + ((k + 1) << level) < count
            else totals[k]
            for k in range(0, len(totals), 2)
        ]
    put(target, index, totals[0])
