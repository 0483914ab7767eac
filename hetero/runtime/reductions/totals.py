"""The short way to a reduction's value, for programs that ask for one again and again.

The first time goes the long way. If the device could have done that in one chunk, all that does not
depend on the arguments' values is kept.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import numpy as np

from hetero.compiler.identity.account import all_hold
from hetero.errors import InputError
from hetero.runtime.launching.arguments import HostArrayError, flatten, shared_layouts
from hetero.runtime.launching.executables import remember
from hetero.runtime.launching.launch import Launch, Plan
from hetero.runtime.measuring import tuning
from hetero.runtime.memory.buffer import Buffer, as_bytes
from hetero.runtime.reductions import chunks, joining
from hetero.runtime.reductions.partial import fold, subtrees_of
from hetero.runtime.reductions.reduction import PreparedReduction, Reduction, new_records

if TYPE_CHECKING:
    from hetero.runtime.device import Device


class Totals:
    """One device's reductions that need no progress, checkpoint or identity."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._known: dict[Any, _Total] = {}

    def value(self, kernel: Any, space: Any, arguments: tuple[Any, ...], op: Any) -> Any:
        """What `reduce` gives; or None if these arguments need the long way every time."""
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        try:
            key = kernel, space, op, flatten(arguments, scalars, buffers), shared_layouts(buffers)
            known = self._known.get(key)
        except (HostArrayError, InputError, TypeError):
            return None
        if known and known.is_usable():
            return known.run(scalars, buffers)
        if tuning.requests:
            self._known.clear()  # those for other spaces may have the settings of before
        job = PreparedReduction(Reduction(kernel, space, arguments, op), self._device)
        value = chunks.run(job, None).value
        if job.reduction.blocks_per_unit == 1 and chunks.is_one_chunk(job):
            remember(self._known, key, _Total(job))
        return value


class _Total:
    """The launches of a reduction. It keeps none of the arguments alive."""

    def __init__(self, job: PreparedReduction) -> None:
        self._device, self._reducer, self._units = job.device, job.reducer, job.reduction.units
        self._plan, self._least_rate = job.plan(self._units), chunks.least_rate(job)
        self._joins: list[tuple[Plan, list[Any]]] = []
        if joining.suits(job.executable, self._units):
            records = new_records(job.device, job.reducer, len(self._units))
            for kernel, space, *arguments in joining.to_one(job.reducer, records, self._units):
                scalars: list[Any] = []
                plan = job.device.plan(kernel, space, flatten(arguments, scalars, []))
                self._joins.append((plan, scalars))

    def is_usable(self) -> bool:
        executable = self._plan.executable
        is_quick = executable.groups_per_second >= self._least_rate
        return is_quick and not tuning.requests and all_hold(executable.program.account.guards)

    def run(self, scalars: list[Any], buffers: list[Buffer]) -> Any:
        reducer, units, stream = self._reducer, self._units, self._device.stream
        started, out = time.perf_counter(), new_records(self._device, reducer, len(units))
        stream.submit(Launch(stream, self._plan, [*out.extents, *scalars], [out, *buffers]))
        for plan, bounds in self._joins:
            stream.submit(Launch(stream, plan, bounds, [out, out]))
        records = np.empty((1 if self._joins else len(units), reducer.words), np.uint64)
        stream.download(out.allocation, 0, as_bytes(records)).wait()
        chunks.measure(self._plan.executable, len(units), time.perf_counter() - started)
        if len(records) == 1:
            return reducer.value(records[0])
        return reducer.value(fold(reducer, subtrees_of(reducer, 0, units.start, records)))
