"""The few primitives over which every operation on arrays is written.

The front end implements them lazily, as IR, and the interpreter eagerly. Both then run the same
library, so they do the same arithmetic in the same order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from hetero.language.arrays.views import Length, Lengths, View
from hetero.language.promotion import Kind
from hetero.language.types import Function

MAX_AXES = 6

SHORT = 16
STRANDS = 128
BLOCK = 16384
"""Up to `SHORT` elements, a fold goes from left to right; above, in the order of a reduction.

There, element i joins strand i mod `STRANDS` of block i div `BLOCK`. A block's strands start from
the identity and join by halving, and blocks join in pairs.
"""

Element: TypeAlias = Callable[[Lengths], Any]


class UnsupportedError(Exception):
    """An operation is outside the language. It says why, and what to write."""


class Folding(NamedTuple):
    combine: Callable[[Any, Any], Any]
    identity: Any
    ordered: bool = False
    """Whether the result is rounded, so that the order must be the fixed one."""
    in_any_order: Callable[[Any, Any], Any] | None = None
    """What stands for a `combine` that counts on its first operand being the earlier."""

    def of(self, values: Iterable[Any], count: int) -> Any:
        """The fold of `count` values. This is the definition of its order."""
        if count <= SHORT or not self.ordered:
            return reduce(self.combine, values) if count else self.identity
        rest = iter(values)
        blocks = [self._block(islice(rest, BLOCK)) for _ in range(0, count, BLOCK)]
        while len(blocks) > 1:
            unpaired = blocks[len(blocks) // 2 * 2 :]
            blocks = [*map(self.combine, blocks[::2], blocks[1::2]), *unpaired]
        return blocks[0]

    def _block(self, values: Iterable[Any]) -> Any:
        strands: dict[int, Any] = {}
        for k, value in enumerate(values):
            strands[k % STRANDS] = self.combine(strands.get(k % STRANDS, self.identity), value)
        for k in range(len(strands) - 1, 0, -1):
            partner = k - (1 << k.bit_length() - 1)
            strands[partner] = self.combine(strands[partner], strands[k])
        return strands[0]


class Engine(ABC):
    """An element is whatever kernel code can compute with: a number, or a stand-in for one."""

    @abstractmethod
    def is_array(self, value: Any) -> bool: ...

    @abstractmethod
    def view(self, array: Any) -> View:
        """Any of the engine's arrays, as a view."""

    @abstractmethod
    def kind(self, element: Any) -> Kind: ...

    @abstractmethod
    def apply(self, function: Function, /, *elements: Any, **named: Any) -> Any:
        """Call a function of the kernel language."""

    @abstractmethod
    def binary(self, symbol: str, a: Any, b: Any) -> Any:
        """An arithmetic operator or a comparison, of two elements."""

    @abstractmethod
    def choose(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Call one of two functions, by an element or by a condition on lengths."""

    @abstractmethod
    def length(self, number: Any, role: str) -> Length:
        """An integer of the kernel's, for arithmetic on shapes. `role` says what it is for."""

    @abstractmethod
    def number(self, length: Length) -> Any:
        """A length as the Python int that a kernel sees."""

    @abstractmethod
    def equal(self, a: Length, b: Length) -> Length: ...

    @abstractmethod
    def select(self, condition: Length, a: Length, b: Length) -> Length: ...

    @abstractmethod
    def require(self, condition: Length, problem: str, a: Length = 0, b: Length = 0) -> None:
        """Raise NumPy's `ValueError` unless a condition holds.

        `problem` may show the greater of the two lengths as {value}, and the lesser as {limit}.
        """

    @abstractmethod
    def check_subscript(self, view: View, axis: int, position: Length, length: Length) -> None: ...

    @abstractmethod
    def tabulate(self, shape: Lengths, element: Element, *, mutable: bool = False) -> View:
        """A new array, of what `element` gives now. `mutable` says that it will be written."""

    @abstractmethod
    def listed(self, shape: tuple[int, ...], elements: Sequence[Any], kind: Kind) -> View:
        """A new array of some elements, in C's order."""

    @abstractmethod
    def fold(self, shape: Lengths, element: Element, folding: Folding) -> Any:
        """Combine the elements, taken in C's order. They may be tuples."""

    @abstractmethod
    def each(self, shape: Lengths, step: Callable[[Lengths], None]) -> None:
        """Call `step` for one index after another, in C's order."""

    def each_cell(self, target: View, step: Callable[[Lengths], None]) -> None:
        """`each`, for a step that stores one cell of `target`, and reads no other of its cells."""
        self.each(target.shape, step)

    def assign(self, target: View, element: Element) -> None:
        """Store all the elements, as if each were computed before any is stored."""
        source = self.tabulate(target.shape, element)
        self.each(target.shape, lambda index: target.put(index, source.at(index)))

    # The rest tells an engine that compiles what it can't see for itself.

    def settled(self, length: Length) -> Length:
        """A length or a condition as a constant, if the shapes of small arguments decide it."""
        return length

    def note_ceiling(self, length: Length, ceiling: Length) -> None:
        """`length` is never above `ceiling`, unless that is negative."""
        return

    def require_bounded(self, shape: Lengths, name: str) -> None:
        """Refuse a shape for a new array if it has no bound that is known at launch."""
        return

    def view_or_copy(self, view: View) -> View:
        """For a view of a `Derived` base that NumPy makes only of a contiguous parent."""
        return view

    # These follow from the primitives.

    def cast(self, element: Any, kind: Kind) -> Any:
        return element if self.kind(element) is kind else self.apply(kind, element)

    def least(self, a: Length, b: Length) -> Length:
        return self.select(b < a, b, a)

    def greatest(self, a: Length, b: Length) -> Length:
        return self.select(a < b, b, a)
