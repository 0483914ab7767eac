"""Several devices of one process, used as one."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from hetero.errors import InputError
from hetero.host.cores import core_count
from hetero.pool.chunks.dealer import Address
from hetero.pool.chunks.master import Master
from hetero.pool.tasks import TaskGraph
from hetero.runtime.device import Device, devices_html
from hetero.runtime.mapping.mapping import Mapping
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reducing import Reducing
from hetero.runtime.reductions.reduction import Reduction
from hetero.selection.choices import choices_of, open_host, opened_from, sharing
from hetero.selection.opening import open_device
from hetero.selection.requests import wanted


class Pool(TaskGraph, Reducing, Mapping):
    """Shares out each reduction among its devices, and gives each launch to one of them.

    Get one from `ht.device`, with several specs or with "all", or make one of devices and specs.
    """

    def __init__(self, devices: str | Sequence[Device | str]) -> None:
        given = [devices] if isinstance(devices, str) else list(devices)
        if not given or not all(isinstance(x, Device | str) for x in given):
            raise InputError(f"A pool is made of devices or specs, not {devices!r}.")
        members = [x for x in given if isinstance(x, Device)]
        if specs := [x for x in given if isinstance(x, str)]:
            with wanted(",".join(specs), members[0].fast if members else None, {}) as requests:
                choices = sharing(choices_of(requests[0]), core_count())
                members += opened_from(choices, open_device, requests[0].fast)
        super().__init__(list(dict.fromkeys(members)))
        self._open_host = host_opener(self.fast)
        self._master = Master([Address(0, member) for member in range(len(self.devices))])

    def __repr__(self) -> str:
        return f"<pool of {self.spec}>"

    def _repr_html_(self) -> str:
        return devices_html("Pool", self.devices)

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return super().compile_seconds - self._master.overlap_seconds

    def _run(self, reduction: Reduction, progress: Progress | None, checkpoint: Where) -> Partial:
        self.wait()
        return self._master.lead_here(
            reduction, self.devices, self._open_host, self.lend, progress, checkpoint
        )


def host_opener(fast: bool) -> Callable[[], Device]:
    return cache(partial(open_host, fast))
