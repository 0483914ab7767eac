"""The buffers of a pool."""

from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike, NDArray

from hetero.pool.tasks.storage import Storage
from hetero.runtime.memory import dlpack
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.exchange import ExchangeError
from hetero.runtime.memory.sections import IN, OUT

if TYPE_CHECKING:
    from hetero.pool.tasks.scheduler import Scheduler


class Versions:
    """What the views of one buffer share. A task that overwrites it all may get a new `storage`."""

    __slots__ = ("scheduler", "storage")
    stream = host = None
    """So that every single device refuses the buffer, and NumPy gets no view of it."""

    def __init__(self, scheduler: "Scheduler", storage: Storage) -> None:
        self.scheduler, self.storage = scheduler, storage


class SharedBuffer(Buffer):
    """An array that goes to whichever device of a pool needs it."""

    __slots__ = ()

    def numpy(self) -> NDArray[Any]:
        """A copy of the contents, once the tasks that write them have ended."""
        with self._scheduler.turn([self], IN) as [(storage, section, _)]:
            storage.to_host(section, IN)
            return storage.array(section, IN).copy()

    def write(self, values: ArrayLike) -> None:
        """Replace the contents, as `array[...] = values` would, after the launches so far."""
        host = self._fitted(values)
        with self._scheduler.turn([self], OUT) as [(storage, section, _)]:
            storage.to_host(section, OUT)
            storage.array(section, OUT)[...] = host
            storage.written(section, None)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if not copy:
            raise ExchangeError(
                f"{self!r} moves about, so can't be shared. Copy it with `.numpy()`."
            )
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CPU, 0

    @property
    def _scheduler(self) -> "Scheduler":
        return cast(Versions, self.allocation).scheduler
