"""`itertools` over sequences of fixed length, and `product` over ranges of any length."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

from hetero.compiler.frontend import calls, iteration, operators
from hetero.compiler.frontend.tracer import MAX_OPERATIONS, Tracer, too_large
from hetero.compiler.frontend.values import Number, OneShot, Range, Refusal


def _rearranging(
    function: Callable[..., Iterator[Any]],
    sequences: slice,
    t: Tracer,
    /,
    *given: Any,
    **named: Any,
) -> OneShot:
    """A function that only picks items. Its arguments are some `sequences`, and then counts."""
    pools = [tuple(iteration.unrolled(t, each)) for each in given[sequences]]
    counts = given[len(pools) :]
    if any(isinstance(count, Number) for count in (*counts, *named.values())):
        calls.unroll_loops_behind(t, *counts, *named.values())
        raise Refusal(f"`{function.__name__}` is unrolled, so its counts must be constants")
    made = calls.evaluate_static(partial(function, **named), *pools, *counts)
    items = list(itertools.islice(made, MAX_OPERATIONS + 1))
    if len(items) > MAX_OPERATIONS:
        raise too_large()
    return OneShot(t.ir.body, iter(items))


def _product(t: Tracer, /, *iterables: Any, repeat: Any = 1) -> OneShot:
    """Over ranges it is one loop, as long as all of theirs together."""
    are_ranges = bool(iterables) and all(isinstance(each, Range) for each in iterables)
    if not (are_ranges and type(repeat) is int and 0 < repeat < 64):
        return _rearranging(itertools.product, slice(None), t, *iterables, repeat=repeat)
    walks = [iteration.ordinal(t, each) for each in iterables] * repeat

    def item(position: Any) -> tuple[Any, ...]:
        numbers = []
        for count, at in reversed(walks[1:]):
            divisor = calls.call(t, max, [count, 1])  # an empty product is traced too
            numbers.append(at(operators.binary(t, "%", position, divisor)))
            position = operators.binary(t, "//", position, divisor)
        return walks[0][1](position), *reversed(numbers)

    total = reduce(partial(operators.binary, t, "*"), [count for count, _ in walks])
    return OneShot(t.ir.body, None, total, item)


INTRINSICS: dict[Any, Callable[..., Any]] = {
    **{
        getattr(itertools, name): partial(_rearranging, getattr(itertools, name), slice(1))
        for name in (
            *("combinations", "combinations_with_replacement", "permutations"),
            *("islice", "pairwise"),
        )
    },
    itertools.chain: partial(_rearranging, itertools.chain, slice(None)),
    itertools.product: _product,
}
