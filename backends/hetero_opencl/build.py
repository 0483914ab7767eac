"""From source to a kernel, through the cache."""

import warnings
from collections.abc import Sequence

import pyopencl as cl

from hetero.backend import Program, cached, render_c
from hetero_opencl.dialect import dialect_for


def source_of(program: Program, *, python_lines: bool = False) -> str:
    return render_c(program, dialect_for(program), python_lines=python_lines)


def compile_program(context: cl.Context, program: Program) -> cl.Kernel:
    flags = _flags(context.devices[0], program)
    return compile_source(context, source_of(program), program.name, flags)


def compile_source(
    context: cl.Context, source: str, name: str, flags: Sequence[str] = ()
) -> cl.Kernel:
    (device,) = context.devices

    def build(code: cl.Program) -> cl.Program:
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            code.build(flags)
        return code

    def binary() -> bytes:
        return bytes(build(cl.Program(context, source)).binaries[0])

    versions = device.platform.version, device.name, device.version, device.driver_version
    code = cached(("opencl", *versions, *flags, source), binary)
    return cl.Kernel(build(cl.Program(context, [device], [code])), name)


def _flags(device: cl.Device, program: Program) -> list[str]:
    flags = ["-w", "-cl-std=CL1.2"]
    if program.fast:
        flags.append("-cl-mad-enable")
    elif device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
        flags.append("-cl-fp32-correctly-rounded-divide-sqrt")
    if program.target.registers:
        registers = min(program.target.registers, device.registers_per_block_nv // program.items)
        flags.append(f"-cl-nv-maxrregcount={registers}")
    return flags
