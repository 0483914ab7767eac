"""The names of `hetero`."""

from hetero.backend import DeviceInfo
from hetero.clusters.choosing import cluster
from hetero.clusters.cluster import Cluster
from hetero.clusters.grid import Grid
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
    RaceError,
    TaskError,
)
from hetero.interpreter.derivatives import grad, hessian, jacobian, jvp, value_and_grad
from hetero.language import atomic
from hetero.language.derivatives.custom import custom_jvp, stop_gradient
from hetero.language.functions import erf, erfc, sincospi
from hetero.language.groups import Group, groups
from hetero.language.kernel import Kernel, kernel
from hetero.language.primitives import fma, private, vouch
from hetero.pool.choosing import device
from hetero.pool.pool import Pool
from hetero.pool.tasks import accumulating, alternatives, host_task, native
from hetero.runtime.collecting.bins import Bins, Histogram
from hetero.runtime.collecting.filling import Filler
from hetero.runtime.collecting.histograms import Histograms
from hetero.runtime.collecting.records import Emitter, Records
from hetero.runtime.commands.command import Event
from hetero.runtime.device import Device
from hetero.runtime.launching.recording import Recording
from hetero.runtime.measuring.profile import Profile, profile
from hetero.runtime.measuring.tuning import tune
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions.checkpoint import Checkpoint
from hetero.runtime.reductions.harness import BLOCK
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.shares import Share
from hetero.selection.choices import devices

__all__ = [
    "BLOCK",
    "Bins",
    "Buffer",
    "Checkpoint",
    "Cluster",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceMemoryError",
    "DeviceUnavailableError",
    "Emitter",
    "Event",
    "Filler",
    "Grid",
    "Group",
    "HeteroError",
    "Histogram",
    "Histograms",
    "InputError",
    "Kernel",
    "KernelAssertionError",
    "KernelError",
    "KernelOverflowError",
    "LaunchError",
    "OutOfRangeError",
    "Partial",
    "Pool",
    "Profile",
    "RaceError",
    "Recording",
    "Records",
    "Share",
    "TaskError",
    "accumulating",
    "alternatives",
    "atomic",
    "cluster",
    "custom_jvp",
    "device",
    "devices",
    "erf",
    "erfc",
    "fma",
    "grad",
    "groups",
    "hessian",
    "host_task",
    "jacobian",
    "jvp",
    "kernel",
    "native",
    "private",
    "profile",
    "sincospi",
    "stop_gradient",
    "tune",
    "value_and_grad",
    "vouch",
]
