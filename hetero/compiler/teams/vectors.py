"""Teams on a CPU: indices run one after another, and their maps and folds become items loops."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hetero.compiler import ir
from hetero.compiler.ir import BOOL, I64, Value
from hetero.compiler.teams.rewriting import Teams, Total
from hetero.compiler.teams.survey import Shared, Survey
from hetero.language.arrays.engine import BLOCK, SHORT, STRANDS

_FREE_STRANDS = 32
"""Where any order will do, so many hide an operation's latency."""
_LAST_STRANDS = 8
"""So many are left to scalars."""


class VectorTeams(Teams):
    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self._kept = {memory: replace(memory, space="local") for memory in survey.private}
        self._alarm = ir.Memory("local", I64, 1)

    def items(self, loop: ir.Items) -> None:
        with self.ir.counting(0, self.value(loop.stop)) as column:
            self.values[loop.row], self.values[loop.column] = self.ir.constant(0), column
            self.body(loop.body)

    def place(self, memory: ir.Memory, offset: Value) -> tuple[ir.Memory, Value]:
        return self._kept.get(memory, memory), offset

    def write(self, statement: Value | ir.Store) -> None:
        self.copy(statement)

    @contextmanager
    def _lanes(self, count: Value | int) -> Iterator[Value]:
        row, column = Value("row", I64), Value("column", I64)
        with self.ir.inside() as body:
            yield column
        stop = count if isinstance(count, Value) else self.ir.constant(count)
        self.ir.emit(ir.Items(row, column, stop, body, barrier=False))

    def may_fail(self, shared: Shared) -> Value:
        """A few turns are as soon tried one by one."""
        builder, count, zero = self.ir, self.value(shared.count), self.ir.constant(0)
        builder.store(self._alarm, zero, builder.cast(self.op("le", count, SHORT), I64))
        with (
            builder.when(self.op("lt", SHORT, count)),
            self._lanes(count) as position,
            builder.when(self.fails(shared, position), rare=True),
        ):
            builder.store(self._alarm, zero, builder.constant(1))
        return self.op("ne", builder.load(self._alarm, zero), 0, to=BOOL)

    def map(self, shared: Shared) -> None:
        count = self.value(shared.count)
        with self.ir.when(self.op("lt", 0, count)), self._lanes(count) as position:
            self.turn(shared, position, on_store=self.ir.emit)

    def fold(self, shared: Shared, fold: ir.Fold) -> Total:
        builder, op, count = self.ir, self.op, self.value(shared.count)
        strands = STRANDS if fold.ordered else _FREE_STRANDS
        cells, total = self.cells(fold, strands), self.variables(self.identity(fold))

        def add(first: Value, many: Value | int) -> None:
            with self._lanes(many) as strand:
                element = self.element(shared, op("add", first, strand))
                cells.store(strand, self.combine(fold, cells.load(strand), element))

        with self.in_pairs(fold, count, BLOCK, total) as start:
            with self._lanes(strands) as strand:
                cells.store(strand, self.identity(fold))
            length = self.least(op("sub", count, start), BLOCK)
            rest = op("add", start, op("and", length, -strands))
            with builder.counting(start, rest, strands) as first:
                add(first, strands)
            add(rest, op("and", length, strands - 1))
            with self._lanes(_LAST_STRANDS) as strand:
                offsets = [op("add", strand, k) for k in range(0, strands, _LAST_STRANDS)]
                cells.store(strand, self.halved(fold, list(map(cells.load, offsets))))
            last = [cells.load(builder.constant(k)) for k in range(_LAST_STRANDS)]
            self.assign(total, self.halved(fold, last))
        return self.read(total)
