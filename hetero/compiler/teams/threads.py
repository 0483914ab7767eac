"""Teams on a GPU: neighbouring threads run one index in step, and meet in local memory.

A team is a whole group, or else lies within a sub-group, which has barriers of its own.
"""

from collections.abc import Callable, Iterator
from itertools import takewhile

from hetero.compiler import ir
from hetero.compiler.ir import BOOL, I64, Value
from hetero.compiler.teams.rewriting import Teams, Total
from hetero.compiler.teams.survey import CHEAP, COSTLY, Shared, Survey
from hetero.language.arrays.engine import BLOCK, SHORT, STRANDS

_U32 = ir.Type("u", 32)
_BATCH = 4
"""So many turns of a thread have no branch between them, so that their loads overlap."""
_RADIX = 8
"""The most totals that a thread collects between two barriers."""


def _any() -> ir.Fold:
    a, b = Value("read", BOOL), Value("read", BOOL)
    either, false = Value("or", BOOL, (a, b)), Value("constant", BOOL, (), BOOL.dtype.type(0))
    return ir.Fold((false,), (a, b), (either,), (either,), ordered=False)


class ThreadTeams(Teams):
    _item: Value
    _member: Value
    """A thread's number in its group, and in its team."""

    def __init__(self, survey: Survey, teams: int, size: int, *, in_scratch: bool) -> None:
        """Each member has a copy of the arrays that no map fills."""
        super().__init__(survey, survey.filled, teams, in_scratch)
        self._size, self._threads, self._any = size, teams * size, _any()
        self.shared = survey.shared | survey.short_folds

    def items(self, loop: ir.Items) -> None:
        row, self._item = Value("row", I64), Value("column", I64)
        with self.ir.inside() as body:
            self._member = self.op("and", self._item, self._size - 1)
            self.values[loop.row], self.values[loop.column] = row, self.team()
            self.body(loop.body)
        stop = self.op("mul", self.value(loop.stop), self._size)
        self.ir.emit(ir.Items(row, self._item, stop, body, loop.barrier))

    def team(self) -> Value:
        if self._size == self._threads:
            return self.ir.constant(0)
        return self.op("shr", self._item, self._size.bit_length() - 1)

    def _meet(self) -> None:
        self.ir.emit(ir.Barrier(0 if self._size == self._threads else self._size))

    def write(self, statement: Value | ir.Store) -> None:
        """The first member writes, once all have read, and tells the others an atomic's result."""
        builder, memory = self.ir, ir.accessed(statement)
        if memory in self.survey.private and memory not in self.kept:
            self.copy(statement)
            return
        self._meet()
        with builder.when(self.op("eq", self._member, 0)):
            self.copy(statement)
            if isinstance(statement, Value):
                told = ir.Memory("local", statement.type, self._threads // self._size)
                builder.store(told, self.team(), self.values[statement])
        self._meet()
        if isinstance(statement, Value):
            self.values[statement] = builder.load(told, self.team())

    def may_fail(self, shared: Shared) -> Value:
        return self._fold(shared, self._any, lambda position: [self.fails(shared, position)])[0]

    def map(self, shared: Shared) -> None:
        """A batch stores when it has loaded all, if none of its stores is in a branch."""
        builder, op, count, body = self.ir, self.op, self.value(shared.count), shared.turn.body
        batch = _batch(shared) if all(x in body for x in ir.walk(body) if ir.writes(x)) else 1
        step = batch * self._size

        def run(first: Value, end: Value | None) -> None:
            turns = []
            for is_real, position in self._turns(shared, first, batch, self._size, end):
                stores: list[ir.Store] = []
                self.turn(shared, position, on_store=stores.append if batch > 1 else builder.emit)
                turns.append((is_real, stores))
            for is_real, stores in turns:
                with builder.when(is_real):
                    for store in stores:
                        builder.emit(store)

        self._meet()
        whole = op("and", op("select", op("lt", count, 0), 0, count), -step) if batch > 1 else 0
        if batch > 1:
            with builder.counting(0, whole, step) as first:
                run(op("add", first, self._member), None)
        with builder.counting(op("add", whole, self._member), count, step) as first:
            run(first, count)
        self._meet()

    def _turns(
        self, shared: Shared, first: Value, many: int, step: int, end: Value | None
    ) -> Iterator[tuple[Value, Value]]:
        """Some positions, and whether each is before the end. One that is not repeats the first.

        The loads with which their turns begin are made together, so that no branch parts them.
        """
        builder, op, true = self.ir, self.op, self.ir.constant(True, BOOL)
        left = end and builder.cast(self.least(op("sub", end, first), many * step), _U32)
        opening = list(takewhile(_is_plain, shared.turn.body))
        turns = []
        for k in range(0, many * step, step):
            is_real = op("lt", k, left) if left and k else true
            ahead = builder.cast(op("select", is_real, builder.constant(k, _U32), 0), I64)
            self.values[shared.position] = position = op("add", first, ahead)
            self.body(opening)
            turns.append(
                (is_real, position, {x: self.values[x] for x in opening if type(x) is Value})
            )
        for is_real, position, loaded in turns:
            self.loaded = loaded
            yield is_real, position

    def fold(self, shared: Shared, fold: ir.Fold) -> Total:
        if fold.is_short:
            return self._in_turn(shared, fold)
        return self._fold(shared, fold, lambda position: self.element(shared, position))

    def _in_turn(self, shared: Shared, fold: ir.Fold) -> Total:
        """The members find the elements of a short fold, and then each combines them all."""
        builder, op, count = self.ir, self.op, self.value(shared.count)
        cells = self.cells(fold, SHORT * self._threads // self._size)
        own, total = op("mul", self.team(), SHORT), self.variables(self.identity(fold))
        self._meet()
        with builder.when(op("lt", self._member, count)):
            many = max(1, SHORT // self._size)
            for _, position in self._turns(shared, self._member, many, self._size, count):
                cells.store(op("add", own, position), self.element(shared, position))
        self._meet()
        with builder.when(op("lt", 0, count)):
            self.assign(total, cells.load(own))
        with builder.counting(1, self.least(count, SHORT)) as k:
            self.assign(total, self.combine(fold, self.read(total), cells.load(op("add", own, k))))
        return self.read(total)

    def _fold(self, shared: Shared, fold: ir.Fold, element: Callable[[Value], Total]) -> Total:
        """Up to `STRANDS` threads share a block. A larger team takes several blocks at once."""
        builder, op, count = self.ir, self.op, self.value(shared.count)
        width, batch = min(self._size, STRANDS), _batch(shared)
        own = STRANDS // width if fold.ordered else 1
        total = self.variables(self.identity(fold))

        def add(first: Value, slots: range, end: Value | None) -> None:
            places = self._turns(shared, first, len(slots), width, end)
            for slot, (is_real, position) in zip(slots, places, strict=True):
                new, old = element(position), self.read(strands[slot % own])
                pairs = zip(self.combine(fold, old, new), old, strict=True)
                self.assign(strands[slot % own], [op("select", is_real, *x) for x in pairs])

        with self.in_pairs(fold, count, BLOCK * self._size // width, total) as start:
            strands = [self.variables(self.identity(fold)) for _ in range(own)]
            block = op("shr", self._member, width.bit_length() - 1) if self._size > width else 0
            start = op("add", start, op("mul", block, BLOCK))
            end = self.least(count, op("add", start, BLOCK))
            lane = op("and", self._member, width - 1)
            if shared.size <= CHEAP or (batch > 1 and own <= batch):
                slots = max(STRANDS // width, 2 * _BATCH) if shared.size <= CHEAP else batch
                whole = op("and", op("sub", end, self.least(start, end)), -slots * width)
                rest = op("add", start, whole)
                with builder.counting(start, rest, slots * width) as first:
                    add(op("add", first, lane), range(slots), None)
                start = rest
            slots = max(own, batch)
            with builder.counting(op("add", start, lane), end, slots * width) as first:
                for slot in range(0, slots, batch):
                    with builder.when(op("lt", slot * width, op("sub", end, first))):
                        add(op("add", first, slot * width), range(slot, slot + batch), end)
            mine = self.halved(fold, list(map(self.read, strands)))
            self.assign(total, self._together(fold, mine, width))
        return self.read(total)

    def _together(self, fold: ir.Fold, total: Total, width: int) -> Total:
        """The total of the members' totals, which all of them get."""
        op, cells = self.op, self.cells(fold, self._threads)

        def exchange(total: Total, first: Value, offsets: range) -> list[Total]:
            self._meet()
            cells.store(self._item, total)
            self._meet()
            return [cells.load(op("add", first, k)) for k in offsets]

        left = width
        while left > 1:
            step = max(1, left // _RADIX)
            first = op("and", self._item, -width | step - 1)
            total, left = self.halved(fold, exchange(total, first, range(0, left, step))), step
        if self._size == width:
            return total
        blocks = exchange(total, op("and", self._item, -self._size), range(0, self._size, width))
        while len(blocks) > 1:
            blocks = [self.combine(fold, *blocks[k : k + 2]) for k in range(0, len(blocks), 2)]
        return blocks[0]


def _batch(shared: Shared) -> int:
    return _BATCH if shared.size <= COSTLY else 1


def _is_plain(statement: ir.Statement) -> bool:
    return type(statement) is Value and not ir.writes(statement)
