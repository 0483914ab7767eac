"""From source to a kernel, through the cache."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import pyopencl as cl

from hetero.backend import KernelError, Program, cached, render_c
from hetero_opencl.dialect import dialect_for


def takes_scalars_in_buffer(device: cl.Device, program: Program) -> bool:
    """Whether they exceed the room for parameters, of which only 1,024 bytes are promised."""
    pointer = device.address_bits // 8
    if pointer * (program.memories + 1) > device.max_parameter_size:
        raise KernelError(
            f"The kernel has {program.memories} arrays, more than the {device.max_parameter_size} "
            f"bytes of CL_DEVICE_MAX_PARAMETER_SIZE allow on {device.name}. Stack some into one."
        )
    return pointer * program.memories + max(program.layout.size, 8) > device.max_parameter_size


def source_of(device: cl.Device, program: Program, *, python_lines: bool = False) -> str:
    space = "__constant" if takes_scalars_in_buffer(device, program) else None
    dialect = replace(dialect_for(program), scalars_space=space)
    return render_c(program, dialect, python_lines=python_lines)


def compile_program(context: cl.Context, program: Program) -> cl.Kernel:
    (device,) = context.devices
    source = source_of(device, program)
    return compile_source(context, source, program.name, _flags(device, program))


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
