"""Write a kernel once, in plain Python, and run it on any device with the same bits."""

from hetero.backend import DeviceInfo
from hetero.errors import (
    DeviceError,
    DeviceMemoryError,
    DeviceUnavailableError,
    HeteroError,
    InputError,
    KernelAssertionError,
    KernelError,
    KernelOverflowError,
    LaunchError,
    OutOfRangeError,
)
from hetero.language import atomic
from hetero.language.functions import sincospi
from hetero.language.groups import Group, groups
from hetero.language.kernel import Kernel, kernel
from hetero.language.primitives import fma, private
from hetero.runtime.buffer import Buffer
from hetero.runtime.device import Device
from hetero.runtime.harness import BLOCK
from hetero.runtime.partial import Partial
from hetero.runtime.profile import Profile, profile
from hetero.runtime.stream import Event
from hetero.runtime.tuning import tune
from hetero.selection import device, devices

__all__ = [
    "BLOCK",
    "Buffer",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceMemoryError",
    "DeviceUnavailableError",
    "Event",
    "Group",
    "HeteroError",
    "InputError",
    "Kernel",
    "KernelAssertionError",
    "KernelError",
    "KernelOverflowError",
    "LaunchError",
    "OutOfRangeError",
    "Partial",
    "Profile",
    "atomic",
    "device",
    "devices",
    "fma",
    "groups",
    "kernel",
    "private",
    "profile",
    "sincospi",
    "tune",
]
