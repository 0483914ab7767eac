"""The typed intermediate representation. Plugins may read it, but it is unstable.

A `Function` is the code of one work-group. Control flow is structured: an `Exit` leaves an
enclosing `Block`, which is how `break`, `continue` and `return` are all spelled. A `Value` is
computed once, where it stands in a body, and is visible to the end of that body; what must outlive
a body goes through a `Variable`.

The front end also emits `Items`, `Check` and the op `mark` of `exactness`, and teams the op
`region` of `Memory`. No backend sees those.

| op | arguments | meaning |
|---|---|---|
| constant, scalar | | `detail` is the NumPy scalar; the slot in `Function.scalars`. Not in a body |
| group, item | | int64: this group's number in the launch; this work-item's in its group |
| read | | the `Variable` in `detail` |
| add, sub, mul, neg | numbers | integers wrap |
| div, fma, sqrt, abs, floor, ceil, trunc, rint | floats | as IEEE 754 has them |
| quot, rem | integers | truncating; never by 0, nor of the least integer by −1 |
| and, or, xor, not | integers or bools | |
| shl, shr | integers of one type | the count is below the width; signed `shr` is arithmetic |
| eq, ne, lt, le | two of a type | a bool; only `ne` is true of a NaN |
| select | bool, a, b | the bool is a scalar or has the lanes of a and b |
| cast | any | as in C; never to bool, nor of a float outside the integer's range |
| bitcast | a number | the same bits as another type |
| native | floats | the device's own math function named by `detail`, in fast mode |
| broadcast, iota | a scalar; none | a vector of copies; the int64 vector 0, 1, 2, … |
| any, all | a bool vector | a scalar bool |
| load | offset[, mask] | from the `Memory` in `detail`; see `Store` |
| atomic_add, _min, _max, _exchange | offset, value | the old value; scalars only; see below |
| atomic_cas | offset, expected, value | likewise |

An atomic has a 32-bit or 64-bit integer type, and treats the cell as that type even if the memory
holds floats. Atomics are relaxed. Memory never holds bools.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np


class Span(NamedTuple):
    """A place in a Python file. Columns count UTF-8 bytes, as in `ast`."""

    file: str
    line: int
    column: int
    end_column: int


class Type(NamedTuple):
    """A machine scalar, or a vector of `lanes` of them."""

    kind: Literal["b", "i", "u", "f"]
    bits: int
    lanes: int = 1

    @staticmethod
    def of(dtype: np.dtype[Any]) -> Type:
        return Type(dtype.kind, 8 * dtype.itemsize)  # type: ignore[arg-type]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.bits // 8}")

    def with_lanes(self, lanes: int) -> Type:
        return Type(self.kind, self.bits, lanes)


BOOL, I64, U64 = Type("b", 8), Type("i", 64), Type("u", 64)
F32, F64 = Type("f", 32), Type("f", 64)


@dataclass(frozen=True, eq=False, slots=True)
class Memory:
    """A flat array.

    `global` memory is an argument, and two of them may overlap. `local` memory belongs to a group,
    and `private` memory to a work-item; both have a `size`, in elements, and start undefined.
    Before lowering there is `item` memory too: private, but kept from one `Items` to the next.
    There is also `table` memory, which holds `contents` and is only read, and `team` memory: all
    the groups' scratch, in which each has `size` elements from the byte that the op `region` gives.
    """

    space: Literal["global", "local", "private", "item", "table", "team"]
    type: Type
    size: int = 0
    contents: bytes = field(default=b"", repr=False)


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """A mutable register, zero until it is assigned."""

    type: Type


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Value:
    """The result of one operation from the table above."""

    op: str
    type: Type
    args: tuple[Value, ...] = ()
    detail: Any = None
    span: Span | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Assign:
    variable: Variable
    value: Value


@dataclass(frozen=True, eq=False, slots=True)
class Store:
    """A write at an int64 `offset`, in elements.

    For a vector, a scalar offset is that of lane 0, with the other lanes after it and no alignment
    beyond an element's; a vector offset scatters, the highest lane last. Lanes that are off in
    `mask` write nothing. Loads follow the same rules, and their masked lanes hold anything.
    Offset 0 of any memory may always be read.
    """

    memory: Memory
    offset: Value
    value: Value
    mask: Value | None = None
    span: Span | None = None


@dataclass(frozen=True, eq=False, slots=True)
class If:
    """A branch on a scalar bool (in lowered code). `rare` says that `then` is seldom taken."""

    condition: Value
    then: Body
    otherwise: Body = ()
    rare: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Label:
    """The identity of a `Block`."""


@dataclass(frozen=True, eq=False, slots=True)
class Fold:
    """How two totals combine: `body` makes `combined` of `operands`, the first's and the second's.

    The `identity`, of constants, changes no total. Unless the fold is `ordered`, any order will do.
    """

    identity: tuple[Value, ...]
    operands: tuple[Value, ...]
    body: Body
    combined: tuple[Value, ...]
    ordered: bool
    is_short: bool = False
    """If so, it has up to 16 turns, and goes from left to right, starting with the first's."""


Role: TypeAlias = Fold | Literal["map", "turn", "short"] | None


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """A body that an `Exit` can leave. `results` are the variables assigned on the ways out.

    A `role` tells what the body does, and may be ignored. A `map` has one loop, whose turns are
    independent. So has a `Fold`, whose results are the total of its turns' results. In either,
    the `turn` is the work at one position. A `short` block is a map of few turns.
    """

    label: Label
    body: Body
    results: tuple[Variable, ...] = ()
    role: Role = None


@dataclass(frozen=True, eq=False, slots=True)
class Exit:
    """A jump to the end of an enclosing block. It is the last statement of its body."""

    label: Label


class Counter(NamedTuple):
    """Says that `value`, in a loop's body, is always one of `range(start, stop, step)`."""

    value: Value
    start: Value
    stop: Value
    step: Value


@dataclass(frozen=True, eq=False, slots=True)
class Loop:
    """Repeats its body until an `Exit` leaves it."""

    body: Body
    counter: Counter | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Barrier:
    """All work-items of the group meet here, and see each other's local and global writes."""

    width: int = 0
    """If not 0, only each aligned run of so many meets. It is at most `Target.sub_group`."""


@dataclass(frozen=True, eq=False, slots=True)
class Items:
    """Runs `body` for each work-item: every `row` of the group, and `0 <= column < stop`."""

    row: Value
    column: Value
    stop: Value
    body: Body
    barrier: bool


@dataclass(frozen=True, eq=False, slots=True)
class Check:
    """Unless `value < limit`, as unsigned 64-bit, stop this index and report `site` for `key`."""

    value: Value
    limit: Value
    site: int
    key: Value
    when: Value | None = None
    """A bool that must be true as well. It is looked at only then, so it may be costly."""


Statement: TypeAlias = Value | Assign | Store | If | Block | Exit | Loop | Barrier | Items | Check
Body: TypeAlias = Sequence[Statement]
"""A list while a pass builds it, and a tuple in a finished `Function`."""


@dataclass(frozen=True, eq=False, slots=True)
class Function:
    """The code of one group.

    `memories` are the global ones, in the order in which a launch passes them. The `scalars` are
    int64, uint64, float64 or float32, and arrive packed, each at the start of its own 8 bytes.
    """

    memories: tuple[Memory, ...]
    scalars: tuple[Type, ...]
    body: Body


def bodies(statement: Statement) -> tuple[Body, ...]:
    """The bodies that stand directly inside a statement."""
    match statement:
        case If():
            return statement.then, statement.otherwise
        case Block() | Loop() | Items():
            return (statement.body,)
    return ()


def operands(statement: Statement) -> tuple[Value, ...]:
    """The values that a statement itself uses."""
    match statement:
        case Value():
            return statement.args
        case Assign():
            return (statement.value,)
        case Store(mask=mask):
            return (statement.offset, statement.value, *([mask] if mask else []))
        case If():
            return (statement.condition,)
        case Loop(counter=Counter(_, start, stop, step)):
            return start, stop, step
        case Items():
            return (statement.stop,)
        case Check(when=when):
            return statement.value, statement.limit, statement.key, *([when] if when else [])
    return ()


def walk(body: Body) -> Iterator[Statement]:
    """Every statement of a body, at any depth, in the order of the text."""
    stack = [iter(body)]
    while stack:
        for statement in stack[-1]:
            yield statement
            if type(statement) is not Value and (inner := bodies(statement)):
                stack.extend(map(iter, reversed(inner)))
                break
        else:
            stack.pop()


def accessed(statement: Statement) -> Memory | None:
    """The memory that a statement reads or writes, if any."""
    if isinstance(statement, Store):
        return statement.memory
    if isinstance(statement, Value) and isinstance(statement.detail, Memory):
        return statement.detail
    return None


def writes(statement: Statement) -> bool:
    """Whether a statement itself changes memory."""
    if isinstance(statement, Value):
        return statement.op.startswith("atomic")
    return isinstance(statement, Store)
