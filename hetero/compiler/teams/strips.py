"""Folds down columns, on a CPU: a strip of neighbouring indices takes each row together.

A vector of indices that ran its whole fold would use a few bytes of each page. So the folds with
which a kernel begins are done first, row by row, and the kernel then reads their totals.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce

from hetero.compiler import ir
from hetero.compiler.ir import BOOL, I64, Value
from hetero.compiler.teams.rewriting import LEVELS, Cells, Copier
from hetero.compiler.teams.survey import Shared, Survey, types_of
from hetero.language.arrays.engine import BLOCK, STRANDS

_ROW_BYTES = 1024
"""For one strand of a whole strip."""
_PADDING = 16
"""Keeps the strands of a column out of one set of the cache."""
_STREAMS = 4
"""The rows that a strand takes in one pass."""


class Strips(Copier):
    _left: Value
    _count: Value
    """Where the strip begins, and how many indices it has."""
    _lane: Value

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self._folds = survey.leading_folds
        parts = {x for fold in self._folds.values() for x in enumerate(types_of(fold))}
        size = sum(max(type_.bits // 8, 4) for _, type_ in parts)
        self._width = 1 << (_ROW_BYTES // size).bit_length() - 1
        self._pitch = self._width + min(_PADDING, self._width // 8)
        self._totals = {
            x: Cells.fresh(self.ir, x, "local", self._width) for x in self._folds.values()
        }
        self._are_ready = self.ir.constant(True, BOOL)

    def items(self, loop: ir.Items) -> None:
        """If a check would fail, or the indices are no neighbours, the kernel runs as it was."""
        builder, op, stop = self.ir, self.op, self.value(loop.stop)
        self.values[loop.row], ready = builder.constant(0), ir.Variable(BOOL)
        steps = self.survey.steps_between_indices
        true = builder.constant(True, BOOL)
        are_neighbours = reduce(partial(op, "and"), [op("eq", x, 1) for x in steps], true)
        with builder.counting(0, stop, self._width) as self._left:
            self._count = self.least(op("sub", stop, self._left), self._width)
            builder.assign(ready, False)
            with builder.block() as given_up, builder.when(are_neighbours):
                self.known = dict.fromkeys(steps, builder.constant(1))
                for block, fold in self._folds.items():
                    before = ir.Block(ir.Label(), loop.body[: loop.body.index(block)])
                    prelude = Shared(loop.stop, loop.column, before)
                    if prelude.has_checks:
                        builder.exit_if(self._any_fails(prelude), given_up, rare=True)
                    self._fold(prelude, self.survey.shared[block], fold)
                self.known = {}
                builder.assign(ready, True)
            self._are_ready = builder.read(ready)
            with self._indices() as self.values[loop.column]:
                self.body(loop.body)

    @contextmanager
    def _indices(self) -> Iterator[Value]:
        with self.lanes(self._count) as self._lane:
            yield self.op("add", self._left, self._lane)

    def share(self, block: ir.Block) -> None:
        if block not in self._folds:
            self.alone(block)
            return
        with self.ir.when(self._are_ready):
            totals = self._totals[self._folds[block]]
            self.assign(block.results, totals.load(self._lane))
        if self._are_ready.op != "constant":
            with self.ir.when(self.op("not", self._are_ready), rare=True):
                self.alone(block)

    def _any_fails(self, prelude: Shared) -> Value:
        builder, alarm, zero = self.ir, ir.Memory("local", I64, 1), self.ir.constant(0)
        builder.store(alarm, zero, zero)
        with self._indices() as column, builder.when(self.fails(prelude, column), rare=True):
            builder.store(alarm, zero, builder.constant(1))
        return self.op("ne", builder.load(alarm, zero), 0)

    def _fold(self, prelude: Shared, shared: Shared, fold: ir.Fold) -> None:
        builder, op, count = self.ir, self.op, self._invariant(shared.count)
        cells, strands = (
            self.cells(fold, (STRANDS + LEVELS) * self._pitch),
            STRANDS if fold.ordered else 1,
        )

        def at(strand: Value | int) -> Value:
            return op("add", op("mul", strand, self._pitch), self._lane)

        def add(strand: Value, first: Value, end: Value, is_fresh: Value) -> None:
            with self._indices() as column:
                self.turn(prelude, column)
                total = self.variables(self.identity(fold))
                with builder.when(op("not", is_fresh)):
                    self.assign(total, cells.load(at(strand)))
                with builder.counting(op("add", first, strand), end, strands) as position:
                    element = self.element(shared, position)
                    self.assign(total, self.combine(fold, self.read(total), element))
                cells.store(at(strand), self.read(total))

        with self._indices():
            self._totals[fold].store(self._lane, self.identity(fold))
        with builder.counting(0, count, BLOCK) as start:
            end = self.least(count, op("add", start, BLOCK))
            with builder.counting(start, end, _STREAMS * strands) as first:
                stop = self.least(end, op("add", first, _STREAMS * strands))
                with builder.counting(0, self.least(op("sub", end, first), strands)) as strand:
                    add(strand, first, stop, op("eq", first, start))
            present = self.least(op("sub", end, start), strands)
            with builder.counting(1, STRANDS.bit_length() if fold.ordered else 1) as level:
                half = op("shr", STRANDS, level)
                joins = self.least(op("sub", present, half), half)
                with builder.counting(0, joins) as low, self._indices():
                    pair = cells.load(at(low)), cells.load(at(op("add", low, half)))
                    cells.store(at(low), self.combine(fold, *pair))
            with self._indices():
                total = self.variables(cells.load(at(0)))
                self.carry(
                    fold, total, (start, count, BLOCK), cells, lambda k: at(op("add", k, STRANDS))
                )
                self._totals[fold].store(self._lane, self.read(total))

    def _invariant(self, value: Value) -> Value:
        if not value.args:
            return self.value(value)
        return self.op(value.op, *map(self._invariant, value.args), to=value.type)
