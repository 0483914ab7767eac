"""Sharing arrays with other libraries, without copies.

A buffer is handed over only once its launches are known to have ended well, so that the taker may
use any stream, and never sees the output of a launch that faulted.
"""

from typing import Any, Protocol, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from hetero.backend import CudaExchange
from hetero.errors import InputError
from hetero.runtime.memory import dlpack
from hetero.runtime.memory.allocator import Block
from hetero.runtime.memory.dlpack import Described
from hetero.runtime.memory.heap import Allocation, Heap


class Offered(Protocol):
    """What it takes to hand a buffer over."""

    allocation: Allocation

    def interface(self, address: int) -> dict[str, Any]: ...

    def numpy(self) -> NDArray[Any]: ...

    def copy(self) -> Self: ...


class ExchangeError(InputError, BufferError):
    """An array can't be shared without a copy. DLPack asks that this be a `BufferError`."""


def host_view(buffer: Offered) -> NDArray[Any]:
    """The buffer itself, as a NumPy array."""
    if buffer.allocation.host is None:
        raise ExchangeError(
            f"The host can't reach {buffer!r}. Copy it with `.numpy()`, or see `Device.shared`."
        )
    return np.asarray(_described(buffer, buffer.allocation.host.ctypes.data))


def cuda_interface(buffer: Offered) -> dict[str, Any]:
    """The buffer's `__cuda_array_interface__`."""
    exchange = _exchange(buffer)
    if exchange is None:
        raise AttributeError(f"{buffer!r} is not in CUDA's memory.")
    address = exchange.address(buffer.allocation.memory)
    return _described(buffer, address).__array_interface__ | {"stream": None}


def dlpack_device(buffer: Offered) -> tuple[int, int]:
    if buffer.allocation.host is not None:
        return dlpack.CPU, 0
    exchange = _exchange(buffer)
    return (dlpack.CUDA, exchange.ordinal) if exchange else (dlpack.OTHER, 0)


def to_dlpack(
    buffer: Offered,
    max_version: tuple[int, int] | None,
    wanted: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """The buffer's `__dlpack__`."""
    own = dlpack_device(buffer)
    wanted = wanted or ((dlpack.CPU, 0) if copy and own[0] == dlpack.OTHER else own)
    if wanted == (dlpack.CPU, 0):
        must_copy = copy or (copy is None and own != wanted)
        if must_copy:
            return dlpack.marked_as_copy(buffer.numpy().__dlpack__(max_version=max_version))
        return host_view(buffer).__dlpack__(max_version=max_version)
    exchange = _exchange(buffer)
    if exchange is None or wanted != (dlpack.CUDA, exchange.ordinal):
        raise ExchangeError(f"{buffer!r} can't be shared there. Copy it with `.numpy()`.")
    buffer = buffer.copy() if copy else buffer
    described = _described(buffer, exchange.address(buffer.allocation.memory))
    capsule = dlpack.to_capsule(described, exchange.ordinal, max_version)
    return dlpack.marked_as_copy(capsule) if copy else capsule


def _described(buffer: Offered, address: int) -> Described:
    return Described(buffer.interface(address), buffer.allocation)


def _exchange(buffer: Offered) -> CudaExchange | None:
    return heap.queue.exchange if (heap := buffer.allocation.heap) else None


def is_foreign(array: object) -> bool:
    """Whether an object offers its memory by one of the protocols."""
    offers = hasattr(array, "__dlpack__") or hasattr(array, "__cuda_array_interface__")
    return offers and not isinstance(array, type)


def is_on_card(array: Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] not in (dlpack.CPU, dlpack.CUDA_HOST)
    return hasattr(array, "__cuda_array_interface__")


def from_host(array: Any) -> NDArray[Any]:
    """Another library's array in the host's memory, as a NumPy array."""
    try:
        if isinstance(array, np.ndarray):
            return array
        if is_on_card(array):
            raise BufferError("it is not in the host's memory")
        return np.asarray(dlpack.from_capsule(_capsule(array, None), array))
    except (AttributeError, BufferError, RuntimeError, TypeError) as error:
        raise _refusal(array, error) from error


def from_card(heap: Heap, array: Any) -> tuple[Allocation, NDArray[Any]]:
    """The memory of an array on the heap's card, and its phantom; see `dlpack`.

    The device's later commands wait for the work that the array's library has queued.
    """
    exchange = heap.queue.exchange
    if exchange is None:
        raise ExchangeError(
            f"This {type(array).__name__} is in a card's memory, which {heap.spec} can't reach. "
            "Use the card's `cuda` device, or copy the array to the host."
        )
    try:
        if hasattr(array, "__dlpack__"):
            described = dlpack.from_capsule(_capsule(array, exchange.stream), array)
        else:
            described = _from_interface(heap, array)
        phantom = np.asarray(described)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise _refusal(array, error) from error
    if not phantom.size:
        return heap.allocate(0), phantom
    low, high = byte_bounds(phantom)
    return Allocation(heap, Block(exchange.adopt(low), high - low), described), phantom


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a library from before DLPack 1.0
        return array.__dlpack__(stream=stream)


def _from_interface(heap: Heap, array: Any) -> Described:
    interface, exchange = array.__cuda_array_interface__, heap.queue.exchange
    if interface.get("mask") is not None:
        raise ValueError("a kernel would ignore its mask")
    if exchange and interface.get("stream"):
        exchange.order(interface["stream"], exchange.stream)
    address, read_only = interface["data"]
    layout = {key: interface.get(key) for key in ("shape", "strides", "typestr")}
    # An empty array may have no address, which NumPy does not allow.
    data = address or 16, read_only
    return Described({"version": 3, "data": data, **layout}, array)


def _refusal(array: object, error: Exception) -> ExchangeError:
    return ExchangeError(f"This {type(array).__name__} can't be shared: {error}")
