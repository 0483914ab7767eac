"""The CUDA backend: NVRTC and the driver API, through NVIDIA's own bindings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from hetero.backend import Backend, DeviceInfo, DeviceUnavailableError, Queue, positive_integer
from hetero_cuda.presence import GET_PACKAGES, has_card

__all__ = ["CudaBackend"]


class CudaBackend(Backend):
    """The cards that NVIDIA's driver lists, by its numbers."""

    contract = 1
    options: ClassVar[Mapping[str, Callable[[str], Any]]] = {
        "group_size": positive_integer,
        "group_width": positive_integer,
        "registers": positive_integer,
    }

    def devices(self) -> Sequence[DeviceInfo]:
        try:
            return _installed()
        except DeviceUnavailableError as error:
            if not has_card():
                raise
            return [DeviceInfo("cuda", "", "NVIDIA's card", "gpu", problem=str(error))]

    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        from hetero_cuda.devices import target_for
        from hetero_cuda.queue import CudaQueue

        return CudaQueue(int(device.which), device.name, target_for(**options))


def _installed() -> Sequence[DeviceInfo]:
    try:
        from hetero_cuda.devices import installed
    except ImportError as error:
        raise DeviceUnavailableError(
            f"NVIDIA's Python bindings can't be imported ({error}). {GET_PACKAGES}"
        ) from error
    return installed()
