"""Machine code that is loaded on a card."""

import ctypes
import functools
import itertools
import struct

from cuda.bindings import driver as cu

from hetero.backend import Program
from hetero.errors import KernelError
from hetero_cuda.driver import Context, check, release_with


class Kernel:
    """A function, in a module that stays loaded while this object lives."""

    def __init__(self, context: Context, cubin: bytes, name: str) -> None:
        self.name, self._context = name, context
        with context:
            module = check(cu.cuModuleLoadData(cubin))
            missing, self.function = cu.cuModuleGetFunction(module, name.encode())
        release_with(self, context, cu.cuModuleUnload, module)
        if missing:
            raise KernelError(f'The source has no kernel `{name}`. Declare it `extern "C"`.')

    @functools.cached_property
    def parameter_sizes(self) -> list[int]:
        with self._context:
            answers = (cu.cuFuncGetParamInfo(self.function, k) for k in itertools.count())
            return [size for _, _, size in itertools.takewhile(lambda x: not x[0], answers)]


class Executable:
    """A program's kernel, with room for its parameters, which a launch copies."""

    def __init__(self, kernel: Kernel, program: Program) -> None:
        memories, slots = len(program.function.memories), len(program.function.scalars)
        self.kernel = kernel
        self.items = program.items
        self.layout = struct.Struct(f"{memories}Q{8 * slots}s")
        self.parameters = (ctypes.c_uint64 * (memories + max(slots, 1)))()
        first = ctypes.addressof(self.parameters)
        self.pointers = (ctypes.c_void_p * (memories + 1))(
            *range(first, first + 8 * memories + 1, 8)
        )
