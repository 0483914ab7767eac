"""Comparing, sorting and mapping sequences of fixed length, written in the kernel language."""

import dataclasses
import functools
import itertools
import operator
from typing import Any

import numpy as np

from hetero.language.kernel import built_in, static
from hetero.language.searching import refuse_unless
from hetero.language.trees import SEQUENCES, branches, is_tree, remake
from hetero.language.types import Bool, Function

built_in(globals())

_NEEDS_A_FORM = "Over a run-time length, `min` and `max` of tuples or rows need a like `default=`"
_NEEDS_A_NUMBER = "Over a run-time length, the `key` of `min` and `max` must give one number"


def equal(a: Any, b: Any) -> Bool:
    if len(a) != len(b) or isinstance(a, list) != isinstance(b, list):
        return False
    result = True
    for x, y in zip(a, b, strict=True):
        result &= bool(x == y)
    return result


def contains(items: Any, wanted: Any) -> Bool:
    found = False
    for item in items:
        found |= bool(item == wanted)
    return found


def ordered(relation: Function) -> Function:
    """`<` or one of its kin, for sequences: the first items that differ decide."""

    def compare(a: Any, b: Any) -> Bool:
        result = relation(len(a), len(b))
        for x, y in reversed(list(zip(a, b, strict=False))):
            result = result if x == y else bool(relation(x, y))
        return result

    return compare


def extreme(relation: Function) -> Function:
    """`min` or `max` of numbers whose count is known only at run time."""

    def choose(_: Function, values: Any, *, default: Any = None, key: Any = None) -> Any:
        best, found = False if default is None else default, False
        record = False
        for value in values:
            is_number = not isinstance(value, (tuple, np.ndarray))
            refuse_unless(is_number or default is not None, _NEEDS_A_FORM)
            if key is None:
                best = value if (not found) | relation(value, best) else best
            else:
                score = key(value)
                refuse_unless(not isinstance(score, tuple), _NEEDS_A_NUMBER)
                if (not found) | relation(score, record):
                    best, record = value, score
            found = True
        assert found | (default is not None), "there is no least or greatest of nothing"
        return best

    return choose


def _sorted(iterable: Any, /, *, key: Function | None = None, reverse: Bool = False) -> Any:
    """By exchanges of neighbours, which keep equal items in order and take no branch."""
    done: Any = ()
    for item in tuple(iterable):
        moving: Any = (item,) if key is None else (key(item), item)
        passed: Any = ()
        for other in reversed(done):
            ahead = other[0] < moving[0] if reverse else moving[0] < other[0]
            stays, moving = (other, moving) if ahead else (moving, other)
            passed = (stays, *passed)
        done = (moving, *passed)
    return [entry[-1] for entry in done]


def _map(function: Function, *iterables: Any) -> Any:
    return (function(*items) for items in zip(*iterables, strict=False))


def _starmap(function: Function, iterable: Any) -> Any:
    return (function(*items) for items in iterable)


def _reduce(function: Function, iterable: Any, *initial: Any) -> Any:
    if initial:
        result, rest = initial[0], iterable
    else:
        result, *rest = iterable
    for item in rest:
        result = function(result, item)
    return result


def _accumulate(iterable: Any, func: Function = operator.add, *, initial: Any = None) -> Any:
    totals: Any = () if initial is None else (initial,)
    for item in tuple(iterable):
        totals = (*totals, func(totals[-1], item) if totals else item)
    return (total for total in totals)


def _itemgetter(*keys: Any) -> Function:
    return lambda x: x[keys[0]] if len(keys) == 1 else tuple([x[key] for key in keys])


def _attrgetter(*names: str) -> Function:
    return lambda x: (
        getattr(x, *names) if len(names) == 1 else tuple([getattr(x, n) for n in names])
    )


@static
def _astuple(tree: Any) -> Any:
    if not is_tree(type(tree)):
        return tree
    return remake(
        type(tree) if isinstance(tree, SEQUENCES) else tuple, map(_astuple, branches(tree))
    )


OF_SEQUENCES: dict[Function, Function] = {
    map: _map,
    sorted: _sorted,
    dataclasses.astuple: lambda obj: _astuple(obj),
    functools.reduce: _reduce,
    itertools.accumulate: _accumulate,
    itertools.starmap: _starmap,
    operator.attrgetter: _attrgetter,
    operator.itemgetter: _itemgetter,
    operator.eq: lambda a, b: a == b,
    operator.ge: lambda a, b: a >= b,
    operator.gt: lambda a, b: a > b,
    operator.invert: lambda a: ~a,
    operator.le: lambda a, b: a <= b,
    operator.lt: lambda a, b: a < b,
    operator.matmul: lambda a, b: a @ b,
    operator.ne: lambda a, b: a != b,
    operator.neg: lambda a: -a,
    operator.pos: lambda a: +a,
}
