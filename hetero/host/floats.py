"""The calling thread's floating-point mode, which any library may have changed."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENVIRONMENT_BYTES = 512
"""More than any system's `fenv_t`."""


@contextmanager
def standard_floats() -> Iterator[None]:
    """Keep denormals and round to nearest. Loading code built with `-Ofast` ends the former."""
    if _is_standard(sys.float_info.min, sys.float_info.epsilon):
        yield
        return
    restore = _reset_on_windows() if sys.platform == "win32" else _reset()
    try:
        yield
    finally:
        restore()


def _reset() -> Callable[[], object]:
    library, saved = ctypes.CDLL(None), ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
    library.fegetenv(saved)
    # C's FE_DFL_ENV is a macro: the address of a symbol on macOS, and −1 on Linux.
    library.fesetenv(getattr(library, "_FE_DFL_ENV", ctypes.c_void_p(-1)))
    return lambda: library.fesetenv(saved)


def _reset_on_windows() -> Callable[[], object]:
    control, denormals_and_rounding = ctypes.CDLL("ucrtbase")._controlfp, 0x03000300
    saved = control(0, 0)
    control(0, denormals_and_rounding)
    return lambda: control(saved, denormals_and_rounding)


def _is_standard(least_normal: float, epsilon: float) -> bool:
    keeps_denormals = least_normal / 4 * 4 == least_normal
    return keeps_denormals and (1 + epsilon / 4, 1 + 0.75 * epsilon) == (1, 1 + epsilon)
