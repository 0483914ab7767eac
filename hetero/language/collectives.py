"""What the items of a group work out together, written in the kernel language.

Every device runs this one text, so floats are combined in one order everywhere.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hetero.errors import suggestion
from hetero.language.kernel import built_in, static
from hetero.language.promotion import COMPLEX, KINDS, REAL, Kind, rank
from hetero.language.trees import leaves
from hetero.language.types import Array, Bool, Function, Index, Integer, Number

built_in(globals())

OPERATIONS: dict[str, Function] = {"sum": operator.add, "min": np.minimum, "max": np.maximum}


def neutral(op: str, kind: Kind) -> Any:
    """The identity of a built-in operation, in the type of its result."""
    if op == "sum":
        wide = np.uint64 if issubclass(kind, np.unsignedinteger) else np.int64
        return (wide if rank(kind) < REAL else kind)(0)
    if rank(kind) == COMPLEX:
        raise TypeError(f"Complex numbers have no {op}. Take abs(z), or the two parts")
    if issubclass(kind, np.integer):
        return kind(np.iinfo(kind).max if op == "min" else np.iinfo(kind).min)
    return kind(op == "min") if kind is np.bool else kind(np.inf if op == "min" else -np.inf)


class Collectives(ABC):
    """Methods of a group. `values` is an array with a number for each item, at `values[item]`."""

    size: Any

    @abstractmethod
    def items(self) -> Iterator[Index]: ...

    @abstractmethod
    def local(self, shape: Any, dtype: DTypeLike) -> Array: ...

    @abstractmethod
    def private(self, shape: Any, dtype: DTypeLike | None = None) -> Array: ...

    def _kind(self, values: Array) -> Kind:
        return KINDS[values.dtype.type]

    def reduce(self, values: Array, op: str | Function = "sum") -> Number:
        """The values combined by "sum", "min", "max", or a commutative and associative function."""
        combine, kind, _ = _operation(op, self._kind(values))
        count = _count(self.size)
        tree = self.local(count, kind)
        for item in self.items():
            tree[_position(item, self.size)] = values[item]
        half = _half(count)
        while half:
            for item in self.items():
                if (k := _position(item, self.size)) < min(half, count - half):
                    tree[k] = combine(tree[k], tree[k + half])
            half >>= 1
        return tree[0]

    def scan(
        self,
        values: Array,
        op: str | Function = "sum",
        *,
        exclusive: bool = False,
        identity: Number = None,
    ) -> Array:
        """A private array, in which each item has the values up to its own combined.

        An `exclusive` scan stops short of the item's own, so the first gets the op's `identity`.
        """
        combine, kind, built_in_identity = _operation(op, self._kind(values))
        first = _first(exclusive, built_in_identity if identity is None else identity)
        count = _count(self.size)
        # Column 0 is for what comes before the first item.
        rows, now, reach = self.local((2, 1 + count), kind), 0, 1
        for item in self.items():
            rows[now, 1 + _position(item, self.size)] = values[item]
        while reach < count:
            for item in self.items():
                k = 1 + _position(item, self.size)
                own = rows[now, k]
                rows[1 - now, k] = kind(combine(rows[now, k - reach], own)) if k > reach else own
            now, reach = 1 - now, 2 * reach
        if exclusive:
            rows[now, 0] = first
        results = self.private(kind)
        for item in self.items():
            results[item] = rows[now, _position(item, self.size) + (0 if exclusive else 1)]
        return results

    def broadcast(self, values: Array, source: Index) -> Number:
        """The value of the item `source`."""
        shared = self.local(self.size, self._kind(values))
        for item in self.items():
            shared[item] = values[item]
        return shared[source]

    def any(self, values: Array) -> Bool:
        """Whether the value of some item is true."""
        return _has(self, values, truth=True)

    def all(self, values: Array) -> Bool:
        """Whether the value of every item is true."""
        return np.bool(not _has(self, values, truth=False))


def _has(group: Collectives, values: Array, truth: bool) -> Bool:
    matches = group.private(np.bool)
    for item in group.items():
        matches[item] = bool(values[item]) == truth
    return group.reduce(matches, lambda a, b: a | b)


def _position(item: Index, size: Any) -> Integer:
    """An item's place in the group, the last axis running fastest."""
    position = 0
    for coordinate, length in zip(leaves(item), leaves(size), strict=True):
        position = position * length + coordinate
    return position


@static
def _operation(op: str | Function, kind: Kind) -> tuple[Function, Kind, Any]:
    """An op's function, the type of its results, and its identity if that is known."""
    if not isinstance(op, str):
        return op, kind, None
    if op not in OPERATIONS:
        raise TypeError(f"Unknown op {op!r}. {suggestion(op, OPERATIONS)[:-1]}")
    identity = neutral(op, kind)
    return OPERATIONS[op], type(identity), identity


@static
def _first(exclusive: bool, identity: Any) -> Any:
    if not isinstance(exclusive, bool):
        raise TypeError("`exclusive` must be a constant. Write True or False")
    if exclusive and identity is None:
        raise TypeError("An exclusive scan by a function has no first value. Give `identity=`")
    return identity


@static
def _count(size: Any) -> int:
    return math.prod(leaves(size))


@static
def _half(count: int) -> int:
    """The largest power of two below `count`, or 0."""
    return 1 << (count - 1).bit_length() >> 1
