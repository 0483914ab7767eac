"""Finding OpenCL devices, and what to make of each."""

import functools
import os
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
    pci_hardware,
)

_PRIORITY = {"gpu": 30, "accelerator": 15, "cpu": 10}
_SIMULATOR_PRIORITY = -1
_EXACT = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT | cl.device_fp_config.DENORM


def installed() -> list[cl.Device]:
    """The devices of every runtime, each once."""
    if _start() != os.getpid():
        raise DeviceUnavailableError(
            "OpenCL was in use before this process forked, and would hang here. "
            "Start processes with multiprocessing's 'spawn' method."
        )
    devices: dict[tuple[str, str], list[cl.Device]] = {}
    with suppress(cl.Error):  # raised when there is no platform
        for platform in cl.get_platforms():  # one may be listed twice
            with suppress(cl.Error):
                devices.setdefault((platform.name, platform.version), platform.get_devices())
    if not any(devices.values()):
        raise DeviceUnavailableError(
            "No OpenCL runtime has a device. Install your GPU's driver or, for the CPU, PoCL: "
            "`apt install pocl-opencl-icd`, or `conda install -c conda-forge pocl-cpu`."
        )
    return [device for listed in devices.values() for device in listed]


@functools.cache
def _start() -> int:
    """Set PoCL up, and return the id of the process that did, whose threads a fork won't have."""
    # Else it compiles each kernel again inside its first small launch, and its first large one.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    # Else it hides integer divisions by zero in the whole process. Our kernels make none.
    os.environ.setdefault("POCL_SIGFPE_HANDLER", "0")
    return os.getpid()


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
            mapped_memory=_has_fine_grained_svm(device),
        ),
        hardware=_hardware(device, which),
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
        return Target(lanes=lanes or min(max(device.native_vector_width_float, 4), 16))
    if lanes:
        raise InputError("The options `lanes` and `work_items=true` exclude each other. Drop one.")
    if "registers" in threads and not is_nvidia(device):
        raise InputError("Only NVIDIA's OpenCL can cap registers. Drop the option `registers`.")
    most = min(device.max_work_group_size, device.max_work_item_sizes[0], 1024)
    if (group_size := threads.setdefault("group_size", min(Target.group_size, most))) > most:
        raise InputError(f"group_size is {group_size}, but this device takes at most {most}.")
    return Target(
        work_items=True,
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


def _has_fine_grained_svm(device: cl.Device) -> bool:
    try:
        return bool(device.svm_capabilities & cl.device_svm_capabilities.FINE_GRAIN_BUFFER)
    except (cl.Error, AttributeError):  # before OpenCL 2.0
        return False


def _hardware(device: cl.Device, which: str) -> str:
    if _kind(device) == "cpu":
        return "host"
    if is_nvidia(device):
        with suppress(cl.Error):  # old drivers don't tell the domain
            return pci_hardware(
                device.pci_domain_id_nv, device.pci_bus_id_nv, device.pci_slot_id_nv
            )
    return f"opencl:{which}"
