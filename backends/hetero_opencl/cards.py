"""Which card a device is."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import pyopencl as cl

from hetero.backend import pci_hardware, uuid_hardware

_UUID, _PCI_BUS_INFO = 0x106A, 0x410F
"""Queries of Khronos's extensions, which pyopencl does not know. Each answer has 16 bytes."""


def hardware_of(device: cl.Device) -> str:
    """Its `DeviceInfo.hardware`. A number in a list won't do: each process may see other cards."""
    extensions = device.extensions.split()
    uuid = query(device, _UUID) if "cl_khr_device_uuid" in extensions else b""
    is_part = "MIG" in device.name.split()  # the parts of a card share its address
    if not is_part and (address := _address(device, extensions)):
        return pci_hardware(*address)
    return uuid_hardware(uuid) if any(uuid) else f"unknown:{os.getpid()}:{device.int_ptr:x}"


def _address(device: Any, extensions: list[str]) -> tuple[int, ...]:
    if "cl_khr_pci_bus_info" in extensions and (answer := query(device, _PCI_BUS_INFO)):
        return struct.unpack("4I", answer)
    if "cl_nv_device_attribute_query" in extensions:
        with suppress(cl.Error):  # old drivers don't tell the domain
            return device.pci_domain_id_nv, device.pci_bus_id_nv, *divmod(device.pci_slot_id_nv, 8)
    if "cl_amd_device_attribute_query" in extensions:
        with suppress(cl.Error):
            place = device.topology_amd
            return 0, place.bus & 0xFF, place.device, place.function
    return ()


def query(device: cl.Device, name: int) -> bytes:
    """The answer, or nothing."""
    answer = ctypes.create_string_buffer(16)
    with suppress(OSError, AttributeError):
        if not _get_device_info()(device.int_ptr, name, len(answer), answer, None):
            return answer.raw
    return b""


@cache
def _get_device_info() -> Any:
    """That of the loader which pyopencl is linked to."""
    library = "OpenCL" if sys.platform == "win32" else sys.modules["pyopencl._cl"].__file__
    function, pointer = ctypes.CDLL(library).clGetDeviceInfo, ctypes.c_void_p
    function.argtypes = pointer, ctypes.c_uint, ctypes.c_size_t, pointer, pointer
    return function
