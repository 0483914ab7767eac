"""Machine code that is loaded on a card."""

import ctypes
import functools
import itertools
import struct

from cuda.bindings import driver as cu

from hetero.backend import KernelError, Program
from hetero_cuda.driver import Context, check, release_with

_SHORT_THREADS = 1 << 18
_TELLS_PARAMETERS = 12040


class Kernel:
    """A function, in a library that stays loaded while this object lives.

    Unlike one in a module, it is launched in its stream's context, which need not be current.
    """

    def __init__(self, context: Context, cubin: bytes, name: str) -> None:
        self.name, self._context = name, context
        with context:
            library = check(cu.cuLibraryLoadData(cubin, [], [], 0, [], [], 0))
            release_with(self, context, cu.cuLibraryUnload, library)
            missing, self._handle = cu.cuLibraryGetKernel(library, name.encode())
            if missing:
                raise KernelError(f'The source has no kernel `{name}`. Declare it `extern "C"`.')
            self.loaded = check(cu.cuKernelGetFunction(self._handle))
            """The function in this context. Without it, the first launch would have to load it."""
        self.function = cu.CUfunction(int(self._handle))

    @functools.cached_property
    def parameter_sizes(self) -> list[int]:
        if check(cu.cuDriverGetVersion()) < _TELLS_PARAMETERS:
            raise KernelError(
                "Native kernels need a driver for CUDA 12.4, which can check their arguments. "
                "Update it, or use a Python kernel."
            )
        with self._context:
            answers = (cu.cuKernelGetParamInfo(self._handle, k) for k in itertools.count())
            return [size for _, _, size in itertools.takewhile(lambda x: not x[0], answers)]


class Executable:
    """A program's kernel, with room for its parameters, which a launch copies."""

    def __init__(self, kernel: Kernel, program: Program) -> None:
        memories, slots = program.memories, program.layout.size // 8
        self.kernel = kernel
        self.items = program.items
        self.short = _SHORT_THREADS // program.items if program.bounded else 0
        """So many groups end within microseconds."""
        self.layout = struct.Struct(f"{memories}Q{8 * slots}s")
        self.parameters = (ctypes.c_uint64 * (memories + max(slots, 1)))()
        first = ctypes.addressof(self.parameters)
        self._pointers = (ctypes.c_void_p * (memories + 1))(
            *range(first, first + 8 * memories + 1, 8)
        )
        self.pointers = ctypes.addressof(self._pointers)
