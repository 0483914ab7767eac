"""What a kernel can loop over: tuples, ranges, arrays, and Python's iterators on them."""

import ast
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import EnumType
from functools import partial
from typing import Any

from hetero.compiler import faults
from hetero.compiler.frontend import (
    arrays,
    calls,
    expansions,
    expressions,
    forms,
    loops,
    operators,
    records,
    statements,
)
from hetero.compiler.frontend.array_values import syntax
from hetero.compiler.frontend.casts import integer, number
from hetero.compiler.frontend.tracer import MAX_OPERATIONS, Frame, Tracer, too_large
from hetero.compiler.frontend.values import (
    Array,
    Number,
    OneShot,
    Range,
    Refusal,
    RunTimeFilter,
    is_number,
    noun,
)
from hetero.compiler.notes import EVERY_TURN
from hetero.compiler.source import assigned_names, position
from hetero.language.arrays.indexing import row
from hetero.language.arrays.views import View
from hetero.language.promotion import concrete
from hetero.language.structures import Element, Structured
from hetero.language.trees import SEQUENCES

Counted = tuple[Range, Callable[[Any], Any]]
"""A range, and the item for each of its numbers."""


def counted(t: Tracer, iterable: Any) -> Counted | None:
    """An iterable in the form that a run-time loop needs, if it has one."""
    match iterable:
        case Range():
            return iterable, lambda k: k
        case Array(shape=[_, *_]):
            return Range(0, length(t, iterable), 1), lambda k: syntax.read(t, iterable, [k])
        case View(axes=[_, *_]):
            e = t.arrays
            return Range(0, length(t, iterable), 1), lambda k: row(iterable, e.length(k, "A row"))
        case Structured():
            count = length(t, iterable)
            return Range(0, count, 1), partial(_unnoted_item, t, iterable)
        case OneShot(item=item) if item:
            _consume(t, iterable)
            return Range(0, iterable.length, 1), item
    return None


def unrolled(t: Tracer, iterable: Any) -> Iterator[Any]:
    """The items of an iterable whose length is a constant."""
    if isinstance(iterable, SEQUENCES):
        return iter(iterable)
    if isinstance(iterable, OneShot) and iterable.items:
        _consume(t, iterable)
        return iterable.items
    if isinstance(iterable, Element):
        return map(partial(_unnoted_item, t, iterable), range(len(iterable)))
    if (found := counted(t, iterable)) is None:
        if (own := records.items(t, iterable)) is not None:
            return iter(own)
        raise Refusal(f"A tuple, a range or an array is needed here, not {noun(iterable)}")
    return _turns(t, *found)


def _turns(t: Tracer, span: Range, item: Callable[[Any], Any]) -> Iterator[Any]:
    bounds = [arrays.settled(t, bound) for bound in vars(span).values()]
    if (turns := constant_range(Range(*bounds))) is None:
        calls.unroll_loops_behind(t, *vars(span).values())
        raise Refusal("This is unrolled, so its length must be a constant. Use a `for` statement")
    if turns[MAX_OPERATIONS:]:
        raise too_large()
    return map(item, turns)


def _unnoted_item(t: Tracer, structured: Structured | Element, position: Any) -> Any:
    """An interpreter iterates over these as plain Python, so it needs no notes."""
    notes = len(t.notes)
    item = calls.call(t, type(structured).__getitem__, [structured, position])
    del t.notes[notes:]
    return item


def constant_range(span: Range) -> range | None:
    bounds = vars(span).values()
    return None if any(isinstance(bound, Number) for bound in bounds) else range(*bounds)


def length(t: Tracer, sized: Any) -> Any:
    match sized:
        case tuple() | list() | str():
            return len(sized)
        case EnumType():
            return len(sized)
        case Structured():
            return length(t, sized.columns[0])
        case Array(shape=[_, *_]) | View(axes=[_, *_]):
            return t.arrays.number(t.arrays.view(sized).shape[0])
        case Range(start, stop, step):
            t.require(operators.compare(t, "!=", step, 0), faults.STEP_SITE)
            return calls.call(t, expansions.range_length, [start, stop, step])
    raise Refusal(f"{noun(sized)} has no length")


def make_range(t: Tracer, *bounds: Any) -> Range:
    if not 1 <= len(bounds) <= 3:
        raise Refusal("`range` takes one to three integers")
    ints = [number(int, integer(t, bound, "A range's argument")) for bound in bounds]
    span = Range(0, ints[0], 1) if len(ints) == 1 else Range(*[*ints, 1][:3])
    if span.step == 0:
        raise Refusal("The step of a range can't be zero")
    return span


def make_zip(t: Tracer, *iterables: Any, strict: Any = False) -> OneShot:
    if not iterables or not all(map(_is_counted, iterables)):
        return OneShot(t.ir.body, _zip([unrolled(t, x) for x in iterables], strict))
    walks = [ordinal(t, iterable) for iterable in iterables]
    lengths = [count for count, _ in walks]
    for other in lengths[1:] if strict else ():
        t.require(operators.compare(t, "==", lengths[0], other), faults.ZIP_SITE)
    shortest = calls.call(t, min, [lengths])
    return OneShot(t.ir.body, None, shortest, lambda k: tuple(item(k) for _, item in walks))


def _zip(iterators: list[Iterator[Any]], strict: bool) -> Iterator[Any]:
    try:
        yield from zip(*iterators, strict=strict)
    except ValueError:
        raise Refusal("The tuples that are zipped differ in length") from None


def make_enumerate(t: Tracer, iterable: Any, start: Any = 0) -> OneShot:
    first = number(int, integer(t, start, "The start"))

    def pair(k: Any, item: Any) -> tuple[Any, Any]:
        return operators.binary(t, "+", first, k), item

    if not _is_counted(iterable):
        return OneShot(t.ir.body, itertools.starmap(pair, enumerate(unrolled(t, iterable))))
    count, item = ordinal(t, iterable)
    return OneShot(t.ir.body, None, count, lambda k: pair(k, item(k)))


def make_reversed(t: Tracer, sequence: Any) -> OneShot:
    last = operators.binary(t, "-", length(t, sequence), 1)
    if not _is_counted(sequence):
        return OneShot(t.ir.body, reversed(list(unrolled(t, sequence))))
    count, item = ordinal(t, sequence)
    return OneShot(t.ir.body, None, count, lambda k: item(operators.binary(t, "-", last, k)))


def comprehension(t: Tracer, node: ast.ListComp | ast.GeneratorExp) -> OneShot:
    """The items of a comprehension, each traced when it is pulled, as a generator's are run."""
    frame, source = _scope(t, node), expressions.evaluate(t, node.generators[0].iter)
    is_simple = isinstance(node, ast.GeneratorExp) and len(node.generators) == 1
    return _items(t, node, frame, source, is_simple=is_simple)


def list_for_a_fold(t: Tracer, node: ast.ListComp) -> Any:
    """A comprehension for `sum` or its like. If it can't be unrolled, it is a generator."""
    frame, source = _scope(t, node), expressions.evaluate(t, node.generators[0].iter)
    if len(node.generators) == 1 and _is_counted(source) and must_be_a_loop(t, source):
        return _items(t, node, frame, source, is_simple=True)
    return list(unrolled(t, _items(t, node, frame, source, is_simple=False)))


def _items(t: Tracer, node: Any, frame: Frame, source: Any, *, is_simple: bool) -> OneShot:
    produce = partial(_produce, t, frame, node.elt, node.generators)
    if not (is_simple and (found := counted(t, source) or _counted_tuple(t, source))):
        return OneShot(t.ir.body, produce(unrolled(t, source)))
    span, item = found

    def when_pulled() -> Iterator[Any]:
        yield from produce(_turns(t, span, item))

    fresh = replace(frame, variables={})
    is_filtered = bool(node.generators[0].ifs) and not isinstance(node.elt, ast.Tuple)
    walk = span, lambda k: _yield(t, fresh, node, item(k))
    return OneShot(t.ir.body, when_pulled(), walk=walk, is_filtered=is_filtered)


def _scope(t: Tracer, node: ast.ListComp | ast.GeneratorExp) -> Frame:
    names = frozenset(x for clause in node.generators for x in assigned_names(clause.target))
    return replace(t.frame, names=names, variables={}, parent=t.frame, returns=None, loops=[])


def list_for_numpy(t: Tracer, node: ast.ListComp) -> Any:
    """A comprehension that is about to become an array. If it is not short, it is a loop."""
    (clause, *others), e, frame = node.generators, t.arrays, _scope(t, node)
    source = expressions.evaluate(t, clause.iter)
    if others or clause.ifs or not (_is_counted(source) and has_run_time_length(source)):
        return list(_produce(t, frame, node.elt, node.generators, unrolled(t, source)))
    size, item = ordinal(t, source)
    count = e.settled(e.length(size, "A length"))
    if type(count) is int:
        return list(_produce(t, frame, node.elt, node.generators, map(item, range(count))))

    def element(index: Any) -> Any:
        value = _yield(t, replace(frame, variables={}), node, item(e.number(index[0])))
        return e.cast(value, concrete(e.kind(value)))

    t.visit(node)
    return e.tabulate((count,), element, mutable=True)


def _counted_tuple(t: Tracer, items: Any) -> Counted | None:
    """A tuple whose items are numbers of one type."""
    if not (isinstance(items, SEQUENCES) and all(map(is_number, items))):
        return None
    if len(set(map(forms.form_of, items))) != 1:
        return None

    def item(k: Any) -> Any:
        return expressions.choose(t, items, k.parts[0]) if isinstance(k, Number) else items[k]

    return Range(0, len(items), 1), item


def has_run_time_length(iterable: Any) -> bool:
    match iterable:
        case Range():
            return constant_range(iterable) is None
        case Array(shape=[length, *_]):
            return length.op != "constant"
        case View(axes=[axis, *_]):
            return type(axis.length) is not int
        case OneShot(walk=(span, _)):
            return iterable.is_filtered or has_run_time_length(span)
        case OneShot():
            return isinstance(iterable.length, Number)
    return isinstance(iterable, Structured)


def must_be_a_loop(t: Tracer, iterable: Any) -> bool:
    """Whether neither a short axis nor unrolling an outer loop would make a length constant."""
    if not has_run_time_length(iterable):
        return False
    match iterable:
        case OneShot(walk=(span, _)):
            size = length(t, span)
        case OneShot():
            size = iterable.length
        case _:
            size = length(t, iterable)
    if not isinstance(arrays.settled(t, size), Number):
        return False
    calls.unroll_loops_behind(t, size)
    return True


def _yield(t: Tracer, generator: Frame, node: Any, item: Any) -> Any:
    """A generator's element for one item. If a filter drops it, the consumer's turn ends."""
    (clause,) = node.generators
    frame = replace(generator, path=(*generator.path, (position(clause.iter), EVERY_TURN)))
    with t.entering(frame):
        statements.assign(t, clause.target, item)
    for test in clause.ifs:
        with t.entering(frame):
            condition = expressions.condition(t, test)
        loops.leave_if(t, t.ir.op("not", condition), t.frame.loops[-1].continues)
        if not t.alive:
            return None
    with t.entering(frame):
        return expressions.evaluate(t, node.elt)


def _produce(
    t: Tracer,
    frame: Frame,
    element: ast.expr,
    clauses: list[ast.comprehension],
    items: Iterator[Any],
) -> Iterator[Any]:
    clause, *inner = clauses
    outer = frame.path
    for count, item in enumerate(items):
        frame.path = (*outer, (position(clause.iter), count))
        with t.entering(frame):
            statements.assign(t, clause.target, item)
            if not all(_passes(t, test) for test in clause.ifs):
                continue
            if inner:
                nested = unrolled(t, expressions.evaluate(t, inner[0].iter))
                produced = _produce(t, frame, element, inner, nested)
            else:
                produced = iter([expressions.evaluate(t, element)])
        yield from produced


def _passes(t: Tracer, test: ast.expr) -> bool:
    condition = expressions.condition(t, test)
    if condition.op != "constant":
        calls.unroll_loops_behind(t, number(bool, condition))
        raise RunTimeFilter("A comprehension can only filter on constants. Use `a if test else b`")
    return bool(condition.detail)


def _is_counted(iterable: Any) -> bool:
    return isinstance(iterable, Range | Array | View | Structured) or (
        isinstance(iterable, OneShot) and iterable.item is not None
    )


def ordinal(t: Tracer, iterable: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The length of a counted iterable, and its items by their position from 0."""
    found = counted(t, iterable)
    assert found
    span, item = found

    def at(k: Any) -> Any:
        return item(operators.binary(t, "+", span.start, operators.binary(t, "*", span.step, k)))

    return length(t, span), at


def _consume(t: Tracer, iterator: OneShot) -> None:
    if iterator.home is not t.ir.body:
        raise Refusal("An iterator can be used once, where it is made. Put `tuple(…)` around it")
    iterator.home = None
