"""How an array is carried where paths meet.

A small array that the kernel made is copied, from registers to registers. Any other stays where it
is, and what is carried is a view of it, and if the paths have different arrays, which one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hetero.compiler import ir
from hetero.compiler.frontend import forms
from hetero.compiler.frontend.array_values import bases
from hetero.compiler.frontend.array_values.bases import Cells, Copied, Either, Kept, Listed, Table
from hetero.compiler.frontend.array_values.flow import Form, indices, is_small
from hetero.compiler.frontend.array_values.lengths import Formula, computed, formula, raw, wrap
from hetero.compiler.frontend.dual_forms import DualForm
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Refusal
from hetero.language.arrays.views import Axis, Derived, Length, View
from hetero.language.promotion import Kind, describe

_MOST_SOURCES = 32


@dataclass(frozen=True)
class Source:
    """A base that an array may be a view of."""

    name: Hashable
    fields: tuple[Formula | None, ...] | None
    """Those of `_fields`, with None for each that is carried; None if the view is no plain one."""
    base: Any = field(compare=False)


@dataclass(frozen=True)
class ArrayForm:
    kind: Kind
    element: Form
    shape: tuple[Formula | None, ...]
    sources: tuple[Source, ...]
    examples: tuple[tuple[Any, ...], ...] = field(compare=False)
    """The shapes that have met."""

    @property
    def is_copied(self) -> bool:
        made = [x.base for x in self.sources if isinstance(x.base, bases.MADE)]
        if not is_small(self.shape) or any(getattr(base, "is_shared", False) for base in made):
            return False
        is_in_place = len(self.sources) == 1 and self.sources[0].fields is not None
        return bool(made) and not (is_in_place and isinstance(made[0], Kept))


def form_of(array: Array | View) -> ArrayForm:
    view = View.of(Cells(None, array), array.shape) if isinstance(array, Array) else array  # type: ignore[arg-type]
    element = view.kind
    for root in _roots(view):
        own = [x for x in _element_forms(root) if isinstance(x, DualForm)]
        element = _met(element, *[DualForm(view.kind, x.outline) for x in own])
    shape = tuple(map(formula, view.shape))
    return ArrayForm(view.kind, element, shape, _together(_sources(view)), (view.shape,))


def _element_forms(base: Any) -> list[Form]:
    if isinstance(base, Listed):
        return list(map(forms.form_of, base.elements))
    if isinstance(base, Cells):
        return [base.array.planes and base.array.planes.form]
    return [base.form] if isinstance(base, bases.Lazy) else []


def _met(first: Form, *others: Form) -> Form:
    return forms.meet(first, _met(*dict.fromkeys(others))) if others else first


def _roots(view: View) -> Iterator[Any]:
    if isinstance(view.base, Derived):
        yield from _roots(view.base.parent)
    elif isinstance(view.base, Either):
        yield from itertools.chain.from_iterable(map(_roots, view.base.views))
    else:
        yield view.base


def _sources(view: View) -> Iterator[Source]:
    base = view.base
    if isinstance(base, Either):
        for inner in base.views:
            fields = _fields(_constants(view).onto(_constants(inner)))
            yield Source(_name(inner.base), tuple(map(_formula, fields)), inner.base)
    elif isinstance(base, Derived | Copied):
        for root in _roots(view):
            for source in root.sources if isinstance(root, Copied) else [root]:
                yield Source(_name(source), None, source)
    else:
        yield Source(_name(base), tuple(map(formula, _fields(view))), base)


def _formula(value: Any) -> Formula | None:
    return None if isinstance(value, float) else formula(value)


def _constants(view: View) -> View:
    """With NaN for all that is not a constant, so that views compose without emitting code."""

    def known(lengths: Sequence[Length]) -> tuple[Length, ...]:
        return tuple([n if type(n) is int else math.nan for n in lengths])

    return View(view.base, known(view.origin), tuple(Axis(0, known(x.steps)) for x in view.axes))


def _name(base: Any) -> Hashable:
    if isinstance(base, bases.MADE):
        return base.key, base.kind, len(base.shape)
    if isinstance(base, Table):
        return base.cells.shape, base.cells.dtype, base.cells.tobytes()
    return base.array.memory, len(base.array.strides)


def _fields(view: View) -> list[Any]:
    """All that says which cells of its base a view has, but its shape."""
    fields = [*view.origin, *[step for axis in view.axes for step in axis.steps]]
    if type(view.base) is Cells:
        fields += [view.base.array.offset, *view.base.array.strides]
    return fields


def _together(sources: Any) -> tuple[Source, ...]:
    named: dict[Hashable, Source] = {}
    for source in sources:
        old = named.get(source.name, source)
        both = old.fields is not None and source.fields is not None
        named[source.name] = replace(
            source, fields=_common(old.fields, source.fields) if both else None
        )
    return tuple(named.values())


def _common(first: Any, second: Any) -> tuple[Formula | None, ...]:
    return tuple([a if a == b else None for a, b in zip(first, second, strict=True)])


def meet(first: ArrayForm, second: ArrayForm) -> Form:
    if first.kind is not second.kind or len(first.shape) != len(second.shape):
        a, b = (
            f"a {len(x.shape)}-dimensional array of {describe(x.kind)}" for x in (first, second)
        )
        return forms.Clash(f"is {a} on one path and {b} on another. Give both one type")
    sources = _together(first.sources + second.sources)
    if sum(not isinstance(x.base, bases.MADE) for x in sources) > _MOST_SOURCES:
        return forms.Clash("is one of too many arrays. Use one array with a further axis")
    element, shape = forms.meet(first.element, second.element), _common(first.shape, second.shape)
    return ArrayForm(first.kind, element, shape, sources, first.examples + second.examples)


def flatten(t: Tracer, array: Array | View, form: ArrayForm) -> list[ir.Value]:
    e: Any = t.arrays
    view = e.view(array)
    if form.is_copied:
        e.w.findings.kept.update(x.key for x in _roots(view) if isinstance(x, bases.Lazy))
        elements = map(view.at, indices(form.shape))
        return [part for element in elements for part in forms.flatten(t, element, form.element)]
    if not _is_in_memory(e.w, view, form):
        return []
    which, views = 0, [view]
    if isinstance(view.base, Either):
        which, views = view.base.which, [view.onto(inner) for inner in view.base.views]
    names = [source.name for source in form.sources]
    carried = [n for n, fixed in zip(view.shape, form.shape, strict=True) if fixed is None]
    chosen: Length = 0
    for k, inner in enumerate(views):
        chosen = e.select(e.equal(which, k), names.index(_name(inner.base)), chosen)
    carried += [chosen] * (len(names) > 1)
    present = {_name(inner.base): _fields(inner) for inner in views}
    for source in form.sources:
        pairs = zip(
            source.fields or (), present.get(source.name, itertools.repeat(0)), strict=False
        )
        carried += [value for fixed, value in pairs if fixed is None]
    return [x if isinstance(x, ir.Value) else raw(t.ir, x) for x in carried]


def _is_in_memory(w: bases.Workshop, view: View, form: ArrayForm) -> bool:
    """Whether every source is, as it must be. If not, the next run will have them there."""
    if isinstance(view.base, Derived) and not _will_move(form):
        raise Refusal(
            "Where paths meet, this is a reshaped array, or the real or imaginary part of one. "
            "Make it a `.copy()`"
        )
    made = [x.base.key for x in form.sources if isinstance(x.base, bases.MADE)]
    w.findings.kept.update(made)
    if len(form.sources) > 1 or any(x.fields is None for x in form.sources):
        w.findings.share(made)
    return _is_ready(form)


def _will_move(form: ArrayForm) -> bool:
    return any(isinstance(x.base, Listed | bases.Lazy) for x in form.sources)


def _is_ready(form: ArrayForm) -> bool:
    return not _will_move(form) and all(x.fields is not None for x in form.sources)


def assemble(t: Tracer, form: ArrayForm, values: Iterator[ir.Value]) -> Any:
    e: Any = t.arrays
    w, builder, sources = e.w, t.ir, tuple(source.base for source in form.sources)
    if form.is_copied:
        lengths: Any = form.shape
        elements = [forms.assemble(t, form.element, values) for _ in range(math.prod(lengths))]
        return View.of(Copied(w, None, form.kind, lengths, elements, sources=sources), lengths)
    if not _is_ready(form):
        values = (w.flow.unknown() for _ in itertools.count())

    def take(fixed: Formula | None) -> ir.Value:
        return next(values) if fixed is None else computed(builder, fixed)

    shape = [take(fixed) for fixed in form.shape]
    for k, length in enumerate(shape):
        examples = [x if isinstance(x, ir.Value) else raw(builder, x) for x in _column(form, k)]
        if form.shape[k] is None and length not in examples and length.op != "constant":
            w.bounds.examples[length] = examples
    lengths = [wrap(builder, length) for length in shape]
    if not _is_ready(form):
        for source in sources:
            if isinstance(source, bases.MADE):
                w.holders.setdefault(source.key, []).append((w.flow.unknown(), 0))
        stand_in = Copied(w, None, form.kind, (1,) * len(shape), [], True, sources=sources)
        return View.of(stand_in, lengths)
    which = wrap(builder, next(values)) if len(sources) > 1 else 0
    views = [_view(w, x, lengths, [take(fixed) for fixed in x.fields or ()]) for x in form.sources]
    if len(views) > 1:
        return View.of(Either(w, which, views), lengths)
    (view,) = views
    is_whole = type(view.base) is Cells and _fields(view) == _fields(View.of(view.base, lengths))
    return e.in_memory(view) if is_whole and view.axes else view


def _column(form: ArrayForm, axis: int) -> list[Any]:
    return [shape[axis] for shape in form.examples]


def _view(w: bases.Workshop, source: Source, shape: list[Length], fields: list[ir.Value]) -> View:
    """The inverse of `_fields`."""
    base, builder = source.base, w.t.ir
    rank = base.cells.ndim if isinstance(base, Table) else len(base.array.strides)
    lengths = (wrap(builder, value) for value in fields)
    origin = tuple(itertools.islice(lengths, rank))
    axes = tuple([Axis(n, tuple(itertools.islice(lengths, rank))) for n in shape])
    if type(base) is Cells:
        offset, *strides = fields[rank * (1 + len(shape)) :]
        base = Cells(w, replace(base.array, offset=offset, strides=tuple(strides)))
    elif isinstance(base, Kept):
        w.holders.setdefault(base.key, []).append((w.flow.unknown(), origin[0]))
    return View(base, origin, axes)
