"""Teams on a CPU: indices run one after another, and their maps and folds become items loops."""

from hetero.compiler import ir
from hetero.compiler.ir import BOOL, I64, Value
from hetero.compiler.teams.rewriting import Teams, Total
from hetero.compiler.teams.survey import CHEAP, Shared, Survey
from hetero.language.arrays.engine import BLOCK, SHORT, STRANDS

_STEP = 16
"""One or two vectors."""
_FEW_STRANDS = 32
"""Enough for a short row. Where any order will do, enough to hide an operation's latency."""
_LAST_STRANDS = 8
"""So many are left to scalars."""


class VectorTeams(Teams):
    def __init__(self, survey: Survey, *, in_scratch: bool) -> None:
        super().__init__(survey, survey.private, 1, in_scratch)
        self._alarm = ir.Memory("local", I64, 1)

    def items(self, loop: ir.Items) -> None:
        with self.ir.counting(0, self.value(loop.stop)) as column:
            self.values[loop.row], self.values[loop.column] = self.ir.constant(0), column
            self.body(loop.body)

    def may_fail(self, shared: Shared) -> Value:
        """A few turns are as soon tried one by one."""
        builder, count, zero = self.ir, self.value(shared.count), self.ir.constant(0)
        builder.store(self._alarm, zero, builder.cast(self.op("le", count, SHORT), I64))
        with (
            builder.when(self.op("lt", SHORT, count)),
            self.lanes(count) as position,
            builder.when(self.fails(shared, position), rare=True),
        ):
            builder.store(self._alarm, zero, builder.constant(1))
        return self.op("ne", builder.load(self._alarm, zero), 0, to=BOOL)

    def map(self, shared: Shared) -> None:
        count = self.value(shared.count)
        with self.ir.when(self.op("lt", 0, count)), self.lanes(count) as position:
            self.turn(shared, position, on_store=self.ir.emit)

    def fold(self, shared: Shared, fold: ir.Fold) -> Total:
        """The strands are in memory. A short row leaves most out, and no store is masked."""
        builder, op, count = self.ir, self.op, self.value(shared.count)
        strands = STRANDS if fold.ordered else _FEW_STRANDS
        cells, total = self.cells(fold, strands), self.variables(self.identity(fold))

        def clear(first: int, stop: int) -> None:
            with self.lanes(stop - first) as k:
                cells.store(op("add", k, first), self.identity(fold))

        def add(first: Value, many: int, end: Value | None = None) -> None:
            offset = op("and", first, strands - 1) if many < strands else 0
            with self.lanes(many) as k:
                strand, position = op("add", offset, k), op("add", first, k)
                element = self._element_before(shared, fold, position, end)
                cells.store(strand, self.combine(fold, cells.load(strand), element))

        def halve(before: int, after: int) -> None:
            with self.lanes(after) as strand:
                offsets = [op("add", strand, k) for k in range(0, before, after)]
                cells.store(strand, self.halved(fold, list(map(cells.load, offsets))))

        with self.in_pairs(fold, count, BLOCK, total) as start:
            length = self.least(op("sub", count, start), BLOCK)
            end, rest = op("add", start, length), op("add", start, op("and", length, -_STEP))
            is_long = op("lt", _FEW_STRANDS, length if fold.ordered else 0)
            clear(0, _FEW_STRANDS)
            with builder.when(is_long):
                clear(_FEW_STRANDS, strands)
            if shared.size <= CHEAP:
                whole = op("add", start, op("and", length, -strands))
                with builder.counting(start, whole, strands) as first:
                    add(first, strands)
                start = whole
            with builder.counting(start, rest, _STEP) as first:
                add(first, _STEP)
            with builder.when(op("lt", rest, end)):
                add(rest, _STEP, end)
            with builder.when(is_long):
                halve(strands, _FEW_STRANDS)
            halve(_FEW_STRANDS, _LAST_STRANDS)
            last = [cells.load(builder.constant(k)) for k in range(_LAST_STRANDS)]
            self.assign(total, self.halved(fold, last))
        return self.read(total)

    def _element_before(
        self, shared: Shared, fold: ir.Fold, position: Value, end: Value | None
    ) -> Total:
        """From the end on, the identity."""
        if end is None:
            return self.element(shared, position)
        builder, done = self.ir, ir.Label()
        results = [ir.Variable(x.type) for x in fold.identity]
        with builder.inside() as body:
            with builder.when(self.op("lt", position, end)):
                self.assign(results, self.element(shared, position))
                builder.emit(ir.Exit(done))
            self.assign(results, self.identity(fold))
            builder.emit(ir.Exit(done))
        builder.emit(ir.Block(done, body, tuple(results)))
        return self.read(results)
