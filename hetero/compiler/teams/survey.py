"""Finds the maps and folds that a team can share, and sums them up for the choice at launch."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from hetero.compiler import ir
from hetero.compiler.lowering.divergence import Divergence
from hetero.language.arrays.engine import SHORT

CHEAP, COSTLY = 24, 150
"""In statements: a turn that waits for memory alone, and one that is not worth copying."""

_FEW_TURNS = 64
_LONGEST_FORMULA = 64
_MOST_FOLDS = 8
_ARITHMETIC: dict[str, Any] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "eq")},
    "cast": int,
    "quot": lambda a, b: a // (b or 1),
    "select": lambda condition, a, b: a if condition else b,
}


@dataclass(frozen=True)
class Shared:
    """A map or a fold: `turn` is run for each `position` below `count`."""

    count: ir.Value
    position: ir.Value
    turn: ir.Block

    @property
    def size(self) -> int:
        return sum(1 for _ in ir.walk(self.turn.body))

    @property
    def has_checks(self) -> bool:
        return any(isinstance(x, ir.Check) for x in ir.walk(self.turn.body))


class Length(NamedTuple):
    """How a count follows from a launch's scalars. Each step is an op and the steps that it takes,
    or `constant` and a number, or `scalar` and its place from the end."""

    steps: tuple[tuple[str, tuple[int, ...]], ...]

    @property
    def scalars(self) -> list[int]:
        return [args[0] for op, args in self.steps if op == "scalar"]

    def given(self, scalars: Sequence[Any]) -> int:
        found: list[int] = []
        for op, args in self.steps:
            if op in _ARITHMETIC:
                found.append(_ARITHMETIC[op](*[found[k] for k in args]))
            else:
                found.append(int(scalars[args[0]]) if op == "scalar" else args[0])
        return found[-1]


@dataclass(frozen=True)
class Rows:
    """What tells whether a team would pay, in a kernel that can have one."""

    lengths: tuple[Length, ...]
    is_ragged: bool
    """Whether some other length depends on the index or on the data."""
    is_strided: bool
    """Whether some loop crosses an array, so that its neighbours in memory are other indices'."""
    has_strips: bool
    """Whether the kernel begins with such a fold; see `strips`."""
    turns: tuple[int, ...]
    solo: int
    """The statements in each turn, and those that are not shared."""
    kept_bytes: int
    """The arrays that an index makes."""
    total_bytes: int
    """What a member needs to show its totals to the others."""


class Survey:
    def __init__(self, function: ir.Function) -> None:
        self.function = function
        self.shared: dict[ir.Block, Shared] = {}
        self.short_folds: dict[ir.Block, Shared] = {}
        """These are no reason for a team, but threads that have one can load their elements."""
        self.private: set[ir.Memory] = set()
        """The private memories that are left when the folds have given up theirs."""
        self._solo = 0
        self._has_long_solo = False
        """Whether a long loop has nothing to share, so that a team would idle through it."""
        self._loops = [x for x in ir.walk(function.body) if isinstance(x, ir.Items)]
        for loop in self._loops:
            self._visit(loop.body, is_brief=False)

    @property
    def is_strided(self) -> bool:
        return any(_factors(x.turn.body, x.position) for x in self.shared.values())

    @cached_property
    def leading_folds(self) -> dict[ir.Block, ir.Fold]:
        """The strided folds of one length for all indices, before which they do next to nothing."""
        found: dict[ir.Block, ir.Fold] = {}
        before = 0
        for statement in self._loops[0].body:
            if isinstance(statement, ir.Block) and isinstance(statement.role, ir.Fold):
                shared = self.shared.get(statement)
                if not shared or shared.has_checks or not _length(shared.count, 0):
                    break
                found[statement] = statement.role
                continue
            inner = list(ir.walk([statement]))
            before += len(inner)
            if before > COSTLY or any(ir.writes(x) or isinstance(x, ir.Loop) for x in inner):
                break
        turns = [self.shared[x] for x in found]
        is_worth = any(_factors(x.turn.body, x.position) for x in turns)
        return found if is_worth and len(found) <= _MOST_FOLDS else {}

    @property
    def steps_between_indices(self) -> list[ir.Value]:
        """The strides that must be 1 for the leading folds to read their cells side by side."""
        loop = self._loops[0]
        body = loop.body[: loop.body.index([*self.leading_folds][-1]) + 1]
        folds = set(ir.walk(list(self.leading_folds)))
        loads = [x for x in ir.walk(body) if x in folds or not ir.accessed(x)]
        return [x for x in _factors(loads, loop.column) if x.op == "scalar"]

    @cached_property
    def filled(self) -> set[ir.Memory]:
        """The private memories of which each member writes a part."""
        turns = [shared.turn for shared in self.shared.values()]
        return {x.memory for x in ir.walk(turns) if isinstance(x, ir.Store)} & self.private

    def rows(self) -> Rows | None:
        if not self.shared or self._has_long_solo:
            return None
        loops, folds = (
            self.shared.values(),
            [x.role for x in self.shared | self.short_folds if isinstance(x.role, ir.Fold)],
        )
        lengths = dict.fromkeys(_length(x.count, len(self.function.scalars)) for x in loops)
        return Rows(
            lengths=tuple(filter(None, lengths)),
            is_ragged=None in lengths,
            is_strided=self.is_strided,
            has_strips=bool(self.leading_folds),
            turns=tuple(x.size for x in loops),
            solo=self._solo,
            kept_bytes=sum(memory.size * memory.type.bits // 8 for memory in self.private),
            total_bytes=8 * (2 + len({x for fold in folds for x in enumerate(types_of(fold))})),
        )

    def _visit(self, body: ir.Body, *, is_brief: bool) -> None:
        for statement in body:
            shared = _as_shared(statement) if isinstance(statement, ir.Block) else None
            if isinstance(statement, ir.Block) and shared:
                (self.short_folds if _is_short(statement) else self.shared)[statement] = shared
                self._note_private(list(ir.walk(shared.turn.body)))
                continue
            self._note_private([statement])
            self._solo += not is_brief
            before = len(self.shared)
            for arm, inner in enumerate(ir.bodies(statement)):
                is_rare = isinstance(statement, ir.If) and statement.rare and not arm
                self._visit(inner, is_brief=is_brief or is_rare or _is_short(statement))
            if isinstance(statement, ir.Loop) and len(self.shared) == before and not is_brief:
                stop = statement.counter and statement.counter.stop
                self._has_long_solo |= not (stop and _is_at_most(stop, _FEW_TURNS))

    def _note_private(self, statements: ir.Body) -> None:
        self.private.update(x for x in map(ir.accessed, statements) if x and x.space == "private")


def types_of(fold: ir.Fold) -> tuple[ir.Type, ...]:
    return tuple(x.type for x in fold.identity)


def _is_short(statement: ir.Statement) -> bool:
    role = statement.role if isinstance(statement, ir.Block) else None
    return role.is_short if isinstance(role, ir.Fold) else role == "short"


def _is_at_most(count: ir.Value, most: int) -> bool:
    return count.op == "constant" and int(count.detail) <= most


def _as_shared(block: ir.Block) -> Shared | None:
    """Of maps and folds that nest, the innermost is shared."""
    if block.role != "map" and not isinstance(block.role, ir.Fold):
        return None
    statements = list(ir.walk(block.body))
    loop = next((x for x in statements if isinstance(x, ir.Loop)), None)
    if not loop or not loop.counter or _is_at_most(loop.counter.stop, SHORT):
        return None
    turn = next((x for x in loop.body if isinstance(x, ir.Block) and x.role == "turn"), None)
    if not turn:
        return None
    shared, inner = Shared(loop.counter.stop, loop.counter.value, turn), list(ir.walk(turn.body))
    around = set(statements) - {shared.position, *inner}
    if any(around.intersection(ir.operands(x)) for x in inner) or shared.count in around:
        return None
    if any(isinstance(x, ir.Block) and not _is_short(x) and _as_shared(x) for x in inner):
        return None
    writes = list(filter(ir.writes, inner))
    if isinstance(block.role, ir.Fold):
        types = list(types_of(block.role))
        is_whole = types == [x.type for x in turn.results] == [x.type for x in block.results]
        return shared if is_whole and not writes else None
    stride = Divergence(ir.Items(shared.count, shared.position, shared.count, [turn], False)).stride
    are_apart = all(isinstance(x, ir.Store) and stride(x.offset) for x in writes)
    return shared if are_apart else None


def _factors(body: ir.Body, position: ir.Value) -> list[ir.Value]:
    """The run-time numbers by which a position is multiplied on its way into an offset."""
    moving: dict[ir.Value, list[ir.Value]] = {position: []}
    found: list[ir.Value] = []
    for statement in ir.walk(body):
        operands = ir.operands(statement)
        if ir.accessed(statement):
            found += moving.get(operands[0], [])
        elif isinstance(statement, ir.Value) and moving.keys() & operands:
            factors = [factor for x in operands for factor in moving.get(x, [])]
            if statement.op == "mul":
                factors += [x for x in operands if x not in moving and x.op != "constant"]
            moving[statement] = list(dict.fromkeys(factors))
    return list(dict.fromkeys(found))


def _length(count: ir.Value, scalars: int) -> Length | None:
    places: dict[ir.Value, int] = {}
    steps: list[tuple[str, tuple[int, ...]]] = []

    def follows(value: ir.Value, depth: int) -> bool:
        if value in places:
            return True
        if value.type.kind == "f" or depth > _LONGEST_FORMULA:
            return False
        if value.op in ("constant", "scalar"):
            steps.append((value.op, (int(value.detail) - scalars * (value.op == "scalar"),)))
        elif value.op in _ARITHMETIC and all(follows(x, depth + 1) for x in value.args):
            steps.append((value.op, tuple(places[x] for x in value.args)))
        else:
            return False
        places[value] = len(steps) - 1
        return True

    return Length(tuple(steps)) if follows(count, 0) else None
