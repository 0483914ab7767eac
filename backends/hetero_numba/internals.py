"""All that this backend uses of numba's private parts. `tests/cpu` checks it."""

import ctypes
from contextlib import nullcontext
from ctypes import CFUNCTYPE, c_int, c_size_t, c_void_p
from importlib import import_module
from typing import Any

import numba
from numba.core import codegen
from numba.core.registry import cpu_target
from numba.np.ufunc import parallel

_MODULES = {"omp": "omppool", "tbb": "tbbpool", "workqueue": "workqueue"}
_config: Any = numba.config
_parallel: Any = parallel


def target() -> tuple[str | None, str]:
    """The processor that numba compiles for, if it is not the host's, and its features."""
    features = _config.CPU_FEATURES
    usual: Any = codegen.get_host_cpu_features
    return _config.CPU_NAME, usual() if features is None else features


def most_threads() -> int:
    return int(_parallel.NUM_THREADS)


def has_functions() -> bool:
    """Whether the program has given numba any function of its own."""
    return "_toplevel_target_context" in vars(cpu_target)


class Pool:
    """The threading layer that numba chooses, started, or a `ValueError` that says why not."""

    def __init__(self) -> None:
        # Making numba's own lock would fix multiprocessing's start method for the whole program.
        _parallel._backend_init_process_lock = _parallel._backend_init_process_lock or nullcontext()
        _parallel._launch_threads()
        self.name: str = _parallel.threading_layer()
        module = import_module(f"numba.np.ufunc.{_MODULES[self.name]}")
        self.library = ctypes.CDLL(module.__file__)
        """Through which the functions of OpenMP can be reached."""
        self.get_threads = CFUNCTYPE(c_int)(module.get_num_threads)
        self.set_threads = CFUNCTYPE(None, c_int)(module.set_num_threads)
        self._start = CFUNCTYPE(None, c_int)(module.launch_threads)
        prototype = CFUNCTYPE(None, *[c_void_p] * 5, c_size_t, c_size_t, c_int)
        self.parallel_for_address: int = module.parallel_for
        self._parallel_for = prototype(module.parallel_for)

    def run(self, function: int, data: int, threads: int) -> None:
        """Call `function(_, _, _, data)` on each of so many threads."""
        mask, count = self.get_threads(), c_size_t(threads)
        try:
            self._parallel_for(function, None, ctypes.byref(count), None, data, 0, 0, threads)
        finally:
            if threads != mask:
                self.set_threads(mask)  # a layer leaves `threads` there

    def restart(self) -> None:
        """In a forked child, make the layer this process's own."""
        self._start(most_threads())
