"""Every error that hetero raises."""

import difflib
from collections.abc import Iterable


class HeteroError(Exception):
    """The base of all of hetero's errors. The command line exits with status 1."""


class InputError(HeteroError, ValueError):
    """An argument, option or file is wrong; the command line exits with status 2."""


class DeviceUnavailableError(InputError):
    """A device that was asked for is missing or can't compile."""


class DeviceError(HeteroError, RuntimeError):
    """A device failed while it worked."""


class DeviceMemoryError(DeviceError, MemoryError):
    """A device has no room for an allocation. It stays usable."""


class KernelError(HeteroError):
    """A kernel was refused: it is outside the language, or the device can't keep its meaning."""


class UnsuitedError(KernelError):
    """A device lacks what a kernel needs. A pool gives the work to its other devices."""


class KernelShapeError(KernelError, ValueError):
    """A kernel was refused for what NumPy would raise too, such as shapes that don't broadcast."""


class LaunchError(HeteroError):
    """One index of a launch went wrong. It would do so on any device."""


class OutOfRangeError(LaunchError, IndexError):
    """A kernel's subscript was outside its array or tuple."""


class KernelAssertionError(LaunchError, AssertionError):
    """An `assert` in a kernel failed."""


class KernelOverflowError(LaunchError, OverflowError):
    """A number did not fit its type in a kernel."""


class KernelConversionError(KernelOverflowError, ValueError):
    """A float that became an integer in a kernel was NaN, or outside that integer's range."""


class KernelZeroDivisionError(LaunchError, ZeroDivisionError):
    """A Python int was divided by 0 in a kernel, with `//` or `%`."""


class RaceError(LaunchError):
    """Two indices, groups or items used one cell so that the result would depend on their order."""


class KernelValueError(LaunchError, ValueError):
    """An operation on arrays in a kernel met what NumPy raises a `ValueError` for."""


class TaskError(LaunchError):
    """A host task raised an exception, which is this one's cause."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The sentence that ends a message about an unknown name: the nearest match, or all choices."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
