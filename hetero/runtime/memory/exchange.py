"""Sharing arrays with other libraries, without copies.

A buffer is handed over only once its launches are known to have ended well, so that the taker may
use any stream, and never sees the output of a launch that faulted.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from hetero.errors import InputError
from hetero.runtime.commands.stream import Allocation
from hetero.runtime.memory import dlpack
from hetero.runtime.memory.allocator import Block
from hetero.runtime.memory.dlpack import Described

if TYPE_CHECKING:
    from hetero.runtime.commands.stream import Stream
    from hetero.runtime.memory.buffer import Buffer


class ExchangeError(InputError, BufferError):
    """An array can't be shared without a copy. DLPack asks that this be a `BufferError`."""


def host_view(buffer: Buffer) -> NDArray[Any]:
    """The buffer itself, as a NumPy array."""
    if buffer.allocation.host is None:
        raise ExchangeError(
            f"The host can't reach {buffer!r}. Copy it with `.numpy()`, or see `Device.shared`."
        )
    return np.asarray(_described(buffer, buffer.allocation.host.ctypes.data))


def cuda_interface(buffer: Buffer) -> dict[str, Any]:
    """The buffer's `__cuda_array_interface__`."""
    exchange = buffer.device.stream.queue.exchange
    if exchange is None:
        raise AttributeError(f"{buffer!r} is not in CUDA's memory.")
    address = exchange.address(buffer.allocation.memory)
    return _described(buffer, address).__array_interface__ | {"stream": None}


def dlpack_device(buffer: Buffer) -> tuple[int, int]:
    if buffer.allocation.host is not None:
        return dlpack.CPU, 0
    exchange = buffer.device.stream.queue.exchange
    return (dlpack.CUDA, exchange.ordinal) if exchange else (dlpack.OTHER, 0)


def to_dlpack(
    buffer: Buffer,
    max_version: tuple[int, int] | None,
    wanted: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """The buffer's `__dlpack__`."""
    own = dlpack_device(buffer)
    wanted = wanted or own
    if wanted == (dlpack.CPU, 0):
        must_copy = copy or (copy is None and own != wanted)
        array = buffer.numpy() if must_copy else host_view(buffer)
        return array.__dlpack__(max_version=max_version)
    exchange = buffer.device.stream.queue.exchange
    if exchange is None or wanted != (dlpack.CUDA, exchange.ordinal):
        raise ExchangeError(f"{buffer!r} can't be shared there. Copy it with `.numpy()`.")
    buffer = buffer.copy() if copy else buffer
    described = _described(buffer, exchange.address(buffer.allocation.memory))
    return dlpack.to_capsule(described, exchange.ordinal, max_version)


def _described(buffer: Buffer, address: int) -> Described:
    buffer.device.wait()
    size = buffer.dtype.itemsize
    interface = {
        "version": 3,
        "data": (address + buffer.extents[0] * size * bool(buffer.size), bool(buffer.read_only)),
        "typestr": buffer.dtype.str,
        "shape": buffer.shape,
        "strides": None if buffer.is_packed() else tuple(size * x for x in buffer.strides()),
    }
    return Described(interface, buffer.allocation)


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
        return array if isinstance(array, np.ndarray) else np.from_dlpack(array)
    except (AttributeError, BufferError, RuntimeError, TypeError) as error:
        raise _refusal(array, error) from error


def from_card(stream: Stream, array: Any) -> tuple[Allocation, NDArray[Any]]:
    """The memory of an array on the stream's card, and its phantom; see `dlpack`.

    The stream's later commands wait for the work that the array's library has queued.
    """
    exchange = stream.queue.exchange
    if exchange is None:
        raise ExchangeError(
            f"This {type(array).__name__} is in a card's memory, which {stream.spec} can't reach. "
            "Use the card's `cuda` device, or copy the array to the host."
        )
    try:
        if hasattr(array, "__dlpack__"):
            described = dlpack.from_capsule(_capsule(array, exchange.stream))
        else:
            described = _from_interface(stream, array)
        phantom = np.asarray(described)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise _refusal(array, error) from error
    if not phantom.size:
        return stream.allocate(0), phantom
    low, high = byte_bounds(phantom)
    return Allocation(stream, Block(exchange.adopt(low), high - low), described), phantom


def _capsule(array: Any, stream: int) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a library from before DLPack 1.0
        return array.__dlpack__(stream=stream)


def _from_interface(stream: Stream, array: Any) -> Described:
    interface, exchange = array.__cuda_array_interface__, stream.queue.exchange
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
