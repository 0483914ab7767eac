"""Lists what a kernel does to the arrays that its indices share, and under which conditions."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hetero.compiler import ir
from hetero.compiler.ir import Value
from hetero.compiler.races import marks

LAUNCH, GROUP, ITEM = 0, 1, 1000
"""The *level* of a value that is the same for a whole launch, for a group, or for an item alone.

A group's value is one level higher for each loop that it changes in.
"""


class Kind(IntEnum):
    """Indices may share a cell if all their accesses to it are of one kind, but for the last."""

    READ = 0
    STORE = 1
    """Only if the values are equal."""
    ATOMIC = 2
    ADD = 3
    OR = 4
    AND = 5
    XOR = 6
    SOLE = 7


UPDATES = {"add": Kind.ADD, "sub": Kind.ADD, "or": Kind.OR, "and": Kind.AND, "xor": Kind.XOR}


class Overlap(NamedTuple):
    """Arguments that share cells, or one that overlaps itself. Arrays are numbered in order."""

    arrays: tuple[int, ...]
    grain: int
    """The bytes that they are compared by; 0 if they are all one view, which has no cell twice."""


class Branch(NamedTuple):
    condition: Value
    taken: bool


Guard: TypeAlias = Branch | ir.Statement
"""A branch that was taken, a loop that was entered, or a statement that might have jumped away."""


@dataclass(eq=False)
class Array:
    """An argument, or a group's local array."""

    number: int
    memory: ir.Memory
    dtype: np.dtype[Any]
    extents: tuple[Value, ...] = ()
    """An argument's offset and strides."""
    local: marks.Local | None = None
    name: str = ""
    span: ir.Span | None = None


class Place(NamedTuple):
    """Where a statement stands."""

    actor: Value | None = None
    """The `marks.Actor` of the index or group that runs it."""
    items: ir.Items | None = None
    """The kernel's own loop over the items of its group."""
    guards: tuple[Guard, ...] = ()
    checks: tuple[ir.Check, ...] = ()
    """Some that have passed."""
    loops: int = 0
    """How many of the group's loops are around it."""


class Update(NamedTuple):
    """`array[cell] OP= operand`, for integers."""

    op: str
    operand: Value
    load: Value
    derived: tuple[ir.Statement, ...]
    """What is computed from the load, and the checks on that."""


@dataclass(eq=False)
class Access:
    """Of one element, which is two cells of memory if it is complex."""

    statement: Value | ir.Store
    array: Array
    kind: Kind
    place: Place
    phase: int
    """How many barriers come before it in the text."""
    values: tuple[Value, ...] = ()
    """What a store stores."""
    update: Update | None = None

    @property
    def offset(self) -> Value:
        return ir.operands(self.statement)[0]

    @property
    def writes(self) -> bool:
        return ir.writes(self.statement)


@dataclass(eq=False)
class Region:
    """The arrays that overlap one another, and all that is done to them."""

    arrays: list[Array]
    grain: int = 0
    accesses: list[Access] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.arrays[0].number


class Survey:
    """One walk through a traced function."""

    def __init__(self, function: ir.Function, overlaps: tuple[Overlap, ...] = ()) -> None:
        self.function, self.statements = function, list(ir.walk(function.body))
        self.marks = [x for x in self.statements if type(x) is Value and x.op == "mark"]
        self.arrays = _arrays(self.marks)
        self.actors = [x for x in self.marks if isinstance(x.detail, marks.Actor)]
        self.in_groups = any(actor.detail.is_group for actor in self.actors)
        self.regions = _regions(list(self.arrays.values()), overlaps)
        self.changed = {ir.accessed(x) for x in self.statements if ir.writes(x)}
        """The memories whose contents may change, through whichever argument."""
        for region in self.regions:
            memories = {array.memory for array in region.arrays}
            self.changed |= memories if memories & self.changed else set()
        self.levels: dict[Value, int] = {}
        self.counters: dict[Value, ir.Counter] = {}
        self.barriers = 0
        self.repeats_barriers = False
        self._region_of = {array: region for region in self.regions for array in region.arrays}
        self._level = GROUP
        if self.arrays:
            self._walk(function.body, Place())

    def marked(self, cls: type) -> set[ir.Memory]:
        details: Iterator[Any] = (x.detail for x in self.marks if isinstance(x.detail, cls))
        return {detail.memory for detail in details}

    def level(self, value: Value) -> int:
        return self.levels.get(value, LAUNCH)

    def _walk(self, body: ir.Body, place: Place) -> set[ir.Label]:
        """Returns the blocks around the body that it may jump out of."""
        leaving: set[ir.Label] = set()
        for position, statement in enumerate(body):
            if type(statement) is Value:
                self.levels[statement] = self._level_of(statement)
                if isinstance(statement.detail, marks.Actor):
                    place = Place(statement)
            if array := self.arrays.get(ir.accessed(statement)):  # type: ignore[arg-type]
                self._note(array, body, position, place)
            elif isinstance(statement, ir.Check):
                place = place._replace(checks=(*place.checks, statement))
            elif isinstance(statement, ir.Exit):
                leaving.add(statement.label)
            elif ir.bodies(statement):
                labels, guard = self._enter(statement, place)
                leaving |= labels
                place = place._replace(guards=(*place.guards, guard)) if labels else place
        return leaving

    def _enter(self, statement: ir.Statement, place: Place) -> tuple[set[ir.Label], Guard]:
        """Returns the blocks that a statement may jump out of, and what it means if it does not."""

        def under(guard: Guard) -> Place:
            return place._replace(guards=(*place.guards, guard))

        if isinstance(statement, ir.Block):
            return self._walk(statement.body, place) - {statement.label}, statement
        if isinstance(statement, ir.If):
            arms = {True: statement.then, False: statement.otherwise}
            left = {k: self._walk(arms[k], under(Branch(statement.condition, k))) for k in arms}
            for taken, arm in arms.items():
                if arm and isinstance(arm[-1], ir.Exit) and not left[not taken]:
                    return left[taken], Branch(statement.condition, not taken)
            return left[True] | left[False], statement
        outer, inner = self._level, under(statement)
        if isinstance(statement, ir.Items):
            self._level = self.levels[statement.row] = self.levels[statement.column] = ITEM
            inner = inner._replace(items=statement if place.actor else None)
        else:
            self._level += outer < ITEM
            inner = inner._replace(loops=place.loops + (outer < ITEM))
            if isinstance(statement, ir.Loop) and statement.counter:
                self.counters[statement.counter.value] = statement.counter
        labels = set().union(*(self._walk(body, inner) for body in ir.bodies(statement)))
        self._level = outer
        if isinstance(statement, ir.Items) and statement.barrier and place.actor:
            self.barriers += 1
            self.repeats_barriers |= place.loops > 0
        return labels, statement

    def _level_of(self, value: Value) -> int:
        if not value.args or (isinstance(value.detail, ir.Memory) and self._varies(value.detail)):
            return self._level
        return max(self.levels.get(arg, LAUNCH) for arg in value.args)

    def _varies(self, memory: ir.Memory) -> bool:
        return memory in self.changed or memory.space not in ("global", "table")

    def _note(self, array: Array, body: ir.Body, position: int, place: Place) -> None:
        statement, region = body[position], self._region_of[array]
        if not place.actor:
            return
        if isinstance(statement, Value):
            kind = Kind.ATOMIC if ir.writes(statement) else Kind.READ
            region.accesses.append(Access(statement, array, kind, place, self.barriers))
            return
        assert isinstance(statement, ir.Store)
        access = Access(statement, array, Kind.STORE, place, self.barriers, (statement.value,))
        last = region.accesses[-1] if region.accesses else None
        if array.dtype.kind == "c" and last and _is_imaginary_part(access, last):
            last.values += access.values
            return
        alike = len({x.dtype for x in region.arrays}) == 1
        if alike and (update := self._update(statement, body[:position])):
            access = replace(access, kind=UPDATES[update.op], update=update)
            region.accesses = [x for x in region.accesses if x.statement is not update.load]
        elif not alike or array.dtype.itemsize != (region.grain or array.dtype.itemsize):
            access.kind = Kind.SOLE
        region.accesses.append(access)

    def _update(self, store: ir.Store, before: ir.Body) -> Update | None:
        """The update that a store ends, if an atomic can stand for it."""
        cell = store.memory.type
        new = _uncast(store.value, cell)
        if cell.kind == "f" or cell.bits < 32 or new.op not in UPDATES:
            return None
        for old, operand in (new.args, new.args[::-1])[: 1 if new.op == "sub" else 2]:
            load = _uncast(old, cell)
            is_cell = load.op == "load" and load.detail is store.memory
            if is_cell and load.args == (store.offset,) and load in before:
                between = before[before.index(load) + 1 :]
                derived = self._derived(load, store, between)
                if derived is not None and operand not in (load, *derived):
                    return Update(new.op, operand, load, derived)
        return None

    def _derived(
        self, load: Value, store: ir.Store, between: ir.Body
    ) -> tuple[ir.Statement, ...] | None:
        """The statements that follow from a load, unless they do more than check and store it."""
        inner = list(ir.walk(between))
        own = {x.label for x in inner if isinstance(x, ir.Block)}
        memories = {array.memory for array in self._region_of[self.arrays[store.memory]].arrays}
        for x in inner:
            if (isinstance(x, ir.Exit) and x.label not in own) or isinstance(x, ir.Items):
                return None
            if ir.writes(x) and ir.accessed(x) in memories and not _is_beside(x, store):
                return None
        found: list[ir.Statement] = [load]
        for statement in between:
            if any(operand in found for operand in ir.operands(statement)):
                if not all(map(_only_computes, ir.walk((statement,)))):
                    return None
                found.append(statement)
        users = (user for x in found if isinstance(x, Value) for user in self._users[x])
        allowed = {store, *ir.walk(found)}
        return tuple(found[1:]) if allowed.issuperset(users) else None

    @cached_property
    def _users(self) -> dict[Value, list[ir.Statement]]:
        users = defaultdict(list)
        for statement in self.statements:
            for operand in ir.operands(statement):
                users[operand].append(statement)
        return users


def rewritten(body: ir.Body, change: Callable[[ir.Statement], ir.Body | None]) -> ir.Body:
    """A copy, with what `change` gives in place of each statement, unless that is None."""
    copy: list[ir.Statement] = []
    for statement in body:
        if (new := change(statement)) is not None:
            copy += new
        elif isinstance(statement, ir.If):
            then, otherwise = (rewritten(arm, change) for arm in ir.bodies(statement))
            copy.append(replace(statement, then=then, otherwise=otherwise))
        elif isinstance(statement, ir.Block | ir.Loop | ir.Items):
            copy.append(replace(statement, body=rewritten(statement.body, change)))
        else:
            copy.append(statement)
    return copy


def _arrays(found: list[Value]) -> dict[ir.Memory, Array]:
    """The arguments in their order, and then the local arrays."""
    arrays: dict[ir.Memory, Array] = {}
    for mark in found:
        match mark.detail:
            case marks.Argument(memory, dtype):
                arrays[memory] = Array(len(arrays), memory, dtype, mark.args)
            case marks.Local(memory, dtype) as local:
                arrays[memory] = Array(len(arrays), memory, dtype, local=local, span=mark.span)
            case marks.Name(memory, name) if memory in arrays:
                arrays[memory].name = arrays[memory].name or name
    return arrays


def _regions(arrays: list[Array], overlaps: tuple[Overlap, ...]) -> list[Region]:
    together = {number for overlap in overlaps for number in overlap.arrays}
    return [Region([array]) for array in arrays if array.number not in together] + [
        Region([arrays[number] for number in numbers], grain) for numbers, grain in overlaps
    ]


def _is_imaginary_part(store: Access, last: Access) -> bool:
    if last.array is not store.array or len(last.values) != 1 or last.place != store.place:
        return False
    real, offset = last.offset, store.offset
    if real.op == offset.op == "constant":
        return bool(real.detail % 2 == 0 and offset.detail == real.detail + 1)
    steps = [x.detail for x in offset.args if x.op == "constant"]
    return offset.op == "add" and real in offset.args and steps == [1]


def _is_beside(other: ir.Statement, store: ir.Store) -> bool:
    """Whether two are stores a constant apart, as in `row += values`."""

    def split(offset: Value) -> tuple[Value | None, int]:
        if offset.op == "add" and offset.args[1].op == "constant":
            base, constant = split(offset.args[0])
            return base, constant + int(offset.args[1].detail)
        return (None, int(offset.detail)) if offset.op == "constant" else (offset, 0)

    if not isinstance(other, ir.Store) or other.memory is not store.memory:
        return False
    (base, constant), (other_base, other_constant) = split(store.offset), split(other.offset)
    return base is other_base and constant != other_constant


def _uncast(value: Value, cell: ir.Type) -> Value:
    """A value before any conversions that leave the low bits, which a cell holds, alone."""
    while value.op == "cast" and value.args[0].type.kind in "iu":
        if value.args[0].type.bits < cell.bits:
            break
        value = value.args[0]
    return value


def _only_computes(statement: ir.Statement) -> bool:
    return isinstance(statement, Value | ir.If | ir.Check) and not ir.accessed(statement)
