"""The quick way for a reduction that is one chunk: its launches, with no partial results."""

from __future__ import annotations

import time
from typing import Any

from hetero.compiler.identity.account import all_hold
from hetero.errors import InputError
from hetero.runtime.launching.arguments import ForeignArrayError, flatten, shared_layouts
from hetero.runtime.launching.evidence import are_met
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.launching.variants import variants_of
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions import joining
from hetero.runtime.reductions.on_device import RunningReduction, download, new_records
from hetero.runtime.reductions.partial import fold, subtrees_of
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.running import CHUNK_SECONDS, note_time


class _Whole:
    """The launches of a reduction that is one chunk. It keeps none of the arguments alive."""

    def __init__(self, job: RunningReduction) -> None:
        self.plan, self._reducer, self._units = job.plan, job.reducer, job.reduction.units
        self.least_rate = len(self._units) / CHUNK_SECONDS if len(self._units) > job.grain else 0.0
        """The groups per second at which it stays one chunk."""
        self._joins: list[tuple[Plan, list[Any]]] = []
        if joining.suits(self.plan, self._units):
            records = new_records(job.device, job.reducer, len(self._units))
            for kernel, space, *arguments in joining.to_one(job.reducer, records, self._units):
                scalars: list[Any] = []
                buffers: list[Buffer] = []
                parameters = flatten(arguments, scalars, buffers)
                plan = job.device.planner.plan(
                    kernel, space, parameters, buffers, scalars, at_hand=False
                )
                self._joins.append((plan, scalars))

    def value(self, device: Launcher, buffers: list[Buffer], scalars: list[Any]) -> Any:
        reducer, units, stream = self._reducer, self._units, device.stream
        started, out = time.perf_counter(), new_records(device, reducer, len(units))
        device.lookouts.submit(self.plan, [out, *buffers], [*out.extents, *scalars])
        for plan, bounds in self._joins:
            stream.submit(plan, [out, out], bounds)
        records, event = download(device, out, 1 if self._joins else len(units))
        event.wait()
        note_time(self.plan, len(units), time.perf_counter() - started)
        if len(records) == 1:
            return reducer.value(records[0])
        return reducer.value(fold(reducer, subtrees_of(reducer, 0, units.start, records)))


def value_of_one_chunk(
    device: Launcher, kernel: Any, space: Any, arguments: tuple[Any, ...], op: Any
) -> Any:
    """What `reduce` gives, with no partial results; or None if it needs those, or takes long."""
    scalars: list[Any] = []
    buffers: list[Buffer] = []
    try:
        parameters = flatten(arguments, scalars, buffers)
        key = device.planner, kernel, space, parameters, shared_layouts(buffers), op
        variants = getattr(kernel, "hetero_variants", None) or variants_of(kernel)
        whole: _Whole | None = variants.plans.get(key)
    except (AttributeError, ForeignArrayError, InputError, TypeError):
        return None
    if not (
        whole and all_hold(whole.plan.guards) and are_met(whole.plan.premises, buffers, scalars)
    ):
        job = RunningReduction(Reduction(kernel, space, arguments, op), device)
        if job.reduction.blocks_per_unit != 1 or not 0 < len(job.reduction.units) <= job.chunk_size:
            return None
        whole = variants.keep_plan(key, _Whole(job))
    is_quick = whole.plan.prepared.groups_per_second >= whole.least_rate
    return whole.value(device, buffers, scalars) if is_quick else None
