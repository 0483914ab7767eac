"""Several devices of one process, used as one."""

from collections.abc import Callable, Sequence

from hetero.pool.chunks.dealer import Address
from hetero.pool.chunks.master import Master
from hetero.pool.tasks import TaskGraph
from hetero.runtime.device import Device
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reducing import Reducing
from hetero.runtime.reductions.reduction import Reduction


class Pool(TaskGraph, Reducing):
    """Shares out each reduction among its devices, and gives each launch to one of them.

    Get one from `ht.device`, with several specs or with "all".
    """

    def __init__(self, devices: Sequence[Device], host: Callable[[], Device]) -> None:
        super().__init__(devices)
        self._open_host = host
        self._master = Master([Address(0, member) for member in range(len(devices))])

    def __repr__(self) -> str:
        return f"<pool of {self.spec}>"

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return super().compile_seconds - self._master.overlap_seconds

    def _run(self, reduction: Reduction, progress: Progress | None, checkpoint: Where) -> Partial:
        self.wait()
        return self._master.lead_here(
            reduction, self.devices, self._open_host, self.lend, progress, checkpoint
        )
