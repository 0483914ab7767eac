"""From a program to a card's machine code. This needs neither a card nor a driver."""

from cuda.bindings import nvrtc

from hetero.backend import Program, cached, render_c
from hetero.errors import DeviceError
from hetero_cuda.dialect import CUDA


def architectures() -> list[int]:
    """The compute capabilities, such as 90, that the installed NVRTC compiles for."""
    _, supported = nvrtc.nvrtcGetSupportedArchs()
    return list(supported)


def compile_cubin(program: Program, architecture: int) -> bytes:
    """Machine code, which unlike PTX also loads in a driver that is older than NVRTC."""
    source = render_c(program, CUDA)
    exact = "false" if program.fast else "true"
    flags = [
        f"--gpu-architecture=sm_{architecture}",
        f"--fmad={'true' if program.fast else 'false'}",
        f"--prec-div={exact}",
        f"--prec-sqrt={exact}",
        "--disable-warnings",
    ]
    if program.target.registers:
        flags.append(f"--maxrregcount={program.target.registers}")
    version = str(nvrtc.nvrtcVersion()[1:])
    return cached(("cuda", version, *flags, source), lambda: _build(program.name, source, flags))


def _build(name: str, source: str, flags: list[str]) -> bytes:
    _, unit = nvrtc.nvrtcCreateProgram(source.encode(), f"{name}.cu".encode(), 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(unit, len(flags), [flag.encode() for flag in flags])
        if status:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(unit)[1])
            nvrtc.nvrtcGetProgramLog(unit, log)
            raise DeviceError(f"NVRTC could not compile {name}:\n{log[:-1].decode()}")
        cubin = bytearray(nvrtc.nvrtcGetCUBINSize(unit)[1])
        nvrtc.nvrtcGetCUBIN(unit, cubin)
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(unit)
