"""The form of a dual number where paths meet: its kind, and which tangents it may have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from hetero.compiler.frontend.casts import number, parts, parts_as
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import kind_of
from hetero.compiler.ir import BOOL, Value
from hetero.language.derivatives import duals
from hetero.language.derivatives.duals import Dual, Level, Maybe
from hetero.language.promotion import COMPLEX, Kind, rank


class Slot(NamedTuple):
    """Room for one tangent. Unless it is `sure`, a flag says whether it is present."""

    direction: int
    sure: bool
    outline: Outline | None


class Outline(NamedTuple):
    """What a dual holds. The outline of a plain number is None."""

    level: Level
    value: Outline | None
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class DualForm:
    kind: Kind
    outline: Outline


def form_of(value: Dual) -> DualForm:
    outline = _outline(value)
    assert outline
    return DualForm(duals.kind_of(value), outline)


def _outline(value: Any) -> Outline | None:
    if type(value) is not Dual:
        return None
    slots = [
        Slot(k, False, union(_outline(x.value), None))
        if type(x) is Maybe
        else Slot(k, True, _outline(x))
        for k, x in sorted(value.tangents.items())
    ]
    return Outline(value.level, _outline(value.value), tuple(slots))


def meet(kind: Kind, first: Any, second: Any) -> DualForm:
    """The form of some kind that holds two others, of which one may be a plain number's."""
    outline = union(*(x.outline if isinstance(x, DualForm) else None for x in (first, second)))
    assert outline
    return DualForm(kind, outline)


def union(first: Outline | None, second: Outline | None) -> Outline | None:
    """The outline that holds the numbers of both."""
    levels = [outline.level for outline in (first, second) if outline]
    if not levels:
        return None
    level = max(levels, key=lambda level: level.order)
    a, b = (x if x and x.level is level else Outline(level, x, ()) for x in (first, second))
    ours, theirs = ({slot.direction: slot for slot in x.slots} for x in (a, b))
    slots = []
    for k in sorted(ours | theirs):
        one, other = (table.get(k, Slot(k, False, None)) for table in (ours, theirs))
        sure, inner = one.sure and other.sure, union(one.outline, other.outline)
        slots.append(Slot(k, sure, inner if sure else union(inner, None)))
    return Outline(level, union(a.value, b.value), tuple(slots))


def flatten(t: Tracer, value: Any, form: DualForm) -> list[Value]:
    """The IR values that carry a number, dual or not. What is absent is carried as −0."""
    kind, always = form.kind, t.ir.constant(True, BOOL)
    nothing = Maybe(False, duals.minus_zero(kind), neutral=True)

    def carried(x: Any, outline: Outline | None, valid: Value) -> Iterator[Value]:
        if outline is None:
            for part in parts_as(t, x, kind):
                yield t.ir.op("select", valid, part, t.ir.constant(-0.0, part.type))
            return
        yield from carried(duals.primal(x, outline.level), outline.value, valid)
        tangents = x.tangents if duals.has_level(x, outline.level) else {}
        for direction, sure, inner in outline.slots:
            tangent = tangents.get(direction, nothing)
            if type(tangent) is not Maybe:
                tangent = Maybe(True, tangent)
            present = t.ir.op("and", valid, *parts(t, tangent.present))
            if not sure:
                yield present
            is_ready = tangent.neutral and rank(kind_of(duals.plain(tangent.value))) == rank(kind)
            yield from carried(tangent.value, inner, valid if is_ready else present)

    return list(carried(value, form.outline, always))


def assemble(form: DualForm, values: Iterator[Value]) -> Any:
    """The inverse of `flatten`."""

    def built(outline: Outline | None) -> Any:
        if outline is None:
            return number(form.kind, *islice(values, 1 + (rank(form.kind) == COMPLEX)))
        value, tangents = built(outline.value), {}
        for direction, sure, inner in outline.slots:
            present = sure or number(bool, next(values))
            tangents[direction] = Maybe(present, built(inner), neutral=True)
        return duals.dual(outline.level, value, tangents)

    return built(form.outline)
