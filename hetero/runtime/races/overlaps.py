"""Which of a launch's arrays share cells."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hetero.compiler.races.accesses import Overlap
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import Section, repeats_cells


class View(NamedTuple):
    """Where a buffer lies."""

    address: int
    """That of its allocation."""
    itemsize: int
    extents: tuple[int, ...]

    @staticmethod
    def of(buffer: Buffer) -> "View":
        return View(buffer.allocation.low, buffer.dtype.itemsize, buffer.extents)

    @property
    def cells(self) -> Section:
        return Section(self.extents)

    @property
    def repeats(self) -> bool:
        cells = self.cells
        return repeats_cells(cells.shape, cells.strides)

    @property
    def bytes(self) -> Section:
        """By their addresses."""
        cells, size = self.cells, self.itemsize
        strides = (stride * size for stride in cells.strides)
        return Section((self.address + self.extents[0] * size, *cells.shape, size, *strides, 1))


@lru_cache(4096)
def overlaps_among(
    views: tuple[View, ...], used: tuple[int, ...], changed: tuple[int, ...]
) -> tuple[Overlap, ...]:
    """The sets of `used` views that are joined by cells of the `changed` ones."""
    spans = {k: views[k].bytes for k in used if views[k].cells.size}
    joined = {k: {k} for k in changed if k in spans and views[k].repeats}
    for a, b in itertools.combinations(spans, 2):
        if (a in changed or b in changed) and spans[a].overlaps(spans[b]):
            both = joined.get(a, {a}) | joined.get(b, {b})
            joined |= dict.fromkeys(both, both)
    sets = sorted({tuple(sorted(members)) for members in joined.values()})
    return tuple(Overlap(x, _grain([views[k] for k in x])) for x in sets)


def _grain(views: Sequence[View]) -> int:
    spans = [view.bytes for view in views]
    if len({x.extents for x in spans}) == 1 and not views[0].repeats:
        return 0
    return math.gcd(*(x.itemsize for x in views), *(x.low - spans[0].low for x in spans))
