"""Arguments that a kernel adds to while it is reduced, and the harness that serves them.

A collector has three forms. The user's `Collector` describes it. On a device it is a *sink*, a
NamedTuple whose `opened(group)` gives a group's state, with these methods in the kernel language:

- `view(item, key)` is what the kernel gets for the index that `key` puts in order;
- `after_round(group)` follows each `STRANDS` indices;
- `begin(group)` and `end(group)` enclose at most `stretch()` blocks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Protocol, TypeAlias

from numpy.typing import NDArray

from hetero.language import atomic
from hetero.language.groups import Group
from hetero.language.kernel import built_in, static
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Function, Index, Integer
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions import harness
from hetero.runtime.reductions.harness import BLOCK, Blocks

built_in(globals())


Tally: TypeAlias = tuple[NDArray[Any], ...]
"""What a collector has gathered from some indices."""


class Gatherer(Protocol):
    """A collector on one device, for one reduction."""

    sink: Any

    def tally_so_far(self) -> Callable[[], Tally]:
        """Ask for what was added since the last call. Call the result once that has arrived."""


class Collector(ABC):
    """An argument of a reduction that describes something for its kernel to add to."""

    role: ClassVar[str]
    """The property of `Partial` that shows the results."""

    def described(self) -> str:
        """All about it that can change a result."""
        return repr(self)

    @abstractmethod
    def gatherer(self, device: Launcher, groups: int) -> Gatherer:
        """Its state on a device, for launches of up to so many groups."""

    @abstractmethod
    def empty(self) -> Tally: ...

    @abstractmethod
    def merged(self, left: Tally, right: Tally) -> Tally:
        """The tally of both, with the same bits in either order."""

    @abstractmethod
    def results(self, tally: Tally) -> Iterable[Any]:
        """A tally as users see it."""


def separated(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Collector, ...]]:
    """The arguments with the class `Collector` marking each collector's place, and those."""
    items = leaves(arguments)
    marked = shaped_like(arguments, [Collector if isinstance(x, Collector) else x for x in items])
    return marked, tuple(x for x in items if isinstance(x, Collector))


@static
def with_views(marked: Any, views: Any) -> Any:
    """Marked arguments, with a view in each marked place."""
    unused = iter(views)
    return shaped_like(marked, [next(unused) if x is Collector else x for x in leaves(marked)])


def fetched(buffer: Buffer) -> NDArray[Any]:
    """An array that will hold a packed buffer's present contents once later commands are done."""
    return buffer.device.read_cells(buffer, wait=False)


def sample(group: Group, blocks: Blocks, sinks: Any, kernel: Function, arguments: Any) -> Any:
    """`harness.sample`, for a kernel with collectors."""
    views = [sink.opened(group).view(group.index, group.index) for sink in sinks]
    return harness.sample(group, blocks, _value, (kernel, with_views(arguments, views)))


def collect_blocks(
    group: Group,
    _: Integer,
    blocks: Blocks,
    combine: Function,
    op: Function,
    identity: Any,
    out: Array,
    first: Integer,
    claimed: Array,
    sinks: Any,
    kernel: Function,
    arguments: Any,
) -> None:
    """Reduce the blocks from `first` on, each into a row of `out`.

    Groups claim block after block, so that what a group sets up serves many of them.
    """
    states = [sink.opened(group) for sink in sinks]
    row = int(atomic.add(claimed, 0, 1))

    def value_at(index: Index, base: Integer, item: Integer) -> Any:
        key = (first + row) * BLOCK + base % BLOCK + item
        return _value(index, kernel, with_views(arguments, [x.view(item, key) for x in states]))

    def after_round() -> None:
        for state in states:
            state.after_round(group)

    while row < len(out):
        for state in states:
            state.begin(group)
        for _ in range(min([state.stretch() for state in states])):
            harness.reduce_block(
                group, first + row, blocks, combine, op, identity, out[row], value_at, after_round
            )
            row = int(atomic.add(claimed, 0, 1))
            if row >= len(out):
                break
        for state in states:
            state.end(group)


def _value(index: Index, kernel: Function, arguments: Any) -> Any:
    """What the kernel returns. If that is nothing, the indices are counted."""
    value = kernel(index, *arguments)
    return True if value is None else value
