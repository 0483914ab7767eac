"""Finding NVIDIA's cards, and saying why there are none."""

from typing import Any

from cuda.bindings import driver as cu

from hetero.backend import (
    C_MATH,
    Capabilities,
    DeviceInfo,
    DeviceUnavailableError,
    InputError,
    Target,
    pci_hardware,
    uuid_hardware,
)
from hetero_cuda.driver import architecture, attribute, check, explain
from hetero_cuda.nvrtc import architectures, version
from hetero_cuda.presence import GET_PACKAGES

_GET_DRIVER = "Install NVIDIA's driver, release 525 or later; `nvidia-smi` then lists the card."
_CUDA_12 = 12000
_MAX_GROUP_SIZE = 1024
_STATIC_SHARED_BYTES = 48 << 10


def installed() -> list[DeviceInfo]:
    try:
        (status,) = cu.cuInit(0)
    except (RuntimeError, OSError) as error:
        raise DeviceUnavailableError(f"There is no CUDA driver. {_GET_DRIVER}") from error
    if status == cu.CUresult.CUDA_ERROR_NOT_INITIALIZED:
        raise DeviceUnavailableError(
            "CUDA was in use before this process forked, and can't be used here. "
            "Start processes with multiprocessing's 'spawn' method."
        )
    if status:
        raise DeviceUnavailableError(
            f"The CUDA driver can't start: {explain(status)}. Check that `nvidia-smi` lists a card "
            "and that CUDA_VISIBLE_DEVICES does not hide it."
        )
    if (driver := check(cu.cuDriverGetVersion())) < _CUDA_12:
        raise DeviceUnavailableError(
            f"The driver is older than CUDA 12. {_GET_DRIVER} Or use the device `opencl:gpu`."
        )
    return [_describe(ordinal, driver // 1000) for ordinal in range(check(cu.cuDeviceGetCount()))]


def target_for(**options: Any) -> Target:
    """How to lower programs for a card, given the options of its spec."""
    if (group_size := options.get("group_size", 0)) > _MAX_GROUP_SIZE:
        raise InputError(f"group_size is {group_size}, but CUDA takes at most {_MAX_GROUP_SIZE}.")
    return Target(
        work_items=True,
        sub_group=32,
        max_group_size=_MAX_GROUP_SIZE,
        local_bytes=_STATIC_SHARED_BYTES,
        native_math=C_MATH,
        **options,
    )


def _describe(ordinal: int, driver: int) -> DeviceInfo:
    address = [attribute(ordinal, f"PCI_{part}_ID") for part in ("DOMAIN", "BUS", "DEVICE")]
    name = check(cu.cuDeviceGetName(256, ordinal)).partition(b"\0")[0].decode()
    return DeviceInfo(
        backend="cuda",
        which=str(ordinal),
        name=name,
        kind="gpu",
        capabilities=Capabilities(
            float64=True,
            exact_float32=True,
            atomics=True,
            mapped_memory=bool(attribute(ordinal, "CAN_MAP_HOST_MEMORY")),
        ),
        hardware=_part(ordinal) if "MIG" in name.split() else pci_hardware(*address),
        priority=40,
        problem=_problem(architecture(ordinal), driver),
    )


def _part(ordinal: int) -> str:
    """The parts of a card share its address. Under CUDA 12's plain name, they share its UUID."""
    get_uuid = getattr(cu, "cuDeviceGetUuid_v2", cu.cuDeviceGetUuid)
    return uuid_hardware(bytes(check(get_uuid(ordinal)).bytes))


def _problem(wanted: int, driver: int) -> str:
    """`driver` is the newest major version of CUDA that the driver runs."""
    try:
        known, compiler = architectures(), version()[0]
    except (RuntimeError, OSError):
        return f"NVRTC, the compiler, is missing. {GET_PACKAGES}"
    use_12 = 'In a clone of hetero, run `pip install ".[cuda12]"`'
    if compiler > driver:
        return f"The driver is for CUDA {driver}, and NVRTC for CUDA {compiler}. {use_12}."
    if wanted in known:
        return ""
    remedy = "Upgrade NVRTC's package"
    if wanted < min(known):
        remedy = use_12 if compiler > 12 else "Use `opencl:gpu`"
    return f"The installed NVRTC can't compile for compute capability {wanted / 10}. {remedy}."
