"""How a running kernel reports that an index went wrong.

In the default mode each launch gets the device's *status* memory, all ones while all is well, and a
rising sequence number. A faulting index lowers word 0 to that number, which makes later launches
return at once. It lowers each other word to its own key, shifted, with 16 bits of its report below.
So whatever the order of the threads, all the words end up from the lowest key.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.ir import U64, Span, Value
from hetero.errors import (
    KernelAssertionError,
    KernelConversionError,
    KernelOverflowError,
    KernelValueError,
    KernelZeroDivisionError,
    LaunchError,
    OutOfRangeError,
)
from hetero.language.promotion import REAL, Kind, LargeInt, concrete, describe, rank

STATUS_WORDS = 11
BASE = 1
"""The word that is added to each launch's sequence number. A replay moves it, as it can't those."""
CLEAN = 2**64 - 1
MAX_KEY = 2**47
_PIECE = 16
MAX_SITES = 2**_PIECE
_RAISED: dict[str, type[LaunchError]] = {
    "AssertionError": KernelAssertionError,
    "IndexError": OutOfRangeError,
    "OverflowError": KernelOverflowError,
    "ValueError": KernelValueError,
    "ZeroDivisionError": KernelZeroDivisionError,
}


class Site(NamedTuple):
    """A check in the source."""

    error: type[LaunchError]
    problem: str
    """What went wrong; it may hold {value}, {limit} and {array}."""
    span: Span | None = None
    array: int | None = None
    """Which of the launch's memories was accessed."""
    bias: int = 0
    """What to add to the value that was checked, to get the value that the user knows."""


@dataclass
class Fault(Exception):
    """A failed check. A backend that interprets kernels raises it from `launch`."""

    site: Site
    key: int = 0
    value: int = 0
    limit: int = 0


def subscript_site(axis: int, array: int | None) -> Site:
    problem = f"subscript {{value}} is out of range for axis {axis} of {{array}}"
    return Site(OutOfRangeError, problem + ", which has length {limit}", array=array)


def overflow_site(kind: Kind, source: Kind = int) -> Site:
    """A conversion to an integer kind, of a number that it can't hold."""
    target = describe(concrete(kind))
    if rank(source) == REAL:
        problem = f"a float that is NaN or out of range is made {describe(kind)}"
        return Site(KernelConversionError, f"{problem}. Test it first, or use `np.clip`")
    what = f"the {describe(source)} {{value}}"
    if concrete(source) is np.uint64:
        what = f"a {describe(source)}" + " from 2**63 up" * (target == "int64")
    remedy = "Use a wider type, or keep its low bits with `&`"
    return Site(KernelOverflowError, f"{what} does not fit in {target}. {remedy}")


def inexact_site(kind: Kind) -> Site:
    """Arithmetic that wraps, where Python's might not."""
    remedy = "Use floats, or keep only the low bits, as with `& (2**64 - 1)`"
    if kind is int:
        problem = "a Python int overflows 64 bits"
    elif kind is LargeInt:
        problem = "a Python int that comes of one from 2**63 up is negative or overflows 64 bits"
    else:
        name = describe(kind)
        problem = f"a value that began as a Python int has become {name}, and overflows"
        wide = "np.float64(0)" if name.endswith("64") else "np.int64(0)"
        remedy = f"Begin it as in `{wide}`, or as in `np.{name}(0)` to let it wrap"
    return Site(KernelOverflowError, f"{problem}. {remedy}")


def value_site(problem: str) -> Site:
    return Site(KernelValueError, problem)


def assertion_site(message: str) -> Site:
    return Site(KernelAssertionError, "an assertion failed" + _quoted(message))


def raise_site(name: str, message: str) -> Site:
    """A `raise`. Its error is of the named class too, if one of ours is."""
    return Site(_RAISED.get(name, LaunchError), f"{name} is raised" + _quoted(message))


def _quoted(message: str) -> str:
    return message and ": " + message.replace("{", "{{").replace("}", "}}").removesuffix(".")


TUPLE_SITE = Site(OutOfRangeError, "a tuple's subscript is out of range")
UNSET_SITE = Site(LaunchError, "this variable is unset, as the loop that sets it never ran")
STEP_SITE = Site(LaunchError, "the step of a range is zero")
ZIP_SITE = Site(LaunchError, "the zipped lengths differ")
UNPACK_SITE = Site(LaunchError, "the array's length is not the number of variables")
POWER_SITE = Site(
    LaunchError, "an integer is raised to a negative power. Write the base as a float, such as 2.0"
)
SHIFT_SITE = Site(LaunchError, "a Python int is shifted by a negative count. Shift the other way")
DIVISION_SITE = Site(
    KernelZeroDivisionError, "a Python int is divided by zero. Test the divisor first"
)
COMPARISON_SITE = Site(
    KernelOverflowError,
    "a Python int is compared with the float that it rounds to. Make both ints, or both floats",
)


def headline(builder: Builder, key: Value, site: int) -> Value:
    """The word that files a site under a key."""
    return builder.op("or", builder.op("shl", builder.cast(key, U64), _PIECE), site)


def number(builder: Builder, status: ir.Memory, sequence: Value) -> Value:
    """The number of the launch that was given `sequence`."""
    return builder.op("add", builder.load(status, builder.constant(BASE)), sequence)


def record(builder: Builder, status: ir.Memory, sequence: Value, report: Sequence[Value]) -> None:
    """Emit the code that files a report: a `headline`, and the value and the limit as uint64."""
    word, value, limit = report
    builder.effect("atomic_min", U64, builder.constant(0), sequence, detail=status)
    builder.effect("atomic_min", U64, builder.constant(2), word, detail=status)
    key = builder.op("and", word, CLEAN - (MAX_SITES - 1))
    with builder.counting(0, 8) as k:
        whole = builder.op("select", builder.op("lt", k, 4), value, limit)
        shift = builder.cast(builder.op("mul", builder.op("and", k, 3), _PIECE), U64)
        piece = builder.op("and", builder.op("shr", whole, shift), MAX_SITES - 1)
        offset, entry = builder.op("add", k, 3), builder.op("or", key, piece)
        builder.effect("atomic_min", U64, offset, entry, detail=status)


def decode(status: Sequence[int], sites: Sequence[Site]) -> Fault:
    """The fault that `record` filed."""
    key, site = divmod(status[2], MAX_SITES)
    value, limit = (
        sum(word % MAX_SITES << _PIECE * k for k, word in enumerate(words))
        for words in (status[3:7], status[7:11])
    )
    signed = (value + sites[site].bias + 2**63) % 2**64 - 2**63
    return Fault(sites[site], key, signed, limit)
