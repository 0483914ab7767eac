"""Numbers that have one of NumPy's types here, but are Python's own on some path.

Where paths meet, a weak value takes the other's type. In Python it would not wrap, and its bools
would add up as ints. So integer arithmetic on such a *loose* number is checked.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hetero.compiler.frontend.casts import parts
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Number, SetIf, is_member, is_number
from hetero.language.promotion import INTEGER, WEAK, Kind, rank
from hetero.language.trees import branches, is_tree, remake

FIRM, LOOSE, TALLY = range(3)
"""A *tally* is a narrow integer that a loop began as a Python int, as in `s = 0` and `s += a[j]`.

It stays checked beside any operand, since nobody chose to count in so few bits.
"""


def level_of(kind: Kind, *operands: Any) -> int:
    """That of a result of some kind, which an operator gives for these operands."""
    levels = [getattr(x, "loose", FIRM) for x in operands]
    if TALLY in levels and _is_narrow(kind):
        return TALLY
    return LOOSE if any(levels) and all(map(_may_be_weak, operands)) else FIRM


def with_level(t: Tracer, value: Any, level: int) -> Any:
    if level <= getattr(value, "loose", FIRM) or _kind(value) in WEAK:
        return value
    if isinstance(value, Number):
        return replace(value, loose=level)
    return Number(_kind(value), parts(t, value), level)


def merged(t: Tracer, value: Any, incoming: Sequence[Any], *, in_loop: bool = False) -> Any:
    """`value`, which is any one of `incoming`, made as loose as they make it."""
    incoming = [x.value if isinstance(x, SetIf) else x for x in incoming]
    if isinstance(value, SetIf):
        inner = merged(t, value.value, incoming, in_loop=in_loop)
        return value if inner is value.value else replace(value, value=inner)
    if is_tree(type(value)):
        own = branches(value)
        alike = [branches(x) for x in incoming if is_tree(type(x)) and len(branches(x)) == len(own)]
        items = [merged(t, x, others, in_loop=in_loop) for x, *others in zip(own, *alike)]  # noqa: B905
        same = all(new is old for new, old in zip(items, own, strict=True))
        return value if same else remake(type(value), items)
    loose = [x for x in incoming if is_number(x) and _may_be_weak(x)]
    if not (loose and is_number(value)) or is_member(value):
        return value
    if not _is_narrow(_kind(value)):
        return with_level(t, value, LOOSE)
    return with_level(t, value, max(getattr(x, "loose", FIRM) or LOOSE + in_loop for x in loose))


def tallied(t: Tracer, before: dict[str, Any], after: dict[str, Any]) -> None:
    """After a turn of an unrolled loop, mark the Python ints that it made narrow."""
    for name, old in before.items():
        new = after.get(name)
        if new is not old and isinstance(new, Number) and _kind(old) is int:
            after[name] = with_level(t, new, TALLY if _is_narrow(new.kind) else FIRM)


def _kind(value: Any) -> Kind:
    return value.kind if isinstance(value, Number) else type(value)


def _may_be_weak(value: Any) -> bool:
    return _kind(value) in WEAK or bool(getattr(value, "loose", FIRM))


def _is_narrow(kind: Kind) -> bool:
    return kind not in WEAK and rank(kind) == INTEGER and np.dtype(kind).itemsize < 8
