"""A scatter is cleared without atomics, and at a byte a cell.

It is first *rehearsed*: in place of its stores, each index marks the cells that it would touch,
and counts them. If there are as many marks as were counted, no cell was touched twice, and the real
run makes no claims. The marks and the counts borrow the words of the shadow.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hetero.backend import Marker
from hetero.compiler.races.claims import BALANCE, FIRST_WORD
from hetero.language import atomic
from hetero.language.kernel import built_in
from hetero.language.types import Array, Integer
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.launching.planner import Planner
from hetero.runtime.memory.buffer import Buffer

built_in(globals())

FEWEST_INDICES = 1 << 12
"""With fewer, the extra launches take longer than atomics."""
_SPARSEST = 64
"""With so many cells to an index, looking through them all does."""
_TURNS = 128
"""The bytes of so many words add up within 16 bits."""
_EVEN_BYTES = np.uint64(0x00FF00FF00FF00FF)


def suits(indices: int, words: int) -> bool:
    """Whether a rehearsal is the quicker, and has room in a shadow of so many words."""
    return FEWEST_INDICES <= indices <= 6 * words - 200 and words <= _SPARSEST * indices


class Rehearsal:
    """The launches before and after it, each as a function of its sequence number."""

    def __init__(self, planner: Planner, shadow: Buffer, indices: int, words: int) -> None:
        middle = FIRST_WORD + -(-words // 8)
        end = middle + -(-indices // 8)
        self.counts = 8 * middle
        """The byte of the first index's count."""
        self.clear = _issuer(planner, _clear, end - BALANCE, shadow[BALANCE:end])
        parts = shadow[FIRST_WORD:middle], shadow[middle:end], shadow[BALANCE : BALANCE + 1]
        step = -(-max(map(len, parts)) // (8 * _TURNS)) * 8
        self.weigh = _issuer(planner, _weigh, step, step, *parts)


def _issuer(planner: Planner, kernel: Any, space: int, *arguments: Any) -> Callable[[int], Marker]:
    scalars: list[Any] = []
    buffers: list[Buffer] = []
    plan = planner.plan(kernel, space, flatten(arguments, scalars, buffers), buffers, scalars)
    return partial(plan.issue, buffers, scalars)


def _clear(i: Integer, words: Array) -> None:
    words[i] = 0


def _weigh(i: Integer, step: Integer, marks: Array, counts: Array, balance: Array) -> None:
    if difference := _drained(counts, i, step) - _drained(marks, i, step):
        atomic.add(balance, 0, difference)


def _drained(words: Array, first: Integer, step: Integer) -> Integer:
    """The sum of the bytes of some words, which are left clear for any claims."""
    pairs = np.uint64(0)
    for k in range(first, len(words), step):
        pairs += (words[k] & _EVEN_BYTES) + (words[k] >> 8 & _EVEN_BYTES)
        words[k] = 0
    return sum([pairs >> shift & 0xFFFF for shift in (0, 16, 32, 48)])
