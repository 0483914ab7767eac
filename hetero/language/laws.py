"""Refuses a reduction whose result would not be the one that its user has in mind."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from hetero.errors import InputError
from hetero.language.promotion import BOOLEAN, INTEGER, WEAK, Kind, rank
from hetero.language.trees import leaves, shaped_like

_TOLERANCE = 1e-4
_SAMPLES = (3, 3), (7, 6), (2, 9)
"""Each one's first field, and the step to the next. No two have a number in common."""

Combine = Callable[[Any, Any], Any]


def require_alike(kernel: str, op: str, kinds: tuple[Kind, ...]) -> None:
    """A value beside its position would be parted from it, unlike the corners of a box."""
    sorts = {rank(x) == INTEGER and (x in WEAK,) for x in kinds if rank(x) != BOOLEAN}
    if len(sorts) > 1:
        sign, identity = ("<", "math.inf") if op == "min" else (">", "-math.inf")
        raise InputError(
            f"`{kernel}` returns numbers of different sorts, and op={op!r} would take each field's "
            f"own {op}. If that is meant, give them one type. For a value and its index, pass "
            f"`op=lambda a, b: a if a[0] {sign} b[0] or (a[0] == b[0] and a[1] < b[1]) else b` "
            f"and `identity=({identity}, 0)`."
        )


def require_lawful(combine: Combine, identity: Any) -> None:
    """Try a user's op on samples. A reduction begins many strands, and joins them in a tree."""
    with np.errstate(all="ignore"):
        twice = None
        with suppress(Exception):  # the compiler has better words for what is wrong
            twice = result if _differ(result := combine(identity, identity), identity) else None
        if twice is not None:
            raise InputError(
                f"{_text(identity)} is no identity of this op, which makes {_text(twice)} of two "
                "of them. Give a value that changes nothing, and apply any offset to the result."
            )
    if complaint := broken_law(combine, identity):
        raise InputError(f"{complaint}.")


def broken_law(combine: Combine, model: Any, *, in_order: bool = False) -> str | None:
    """What is wrong with an op on results like `model`. If `in_order`, it need not commute."""
    with np.errstate(all="ignore"):
        complaints = [_complaint(combine, in_order, *family) for family in _families(model)]
    # An op may rely on its operands' form, as on sorted fields, so one good family clears it.
    if not all(complaints):
        return None
    return (
        f"This op {complaints[0]}. Let it only join two results, and work on each item beforehand"
    )


def _families(identity: Any) -> Iterator[list[Any]]:
    """Triples of results, whose fields rise or fall, and are above 1 or below it."""
    kinds = [type(model) for model in leaves(identity)]
    for order, scale in ((1, 1), (-1, 1), (1, 1 / 64)):
        places = range(len(kinds))[::order]
        fields = (
            [_sample(x, first + step * k, scale) for x, k in zip(kinds, places, strict=True)]
            for first, step in _SAMPLES
        )
        yield [shaped_like(identity, each) for each in fields]


def _sample(kind: Kind, number: int, scale: float) -> Any:
    if rank(kind) == BOOLEAN:
        return kind(number % 3 == 1)
    return np.int64(number).astype(kind) if rank(kind) == INTEGER else kind(number * scale)


def _complaint(combine: Combine, in_order: bool, a: Any, b: Any, c: Any) -> str | None:
    with suppress(Exception):
        one = combine(a, b)
        if not in_order and _differ(one, other := combine(b, a)):
            law, operands = "commutative", f"{_text(a)} and {_text(b)}"
        elif _differ(one := combine(one, c), other := combine(a, combine(b, c))):
            law, operands = "associative", f"{_text(a)}, {_text(b)} and {_text(c)}"
        else:
            return None
        return f"is not {law}: {operands} give {_text(one)} or {_text(other)}, by their order"
    return None


def _differ(a: Any, b: Any) -> bool:
    """Whether two results differ by more than rounding. A NaN shows that by itself."""
    xs, ys = (np.array(leaves(result), complex) for result in (a, b))
    sizes = np.abs([xs, ys])
    largest = np.max(sizes, where=np.isfinite(sizes), initial=0)
    return bool((np.abs(xs - ys) > _TOLERANCE * largest).any())


def _text(result: Any) -> str:
    return str(shaped_like(result, [np.asarray(x).item() for x in leaves(result)]))
