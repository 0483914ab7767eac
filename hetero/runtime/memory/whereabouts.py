"""Quick ways to tell just where an array lies. The exchange protocols take tens of microseconds."""

import ctypes
import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

_pointer_at = ctypes.c_size_t.from_address
_DATA = object.__basicsize__
"""In NumPy's stable C interface, an array's address follows the header of its Python object."""


def address_of(array: Any) -> int:
    """That of a NumPy array."""
    return _pointer_at(id(array) + _DATA).value


def _numpy(array: Any) -> Hashable:
    address = _pointer_at(id(array) + _DATA).value
    return address, array.shape, array.strides, array.dtype, array.flags.writeable


def _cupy(array: Any) -> Hashable:
    if sys.modules["cupy"].cuda.get_current_stream().ptr:
        return ()
    return array.data.ptr, array.shape, array.strides, array.dtype


def _pytorch(tensor: Any) -> Hashable:
    torch = sys.modules["torch"]
    is_plain = tensor.layout is torch.strided and not (
        tensor.requires_grad or tensor.is_conj() or tensor.is_neg()
    )
    # The public way to the current stream takes as long as a launch. Triton asks in this one.
    stream_of = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    if not is_plain or (tensor.is_cuda and (not stream_of or stream_of(tensor.get_device()))):
        return ()
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


_LIBRARIES = {("cupy", "ndarray"): _cupy, ("torch", "Tensor"): _pytorch}


class _Finders(dict[type, Callable[[Any], Hashable] | None]):
    def __missing__(self, cls: type) -> Callable[[Any], Hashable] | None:
        found = _LIBRARIES.get((cls.__module__, cls.__name__))
        if found or not issubclass(cls, tuple):  # which programs make and drop
            self[cls] = found
        return found


finders = _Finders({np.ndarray: _numpy})
"""By an array's class. Each gives () for one on a card whose library is off the default stream."""
