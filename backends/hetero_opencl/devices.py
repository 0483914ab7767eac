"""Finding OpenCL devices, and what to make of each."""

import functools
import os
import sys
from contextlib import suppress
from typing import Any, Literal

import pyopencl as cl

from hetero.backend import (
    C_MATH,
    Capabilities,
    DeviceInfo,
    DeviceUnavailableError,
    InputError,
    Target,
)
from hetero_opencl import pocl
from hetero_opencl.cards import hardware_of

_PRIORITY = {"gpu": 30, "accelerator": 15, "cpu": 10}
_SIMULATOR_PRIORITY = -1
_GET_POCL = {
    "linux": "PoCL: `apt install pocl-opencl-icd`, or `conda install -c conda-forge pocl-cpu`",
    "win32": "Intel's runtime: `conda install -c conda-forge intel-opencl-rt`",
}
_EXACT = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT | cl.device_fp_config.DENORM


def installed() -> list[cl.Device]:
    """The devices of every runtime, each once."""
    if _first_process() != os.getpid():
        raise DeviceUnavailableError(
            "OpenCL was in use before this process forked, and would hang here. "
            "Start processes with multiprocessing's 'spawn' method."
        )
    if not (devices := _listing()):
        remedy = _GET_POCL.get(sys.platform, "`conda install -c conda-forge pocl-cpu`")
        raise DeviceUnavailableError(
            f"No OpenCL runtime has a device. Install your GPU's driver or, for the CPU, {remedy}."
        )
    return devices


@functools.cache
def _first_process() -> int:
    """The one that has the runtimes' threads."""
    return os.getpid()


def _listing() -> list[cl.Device]:
    devices: dict[tuple[object, ...], cl.Device] = {}
    with pocl.starting(), suppress(cl.Error):  # raised when there is no platform
        for platform in cl.get_platforms():  # one may be listed twice, or once for each card
            with suppress(cl.Error):
                for k, device in enumerate(platform.get_devices()):
                    key = platform.name, platform.version, k, _hardware(device)
                    devices.setdefault(key, device)
    return list(devices.values())


def describe(device: cl.Device, which: str) -> DeviceInfo:
    extensions = device.extensions.split()
    usable = device.available and device.compiler_available
    return DeviceInfo(
        backend="opencl",
        which=which,
        name=device.name.strip(),
        kind=_kind(device),
        capabilities=Capabilities(
            float64="cl_khr_fp64" in extensions,
            exact_float32=device.single_fp_config & _EXACT == _EXACT,
            atomics="cl_khr_int64_extended_atomics" in extensions,
            # Other runtimes may work on a copy of a host pointer's memory.
            host_memory=is_cpu(device) and device.platform.name == "Portable Computing Language",
            mapped_memory=has_fine_grained_svm(device),
        ),
        hardware=_hardware(device),
        priority=_SIMULATOR_PRIORITY if _is_simulator(device) else _PRIORITY[_kind(device)],
        problem="" if usable else "It is offline or has no compiler. Update its OpenCL driver.",
    )


def target_for(
    device: cl.Device, *, work_items: bool | None = None, lanes: int = 0, **threads: Any
) -> Target:
    """How to lower programs for a device, given the options of its spec."""
    if work_items is None:
        work_items = not (is_cpu(device) or lanes)
    if not work_items:
        if threads:
            raise InputError(f"The option `{min(threads)}` needs `work_items=true` on this device.")
        # Twice a register's doubles, which is its floats, hides the latency of dependent steps.
        usual = min(max(device.native_vector_width_float, 4), 16)
        return Target(lanes=lanes or usual, fixed_lanes=bool(lanes))
    if lanes:
        raise InputError("The options `lanes` and `work_items=true` exclude each other. Drop one.")
    if "registers" in threads and not is_nvidia(device):
        raise InputError("Only NVIDIA's OpenCL can cap registers. Drop the option `registers`.")
    most = min(device.max_work_group_size, device.max_work_item_sizes[0], 1024)
    if (group_size := threads.setdefault("group_size", min(Target.group_size, most))) > most:
        raise InputError(f"group_size is {group_size}, but this device takes at most {most}.")
    return Target(
        work_items=True,
        has_teams=not is_cpu(device),  # PoCL takes minutes over barriers in branches
        max_group_size=most,
        local_bytes=device.local_mem_size,
        native_math=C_MATH,
        **threads,
    )


def is_cpu(device: cl.Device) -> bool:
    return _kind(device) == "cpu" and not _is_simulator(device)


def is_nvidia(device: cl.Device) -> bool:
    return "cl_nv_compiler_options" in device.extensions.split()


def _is_simulator(device: cl.Device) -> bool:
    """Oclgrind, which claims every type."""
    return bool(device.type & cl.device_type.CPU and device.type & cl.device_type.GPU)


def _kind(device: cl.Device) -> Literal["cpu", "gpu", "accelerator"]:
    if device.type & cl.device_type.CPU:
        return "cpu"
    return "gpu" if device.type & cl.device_type.GPU else "accelerator"


def has_fine_grained_svm(device: cl.Device) -> bool:
    try:
        return bool(device.svm_capabilities & cl.device_svm_capabilities.FINE_GRAIN_BUFFER)
    except (cl.Error, AttributeError):  # before OpenCL 2.0
        return False


def _hardware(device: cl.Device) -> str:
    return "host" if _kind(device) == "cpu" else hardware_of(device)
