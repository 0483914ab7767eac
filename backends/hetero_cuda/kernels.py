"""Machine code that is loaded on a card."""

import ctypes
import functools
import itertools
import struct
from typing import Any

from cuda.bindings import driver as cu

from hetero.backend import KernelError, Program
from hetero_cuda.driver import Context, check, release_with

_CONFIG = struct.Struct("7IPPI0P")
"""A `CUlaunchConfig`: the grid, the group, the shared bytes, the stream, and no attributes."""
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
    """A program's kernel, with room for the shape and the parameters that a launch copies."""

    def __init__(self, kernel: Kernel, program: Program, stream: int) -> None:
        memories, slots = program.memories, program.layout.size // 8
        self.kernel = kernel
        self.items = program.items
        self.short = _SHORT_THREADS // program.items if program.bounded else 0
        """So many groups end within microseconds."""
        self._cells = (ctypes.c_uint64 * (_CONFIG.size // 8 + memories + max(slots, 1)))()
        config = ctypes.addressof(self._cells)
        _CONFIG.pack_into(self._cells, 0, 1, 1, 1, self.items, 1, 1, 0, stream, 0, 0)
        first = config + _CONFIG.size
        self._pointers = (ctypes.c_void_p * (memories + 1))(
            *range(first, first + 8 * memories + 1, 8)
        )
        self.pointers = ctypes.addressof(self._pointers)
        self.grid = (ctypes.c_uint * 3).from_address(config)
        layout = struct.Struct(f"{memories}Q{8 * slots}s")
        self.fill_parameters = functools.partial(layout.pack_into, self._cells, _CONFIG.size)
        """Takes the memories, and then the scalars' bytes."""
        addresses = map(ctypes.c_void_p, (config, int(kernel.function), self.pointers, 0))
        self.launch = functools.partial(_launcher(), *addresses)
        """Returns the driver's status."""


@functools.cache
def _launcher() -> Any:
    """`cuLaunchKernelEx`. The bindings would convert a dozen arguments for every launch."""
    address, _ = check(cu.cuGetProcAddress(b"cuLaunchKernelEx", 12000, 0))
    return ctypes.CFUNCTYPE(ctypes.c_int)(int(address))
