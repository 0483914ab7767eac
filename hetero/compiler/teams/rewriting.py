"""What all teams have in common: copies of a turn, its checks, and the trees of the fixed order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Literal, TypeAlias

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.ir import BOOL, I64, U64, Value
from hetero.compiler.lowering.extras import aligned_bytes
from hetero.compiler.teams.survey import Shared, Survey, types_of

Total: TypeAlias = Sequence[Value]
"""The numbers that make up an element of a fold, or a total of some."""

LEVELS = 34
"""Enough for the tree over the blocks of any array."""


class Cells:
    """Memory for totals."""

    def __init__(
        self, builder: Builder, fold: ir.Fold, memory: Callable[[int, ir.Type], ir.Memory]
    ) -> None:
        """`memory` gives that for a part, by its number and the type of its cells."""
        self._ir, self._types = builder, types_of(fold)
        held = [ir.Type("u", 32) if x == BOOL else x for x in self._types]
        self._memories = [memory(*part) for part in enumerate(held)]

    @staticmethod
    def fresh(
        builder: Builder, fold: ir.Fold, space: Literal["local", "private"], size: int
    ) -> "Cells":
        return Cells(builder, fold, lambda _, type_: ir.Memory(space, type_, size))

    def load(self, offset: Value) -> Total:
        cells = [self._ir.load(memory, offset) for memory in self._memories]
        pairs = zip(cells, self._types, strict=True)
        return [self._ir.op("ne", x, 0) if type_ == BOOL else x for x, type_ in pairs]

    def store(self, offset: Value, total: Total) -> None:
        for memory, part in zip(self._memories, total, strict=True):
            self._ir.store(memory, offset, self._ir.cast(part, memory.type))


class Copier(ABC):
    """Copies a function, with hooks for its items loop and for what can be shared."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.ir = survey, Builder()
        self.op = self.ir.op
        self.values: dict[Value, Value] = {}
        self.known: dict[Value, Value] = {}
        """The scalars whose values a test has told."""
        self.loaded: dict[Value, Value] = {}
        """The loads of the next turn that have been made ahead of it."""
        self.shared = survey.shared
        self._local = cache(lambda size, _, type_: ir.Memory("local", type_, size))
        self._labels: dict[ir.Label, ir.Label] = {}
        self._on_check: Callable[[ir.Check], None] = self.ir.emit
        self._on_store: Callable[[ir.Store], None] | None = None
        """What becomes of checks, and in a turn of stores."""

    @abstractmethod
    def items(self, loop: ir.Items) -> None: ...

    @abstractmethod
    def share(self, block: ir.Block) -> None:
        """Emit one of the survey's maps and folds."""

    def place(self, memory: ir.Memory, offset: Value) -> tuple[ir.Memory, Value]:
        """Where a cell is kept."""
        return memory, offset

    def write(self, statement: Value | ir.Store) -> None:
        """Make a write that is no part of a shared map."""
        self.copy(statement)

    def run(self) -> ir.Function:
        self.body(self.survey.function.body)
        return replace(self.survey.function, body=self.ir.body)

    def value(self, old: Value) -> Value:
        if old.op == "constant":
            return self.ir.constant(old.detail, old.type)
        return self.known.get(old, old) if old.op == "scalar" else self.values[old]

    def body(self, body: ir.Body) -> None:
        for statement in body:
            self.ir.span = getattr(statement, "span", self.ir.span)
            self._statement(statement)

    def _nested(self, body: ir.Body) -> ir.Body:
        with self.ir.inside() as copy:
            self.body(body)
        return copy

    def _statement(self, statement: ir.Statement) -> None:
        builder, value = self.ir, self.value
        match statement:
            case ir.Store() if self._on_store:
                self._on_store(self.copy_of_store(statement))
            case Value() | ir.Store() if ir.writes(statement):
                self.write(statement)
            case Value() if statement in self.loaded:
                self.values[statement] = self.loaded[statement]
            case Value("load" | "read" | "group"):
                self.copy(statement)
            case Value(op, result, args, detail):
                self.values[statement] = self.op(op, *map(value, args), to=result, detail=detail)
            case ir.Assign(variable, assigned):
                builder.assign(variable, value(assigned))
            case ir.If(condition, then, otherwise, rare):
                arms = self._nested(then), self._nested(otherwise)
                builder.emit(ir.If(value(condition), *arms, rare))
            case ir.Block() if statement in self.shared:
                self.share(statement)
            case ir.Block():
                self.alone(statement)
            case ir.Exit(label):
                builder.emit(ir.Exit(self._labels[label]))
            case ir.Loop(body, counter):
                copy = self._nested(body)
                is_counted = counter and counter.value in self.values
                counter = ir.Counter(*map(value, counter)) if counter and is_counted else None
                builder.emit(ir.Loop(copy, counter))
            case ir.Items():
                self.items(statement)
            case ir.Check(checked, limit, site, key, when):
                when = when and value(when)
                self._on_check(ir.Check(value(checked), value(limit), site, value(key), when))
            case _:
                builder.emit(statement)

    def copy(self, statement: Value | ir.Store) -> None:
        """Emit an access, or some other operation that must happen here."""
        if isinstance(statement, ir.Store):
            self.ir.emit(self.copy_of_store(statement))
            return
        args, detail = list(map(self.value, statement.args)), statement.detail
        if isinstance(detail, ir.Memory):
            detail, args[0] = self.place(detail, args[0])
        self.values[statement] = self.ir.effect(statement.op, statement.type, *args, detail=detail)

    def copy_of_store(self, store: ir.Store) -> ir.Store:
        memory, offset = self.place(store.memory, self.value(store.offset))
        return replace(store, memory=memory, offset=offset, value=self.value(store.value))

    def alone(self, block: ir.Block) -> None:
        own = self._labels[block.label] = ir.Label()
        self.ir.emit(ir.Block(own, self._nested(block.body), block.results))

    @contextmanager
    def lanes(self, count: Value | int) -> Iterator[Value]:
        """Build an items loop, for a CPU."""
        row, column = Value("row", I64), Value("column", I64)
        with self.ir.inside() as body:
            yield column
        stop = count if isinstance(count, Value) else self.ir.constant(count)
        self.ir.emit(ir.Items(row, column, stop, body, barrier=False))

    def turn(
        self,
        shared: Shared,
        position: Value,
        *,
        on_check: Callable[[ir.Check], None] = lambda _: None,
        on_store: Callable[[ir.Store], None] = lambda _: None,
    ) -> None:
        """Emit a turn, but for its checks and stores."""
        self.values[shared.position] = position
        self._on_check, self._on_store = on_check, on_store
        self.body([shared.turn] if shared.turn.results else shared.turn.body)
        self._on_check, self._on_store, self.loaded = self.ir.emit, None, {}

    def element(self, shared: Shared, position: Value) -> Total:
        self.turn(shared, position)
        return self.read(shared.turn.results)

    def fails(self, shared: Shared, position: Value) -> Value:
        """Whether a turn fails a check. The last check needs no branch, if nothing follows it."""
        builder, failed, done = self.ir, ir.Variable(BOOL), ir.Label()
        left = sum(isinstance(x, ir.Check) for x in ir.walk(shared.turn.body))
        ends_in_check = not shared.turn.results and isinstance(shared.turn.body[-1], ir.Check)
        last = builder.constant(False, BOOL)

        def on_check(check: ir.Check) -> None:
            nonlocal left, last
            left -= 1
            beyond = self.op("le", *[builder.cast(x, U64) for x in (check.limit, check.value)])
            beyond = self.op("and", beyond, check.when) if check.when else beyond
            if ends_in_check and not left:
                last = beyond
                return
            with builder.when(beyond, rare=True):
                builder.assign(failed, True)
                builder.emit(ir.Exit(done))

        with builder.inside() as body:
            self.turn(shared, position, on_check=on_check)
            builder.assign(failed, last)
            builder.emit(ir.Exit(done))
        builder.emit(ir.Block(done, body, (failed,)))
        return builder.read(failed)

    def variables(self, total: Total) -> list[ir.Variable]:
        variables = [ir.Variable(part.type) for part in total]
        self.assign(variables, total)
        return variables

    def assign(self, variables: Sequence[ir.Variable], total: Total) -> None:
        for variable, part in zip(variables, total, strict=True):
            self.ir.assign(variable, part)

    def read(self, variables: Sequence[ir.Variable]) -> Total:
        return list(map(self.ir.read, variables))

    def least(self, a: Value, b: Value | int) -> Value:
        return self.op("select", self.op("lt", a, b), a, b)

    def cells(self, fold: ir.Fold, size: int) -> Cells:
        """Local memory, which the next fold may take over."""
        return Cells(self.ir, fold, partial(self._local, size))

    def identity(self, fold: ir.Fold) -> Total:
        return list(map(self.value, fold.identity))

    def combine(self, fold: ir.Fold, a: Total, b: Total) -> Total:
        self.values.update(zip(fold.operands, [*a, *b], strict=True))
        self.body(fold.body)
        return list(map(self.value, fold.combined))

    def halved(self, fold: ir.Fold, totals: Sequence[Total]) -> Total:
        """The tree over the strands of a block, for a power of two of them."""
        while half := len(totals) // 2:
            totals = [self.combine(fold, totals[k], totals[k + half]) for k in range(half)]
        return totals[0]

    def carry(
        self,
        fold: ir.Fold,
        total: Sequence[ir.Variable],
        piece: tuple[Value, Value, int],
        stack: Cells,
        at: Callable[[Value], Value] = lambda level: level,
    ) -> None:
        """A step of the tree over pieces, each given by its start, the whole count and its size.

        As in adding 1 in binary, a piece joins each full level that it carries into. The last
        joins all the full levels.
        """
        builder, op, (start, count, size) = self.ir, self.op, piece
        with builder.when(op("lt", size, count)):
            number, goes_on = op("quot", start, size), op("lt", op("add", start, size), count)
            with builder.block() as done, builder.counting(0, LEVELS) as level:
                is_full = op("ne", op("and", op("shr", number, level), 1), 0)
                with builder.when(is_full):
                    self.assign(total, self.combine(fold, stack.load(at(level)), self.read(total)))
                with builder.when(op("and", goes_on, op("not", is_full))):
                    stack.store(at(level), self.read(total))
                    builder.emit(ir.Exit(done))


class Teams(Copier):
    """All that is not shared runs as before, on behalf of the whole team."""

    def __init__(self, survey: Survey, kept: set[ir.Memory], teams: int, in_scratch: bool) -> None:
        """`kept` are the private arrays of which each of a group's `teams` has one."""
        super().__init__(survey)
        self.kept: dict[ir.Memory, tuple[ir.Memory, Value]] = {}
        """Where the group's first team has each."""
        arrays = {
            x: replace(x, space="local", size=teams * x.size)
            for x in dict.fromkeys(map(ir.accessed, ir.walk(survey.function.body)))
            if x and x in kept
        }
        if not in_scratch:
            self.kept = {x: (local, self.ir.constant(0)) for x, local in arrays.items()}
            return
        start, total = self.ir.effect("region", I64), sum(map(aligned_bytes, arrays.values()))
        for memory, local in arrays.items():
            shift = memory.type.bits.bit_length() - 4
            scratch = ir.Memory("team", memory.type, total >> shift)
            self.kept[memory] = scratch, self.op("shr", start, shift)
            start = self.op("add", start, aligned_bytes(local))

    def team(self) -> Value:
        """The team's number in its group."""
        return self.ir.constant(0)

    def place(self, memory: ir.Memory, offset: Value) -> tuple[ir.Memory, Value]:
        if memory not in self.kept:
            return memory, offset
        (home, start), op = self.kept[memory], self.op
        return home, op("add", op("add", start, op("mul", self.team(), memory.size)), offset)

    @abstractmethod
    def may_fail(self, shared: Shared) -> Value:
        """A bool that is true, for the whole team, if some turn fails a check."""

    @abstractmethod
    def map(self, shared: Shared) -> None: ...

    @abstractmethod
    def fold(self, shared: Shared, fold: ir.Fold) -> Total: ...

    def share(self, block: ir.Block) -> None:
        """Checks come first. If one fails, the turns are tried in order, to find the first."""
        shared = self.shared[block]
        if shared.has_checks:
            with (
                self.ir.when(self.may_fail(shared)),
                self.ir.counting(0, self.value(shared.count)) as position,
            ):
                self.turn(shared, position, on_check=self.ir.emit)
        if isinstance(block.role, ir.Fold):
            self.assign(block.results, self.fold(shared, block.role))
        elif any(map(ir.writes, ir.walk(shared.turn.body))):
            self.map(shared)

    @contextmanager
    def in_pairs(
        self, fold: ir.Fold, count: Value, size: int, total: Sequence[ir.Variable]
    ) -> Iterator[Value]:
        """The tree over pieces of some size. The body is given a start, and sets `total`."""
        stack = Cells.fresh(self.ir, fold, "private", LEVELS)
        with self.ir.counting(0, count, size) as start:
            yield start
            self.carry(fold, total, (start, count, size), stack)
