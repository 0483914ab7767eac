"""From a program to a card's machine code. This needs neither a card nor a driver."""

from dataclasses import replace

from cuda.bindings import nvrtc

from hetero.backend import DeviceError, KernelError, Program, cached, render_c
from hetero_cuda.dialect import CUDA

_REGISTER_FILE = 65536


def architectures() -> list[int]:
    """The compute capabilities, such as 90, that the installed NVRTC compiles for."""
    _, supported = nvrtc.nvrtcGetSupportedArchs()
    return list(supported)


def version() -> tuple[int, int]:
    _, major, minor = nvrtc.nvrtcVersion()
    return major, minor


def source(program: Program, *, python_lines: bool = False) -> str:
    """CUDA C++. Registers are capped by asking that so many groups fit on a multiprocessor.

    Asking for one is no cap, but keeps the assembler from putting off loads to save registers.
    """
    registers = program.target.registers
    resident = _REGISTER_FILE // (program.items * registers) if registers else 1
    bounds = f"{program.items}, {min(max(resident, 1), 16)}"
    entry = f'extern "C" __global__ void __launch_bounds__({bounds})\n{{name}}({{parameters}})'
    return render_c(program, replace(CUDA, entry=entry), python_lines=python_lines)


def compile_cubin(program: Program, architecture: int) -> bytes:
    """Machine code, which unlike PTX also loads in a driver that is older than NVRTC."""
    text = source(program)
    exact = "false" if program.fast else "true"
    flags = [
        f"--gpu-architecture=sm_{architecture}",
        f"--fmad={'true' if program.fast else 'false'}",
        f"--prec-div={exact}",
        f"--prec-sqrt={exact}",
        "--disable-warnings",
    ]
    return _cached(program.name, text, flags, DeviceError)


def compile_native(text: str, name: str, architecture: int) -> bytes:
    """Machine code from a user's CUDA C++, with NVRTC's own defaults."""
    return _cached(name, text, [f"--gpu-architecture=sm_{architecture}"], KernelError)


def _cached(name: str, text: str, flags: list[str], failure: type[Exception]) -> bytes:
    key = "cuda", str(version()), *flags, text
    return cached(key, lambda: _build(name, text, flags, failure))


def _build(name: str, text: str, flags: list[str], failure: type[Exception]) -> bytes:
    _, unit = nvrtc.nvrtcCreateProgram(text.encode(), f"{name}.cu".encode(), 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(unit, len(flags), [flag.encode() for flag in flags])
        if status:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(unit)[1])
            nvrtc.nvrtcGetProgramLog(unit, log)
            raise failure(f"NVRTC could not compile {name}:\n{log[:-1].decode()}")
        cubin = bytearray(nvrtc.nvrtcGetCUBINSize(unit)[1])
        nvrtc.nvrtcGetCUBIN(unit, cubin)
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(unit)
