"""Dual numbers in the memory of an array that was made while a derivative is being taken.

Each tangent and each flag has a *plane*, laid out as the values are. Which planes an array needs is
learned from its stores, in one run of the front end, for the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hetero.compiler.frontend import dual_forms
from hetero.compiler.frontend.casts import cast, number, truth
from hetero.compiler.frontend.dual_forms import DualForm, Outline, Slot
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.ir import BOOL, Value
from hetero.language.derivatives.duals import Level, plain, tangents_in
from hetero.language.promotion import COMPLEX, Kind, rank


def open_levels(t: Tracer) -> tuple[Level, ...]:
    """The derivatives that are being taken here, from the outermost in."""
    held = (x for frame in t.frames if frame.internal for x in frame.variables.values())
    return tuple(sorted({x for x in held if type(x) is Level}, key=lambda level: level.order))


@dataclass(eq=False)
class Planes:
    kind: Kind
    levels: tuple[Level, ...]
    needed: set[tuple[int, int]]
    """The directions, each after its level's place among `levels`. This outlives a run."""
    stride: int
    """From one plane to the next, in elements."""

    def __post_init__(self) -> None:
        self._held = frozenset(self.needed)

    @cached_property
    def form(self) -> DualForm | None:
        """That of an element, unless it is plain."""
        outline = None
        for place, level in enumerate(self.levels):
            slots = [Slot(k, False, outline) for own, k in sorted(self._held) if own == place]
            outline = Outline(level, outline, tuple(slots)) if slots else outline
        return outline and DualForm(self.kind, outline)

    @cached_property
    def flags(self) -> list[bool]:
        """For each plane, whether it holds flags."""
        return list(_flags(self.form.outline if self.form else None))

    def joined(self, t: Tracer, cells: list[Any]) -> Any:
        """An element, from its cell in each plane."""
        pairs = zip(cells, self.flags, strict=True)
        parts = [part for x, is_flag in pairs for part in ([truth(t, x)] if is_flag else x.parts)]
        return dual_forms.assemble(self.form, iter(parts)) if self.form else cells[0]

    def split(self, t: Tracer, value: Any) -> list[Any]:
        """The inverse of `joined`. A dual of another level is left for the store to refuse."""
        found = set(tangents_in(value))
        if any(level not in self.levels for level, _ in found):
            return [value]
        self.needed.update((self.levels.index(level), direction) for level, direction in found)
        value = value if self.needed == self._held else plain(value)
        if not self.form:
            return [value]
        parts = iter(dual_forms.flatten(t, value, self.form))
        return [self._cell(t, first, parts) for first in parts]

    def _cell(self, t: Tracer, first: Value, rest: Iterator[Value]) -> Any:
        if first.type == BOOL:
            return cast(t, number(bool, first), self.kind)
        return number(self.kind, first, *[next(rest)] if rank(self.kind) == COMPLEX else [])


def _flags(outline: Outline | None) -> Iterator[bool]:
    if outline is None:
        yield False
        return
    yield from _flags(outline.value)
    for slot in outline.slots:
        yield True
        yield from _flags(slot.outline)
