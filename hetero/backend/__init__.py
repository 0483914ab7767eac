"""The contract between hetero and a backend: everything that a plugin imports.

A plugin registers a `Backend` class in the entry-point group `hetero.backends`. It lists devices
and opens a `Queue` on one. Checks, reductions and vectorising all happen above this contract.
"""

from hetero.backend.contract import (
    CONTRACT,
    FINISHED,
    Backend,
    Bytes,
    Capabilities,
    CudaExchange,
    DeviceInfo,
    Launch,
    Marker,
    NativeSource,
    Queue,
    Replays,
    pci_hardware,
    positive_integer,
    uuid_hardware,
    wait_until,
)
from hetero.backend.staging import Staging
from hetero.compiler.program import Program
from hetero.compiler.render import Dialect, render_c
from hetero.compiler.target import C_MATH, GPU_TUNABLE, Target
from hetero.errors import (
    DeviceError,
    DeviceMemoryError,
    DeviceUnavailableError,
    InputError,
    KernelError,
)
from hetero.host.cache import cached
from hetero.host.cores import core_count, own_cores

__all__ = [
    "CONTRACT",
    "C_MATH",
    "FINISHED",
    "GPU_TUNABLE",
    "Backend",
    "Bytes",
    "Capabilities",
    "CudaExchange",
    "DeviceError",
    "DeviceInfo",
    "DeviceMemoryError",
    "DeviceUnavailableError",
    "Dialect",
    "InputError",
    "KernelError",
    "Launch",
    "Marker",
    "NativeSource",
    "Program",
    "Queue",
    "Replays",
    "Staging",
    "Target",
    "cached",
    "core_count",
    "own_cores",
    "pci_hardware",
    "positive_integer",
    "render_c",
    "uuid_hardware",
    "wait_until",
]
