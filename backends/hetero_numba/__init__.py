"""The CPU backend: explicit SIMD, compiled for numba's target and run on numba's threads."""

from collections.abc import Sequence
from typing import Any, ClassVar

from hetero.backend import Backend, Capabilities, DeviceInfo, Queue, core_count, positive_integer
from hetero_numba import machine

__all__ = ["NumbaBackend"]

_MOST_THREADS = 1024


def _lanes(text: str) -> int:
    if positive_integer(text) not in (1, 2, 4, 8, 16, 32):
        raise ValueError("it must be 1, 2, 4, 8, 16 or 32")
    return int(text)


def _threads(text: str) -> int:
    if positive_integer(text) > _MOST_THREADS:
        raise ValueError(f"it must be at most {_MOST_THREADS}")
    return int(text)


class NumbaBackend(Backend):
    contract = 1
    options: ClassVar = {"threads": _threads, "lanes": _lanes, "cpu": machine.processor}

    def devices(self) -> Sequence[DeviceInfo]:
        can = Capabilities(float64=True, exact_float32=True, atomics=True, host_memory=True)
        name = f"{machine.processor('native').name}, {core_count()} cores"
        return [DeviceInfo("numba", "", name, "cpu", can, priority=20)]

    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        from hetero_numba.queue import NumbaQueue  # numba is slow to import, and listing needs none

        return NumbaQueue(**options)
