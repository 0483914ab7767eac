"""DLPack for arrays on a card.

NumPy's capsules handle every type, layout, version and lifetime, but only for the host's memory. So
an array on a card goes through NumPy as a *phantom*, which has the card's address and must never be
read, and only the capsule's device is rewritten.
"""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CPU, CUDA, CUDA_HOST, OTHER = 1, 2, 3, 12
"""Values of `DLDeviceType`."""

_IMMUTABLE = "jax", "tensorflow"
"""Libraries whose arrays must not be written, though their capsules don't say so."""
_UNVERSIONED, _FLAGS_AT = b"dltensor", 24
_READ_ONLY, _IS_COPIED = 1, 2
_DEVICE_AT = {_UNVERSIONED: 8, b"dltensor_versioned": 40}
"""The byte offset of the `DLDevice` in each kind of capsule, on a 64-bit host."""

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class Described:
    """An array interface, and the object that keeps its memory alive."""

    __array_interface__: dict[str, Any]
    owner: object


@dataclass(frozen=True)
class _Offer:
    capsule: object

    def __dlpack__(self, **_: object) -> Any:
        return self.capsule


def to_capsule(array: Described, ordinal: int, max_version: tuple[int, int] | None) -> Any:
    """A capsule of an array on the card `ordinal`."""
    return _relabel(np.asarray(array).__dlpack__(max_version=max_version), CUDA, ordinal)


def from_capsule(capsule: object, owner: object = None) -> Described:
    """The array in a capsule that `owner` gave. This consumes the capsule.

    NumPy takes one from before DLPack 1.0, which has no flags, to be read-only; and up to its own
    version 2.2.4, every one.
    """
    flags = _flags(capsule)
    is_immutable = type(owner).__module__.startswith(_IMMUTABLE)
    read_only = is_immutable or (flags is not None and bool(flags.value & _READ_ONLY))
    phantom: NDArray[Any] = np.from_dlpack(_Offer(_relabel(capsule, CPU, 0)))
    data = phantom.__array_interface__["data"][0], read_only
    return Described(phantom.__array_interface__ | {"data": data}, phantom.base)


def marked_as_copy(capsule: object) -> Any:
    if (flags := _flags(capsule)) is not None:
        flags.value |= _IS_COPIED
    return capsule


def _flags(capsule: object) -> ctypes.c_uint64 | None:
    if (name := _capsule_name(capsule)) == _UNVERSIONED:
        return None
    return ctypes.c_uint64.from_address(_capsule_pointer(capsule, name) + _FLAGS_AT)


def _relabel(capsule: object, device_type: int, ordinal: int) -> object:
    name = _capsule_name(capsule)
    device = (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, name) + _DEVICE_AT[name])
    device[:] = [device_type, ordinal]
    return capsule
