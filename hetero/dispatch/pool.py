"""Several devices of one process, used as one."""

from collections.abc import Callable, Sequence

from hetero.dispatch.crew import through_the_host
from hetero.dispatch.master import Master
from hetero.dispatch.scheduler import Address
from hetero.runtime.checkpoint import Where
from hetero.runtime.chunks import Progress
from hetero.runtime.device import Device
from hetero.runtime.partial import Partial
from hetero.runtime.reducing import Reducing
from hetero.runtime.reduction import Reduction


class Pool(Reducing):
    """Shares out each reduction among its devices, and gives each launch to one of them.

    Get one from `ht.device`, with several specs or with "all".
    """

    def __init__(self, devices: Sequence[Device], host: Callable[[], Device]) -> None:
        self.devices, self.fast = tuple(devices), devices[0].fast
        self.spec = ",".join(device.spec for device in devices)
        self._open_host = host
        self._master = Master([Address(0, member) for member in range(len(devices))])

    def __repr__(self) -> str:
        return f"<pool of {self.spec}>"

    @property
    def compile_seconds(self) -> float:
        """The time spent so far on compiling kernels, or on loading them from the cache."""
        return sum(x.compile_seconds for x in self.devices) - self._master.overlap_seconds

    def _run(self, reduction: Reduction, progress: Progress | None, checkpoint: Where) -> Partial:
        return self._master.lead_here(
            reduction, self.devices, self._open_host, through_the_host, progress, checkpoint
        )
