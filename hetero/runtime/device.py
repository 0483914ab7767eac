"""A device, as users see it."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from hetero.backend import DeviceInfo, Queue
from hetero.display import html_table
from hetero.language.types import Function
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.recording import require_buffers
from hetero.runtime.launching.spaces import Space
from hetero.runtime.mapping.mapping import Mapping
from hetero.runtime.measuring.tuning import Tuner
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.loans import Loan
from hetero.runtime.reductions import chunks
from hetero.runtime.reductions.axes.direct import Folding
from hetero.runtime.reductions.axes.lines import Along, split
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.on_device import RunningReduction
from hetero.runtime.reductions.one_chunk import value_of_one_chunk
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reducing import Reducing
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.storing import reduce_into

_NEEDS_OUT = (
    "A reduction whose result comes to the host",
    "Call `reduce` with `out=` a buffer, and no progress or checkpoint",
)


class Device(Launcher, Reducing, Mapping):
    """Runs kernels and holds buffers; get one from `ht.device`. Any thread may use it."""

    backend: str
    """The name of its backend, such as "cuda"."""
    name: str
    """The name of its hardware."""
    kind: str
    """One of "cpu", "gpu" and "accelerator"."""
    info: DeviceInfo
    """Its entry in `ht.devices()`."""

    def __init__(self, info: DeviceInfo, queue: Queue, *, spec: str, fast: bool) -> None:
        super().__init__(info, queue, spec=spec, fast=fast)
        self.backend, self.name, self.kind = info.backend, info.name, info.kind
        self.planner.tuned = Tuner(self).target

    def __repr__(self) -> str:
        return f"<device {self.spec}: {self.name}>"

    def _repr_html_(self) -> str:
        return devices_html("Device", [self])

    def source(self, kernel: Function, space: Space, *arguments: Any, **reduce: Any) -> str:
        """The code generated for a launch, or with `op=` or `axis=` a reduction. Nothing runs."""
        if (axis := reduce.pop("axis", None)) is not None:
            reduce = {"op": "sum", "identity": None} | reduce
            if axes := split(space, axis):
                folding = Folding(self, Along(kernel, *axes, arguments, **reduce))
                return self.planner.source(folding.folder.prepared)
        if reduce:
            job = RunningReduction(Reduction(kernel, space, arguments, **reduce), self)
            return self.planner.source(job.plan.prepared)
        buffers: list[Buffer] = []
        scalars: list[Any] = []
        parameters = flatten(Loan(self, self.heap, arguments).arguments, scalars, buffers)
        return self.planner.source(
            self.planner.plan(kernel, space, parameters, buffers, scalars).prepared
        )

    def _value(self, kernel: Function, space: Space, arguments: tuple[Any, ...], op: Any) -> Any:
        if self._recordings:
            self.require_no_recording(*_NEEDS_OUT)
        value = value_of_one_chunk(self, kernel, space, arguments, op)
        return super()._value(kernel, space, arguments, op) if value is None else value

    def _run(self, reduction: Reduction, progress: Progress | None, checkpoint: Where) -> Partial:
        self.require_no_recording(*_NEEDS_OUT)
        return chunks.run(chunks.start_on(reduction, self), progress, checkpoint)

    def _along(self, along: Along, progress: Progress | None, checkpoint: Where, out: Any) -> Any:
        if progress or checkpoint is not None:
            return super()._along(along, progress, checkpoint, out)
        if self._recordings and out is None:
            self.require_no_recording(*_NEEDS_OUT)
        elif self._recordings and self.recording:
            require_buffers(along.kernel, along.arguments, out)
        if out is None:
            return Folding(self, along).value()
        Folding(self, along).store(out)
        return out

    def _store(
        self, reduction: Reduction, progress: Progress | None, checkpoint: Where, out: Any
    ) -> None:
        if progress or checkpoint is not None:
            return super()._store(reduction, progress, checkpoint, out)
        if recording := self.recording:
            require_buffers(reduction.function, reduction.arguments, out)
        with recording.paused() if recording else nullcontext():
            job = RunningReduction(reduction, self)
        reduce_into(job, out)
        if job.is_on_loan and not recording:
            self.wait()
            job.finish()
        return None


def devices_html(title: str, devices: Iterable[Device]) -> str:
    """A table of open devices, for notebooks."""
    rows = [(x.spec, x.kind, x.name, "fast" if x.fast else "same bits, checked") for x in devices]
    return html_table(("spec", "kind", "name", "mode"), rows, labels=4, title=title)
