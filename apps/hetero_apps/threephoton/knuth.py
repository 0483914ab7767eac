"""The original program's random numbers: Knuth's x[m] = (x[m − 55] − x[m − 24]) mod 10⁹.

The original takes them in blocks of 55, each from last to first. A block is a linear function of
the one before, so a matrix power jumps to any place, and many stretches advance side by side.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

MODULUS = 10**9
_LONG_LAG, _SHORT_LAG = 55, 24
_SKIPPED_BLOCKS = 10
_STRETCH_LOG2 = 7  # blocks in a stretch, which balances NumPy's call overhead against the jumps

Words = NDArray[np.uint32]


def numbers(start: int, count: int) -> Words:
    """`count` integers of the stream, from number `start` on."""
    block, offset = divmod(start, _LONG_LAG)
    block += _SKIPPED_BLOCKS
    heads = _first_block()
    for bit in range(block.bit_length()):
        if block >> bit & 1:
            heads = _product(_jump(bit), heads)

    stretches = max(1, -(-(offset + count) // (_LONG_LAG << _STRETCH_LOG2)))
    for doubling in range((stretches - 1).bit_length()):
        further = _product(_jump(_STRETCH_LOG2 + doubling), heads[:, : stretches - heads.shape[1]])
        heads = np.hstack([heads, further])

    stream = np.empty((stretches, 1 << _STRETCH_LOG2, _LONG_LAG), np.uint32)
    for step in range(1 << _STRETCH_LOG2):
        stream[:, step, ::-1] = heads.T
        heads = _next_block(heads)
    return stream.reshape(-1)[offset : offset + count]


def _first_block() -> Words:
    """x[1] to x[55], as a column."""
    x = np.empty((_LONG_LAG, 1), np.uint32)
    x[-1] = j = 234612947
    k = 1
    for i in range(1, _LONG_LAG):
        x[21 * i % _LONG_LAG - 1] = k
        j, k = k, (j - k) % MODULUS
    return x


def _next_block(blocks: Words) -> Words:
    """The block that follows each column."""
    x = np.concatenate([blocks, blocks])
    for m in range(_LONG_LAG, 2 * _LONG_LAG, _SHORT_LAG):
        end = min(m + _SHORT_LAG, 2 * _LONG_LAG)
        difference = x[m:end] - x[m - _SHORT_LAG : end - _SHORT_LAG]
        np.minimum(difference, difference + MODULUS, out=x[m:end])  # a negative one has wrapped
    return x[_LONG_LAG:]


@cache
def _jump(log2_blocks: int) -> Words:
    """The matrix that advances a block by 2 to this power."""
    if log2_blocks == 0:
        return _next_block(np.eye(_LONG_LAG, dtype=np.uint32))
    half = _jump(log2_blocks - 1)
    return _product(half, half)


def _product(a: Words, b: Words) -> Words:
    """a @ b mod 10⁹, with `a` in two parts so that no sum overflows."""
    high, low = (part @ b.astype(np.int64) for part in np.divmod(a.astype(np.int64), 2**15))
    return np.asarray((high % MODULUS * 2**15 + low) % MODULUS, np.uint32)
