"""The OpenCL backend: a thread for each item on GPUs, and explicit vectors on CPUs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from hetero.backend import Backend, DeviceInfo, DeviceUnavailableError, Queue, positive_integer

__all__ = ["OpenCLBackend"]


def _lanes(text: str) -> int:
    if text not in ("1", "2", "4", "8", "16"):
        raise ValueError("it must be 1, 2, 4, 8 or 16")
    return int(text)


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError("it must be true or false")
    return text.lower() in ("true", "1")


class OpenCLBackend(Backend):
    """The devices of every installed OpenCL runtime, numbered in one list."""

    contract = 1
    options: ClassVar[Mapping[str, Callable[[str], Any]]] = {
        "lanes": _lanes,
        "work_items": _truth,
        "group_size": positive_integer,
        "group_width": positive_integer,
        "registers": positive_integer,
    }

    def devices(self) -> Sequence[DeviceInfo]:
        _require_pyopencl()
        from hetero_opencl.devices import describe, installed

        return [describe(device, str(number)) for number, device in enumerate(installed())]

    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        from hetero_opencl.devices import installed, target_for
        from hetero_opencl.queue import OpenCLQueue

        handle = installed()[int(device.which)]
        return OpenCLQueue(handle, target_for(handle, **options))


def _require_pyopencl() -> None:
    try:
        import pyopencl  # noqa: F401
    except ImportError as error:
        raise DeviceUnavailableError(
            f"pyopencl can't be imported ({error}). "
            'In a clone of hetero, run `pip install ".[opencl]"`.'
        ) from error
