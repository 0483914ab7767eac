"""Records that a kernel emits. They arrive in any order, with keys that restore the indices'."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hetero.errors import InputError, KernelOverflowError
from hetero.language import atomic
from hetero.language.groups import Group
from hetero.language.kernel import built_in, static
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Array, Integer
from hetero.runtime.collecting.collectors import Collector, Tally, fetched
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.memory.buffer import checked_dtype

built_in(globals())


class Log(NamedTuple):
    """Records on a device, a column for each field, in the order of their arrival."""

    length: Array
    """One cell, which goes on counting when the columns are full."""
    keys: Array
    columns: tuple[Array, ...]

    def opened(self, group: Group) -> Log:
        return self

    def view(self, item: Integer, key: Integer) -> Emitter:
        return Emitter(self, key)

    def stretch(self) -> Integer:
        return 2**62

    def begin(self, group: Group) -> None:
        """Records go straight into the log, so a group keeps nothing of its own."""

    def after_round(self, group: Group) -> None:
        pass

    def end(self, group: Group) -> None:
        pass


class Emitter(NamedTuple):
    """What a kernel gets for an argument that takes records."""

    log: Log
    key: Integer

    def emit(self, record: Any) -> None:
        """Add a record, after those of lower indices and this index's earlier ones."""
        log, fields = self.log, _fields(record, self.log.columns)
        slot = atomic.add(log.length, 0, 1)
        if slot < len(log.keys):
            log.keys[slot] = self.key
            for column, field in zip(log.columns, fields, strict=True):
                column[slot] = field


@static
def _fields(record: Any, columns: tuple[Array, ...]) -> tuple[Any, ...]:
    if len(fields := leaves(record)) != len(columns):
        raise TypeError(f"This record has {len(fields)} numbers, and its `dtype` {len(columns)}")
    return fields


@dataclass(frozen=True)
class Records(Collector):
    """An argument of `partial`, to which the kernel may `emit` up to `capacity` records.

    `dtype` has the form of a record: a type, or any nest of tuples and NamedTuples of types.
    """

    dtype: Any
    capacity: int
    role = "records"

    def __post_init__(self) -> None:
        dtypes = [checked_dtype(dtype) for dtype in leaves(self.dtype)]
        try:
            capacity = operator.index(self.capacity)
        except TypeError:
            capacity = -1
        if not dtypes or capacity < 0:
            raise InputError(
                "Records need a `dtype` with at least one field, and an int from 0 up as "
                f"`capacity`, not {self.dtype!r} and {self.capacity!r}."
            )
        vars(self).update(dtype=shaped_like(self.dtype, dtypes), capacity=capacity)

    def described(self) -> str:
        return f"Records({[x.str for x in leaves(self.dtype)]})"

    def new_log(self, device: Any) -> Log:
        """On a device or a pool."""
        columns = tuple(device.empty(self.capacity, dtype) for dtype in leaves(self.dtype))
        return Log(device.zeros(1, np.int64), device.empty(self.capacity, np.int64), columns)

    def require_room(self, count: int) -> None:
        if count > self.capacity:
            raise KernelOverflowError(
                f"At least {count:,} records were emitted, and there is room for "
                f"{self.capacity:,}. Raise `capacity`, or run fewer indices at a time."
            )

    def gatherer(self, device: Launcher, groups: int) -> _Gatherer:
        return _Gatherer(self, device)

    def empty(self) -> Tally:
        return tuple(np.empty(0, dtype) for dtype in (np.int64, *leaves(self.dtype)))

    def merged(self, left: Tally, right: Tally) -> Tally:
        self.require_room(len(left[0]) + len(right[0]))
        return _by_key(tuple(map(np.concatenate, zip(left, right, strict=True))))

    def results(self, tally: Tally) -> Iterator[Any]:
        yield shaped_like(self.dtype, [column.copy() for column in tally[1:]])


class _Gatherer:
    """Chunks append to one log, since the capacity bounds all of them together."""

    def __init__(self, records: Records, device: Launcher) -> None:
        self._records, self.sink = records, records.new_log(device)
        self._length = np.zeros(1, np.int64)

    def tally_so_far(self) -> Callable[[], Tally]:
        log, before = self.sink, self._length
        after = self._length = fetched(log.length)

        def tally() -> Tally:
            self._records.require_room(after[0])
            if before[0] == after[0]:
                return self._records.empty()
            return _by_key(tuple(x[before[0] : after[0]].numpy() for x in (log.keys, *log.columns)))

        return tally


def _by_key(tally: Tally) -> Tally:
    keys = tally[0]
    if (keys[:-1] <= keys[1:]).all():
        return tally
    order = np.argsort(keys, kind="stable")
    return tuple(column[order] for column in tally)
