"""The `@kernel` decorator, and the marks that hetero's own kernel code uses."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn, TypeVar, cast

from hetero.errors import InputError, KernelError
from hetero.language import from_numba

_F = TypeVar("_F", bound=Callable[..., Any])

_BUILT_IN, _PLAIN = "__built_in__", "__plain__"
STATIC: set[Callable[..., Any]] = set()


class Kernel:
    """A function that devices can run. Calling it runs the plain Python function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if isinstance(function, Kernel):
            function = function.function
        function = from_numba.plain(function)
        if not inspect.isfunction(function):
            raise KernelError(f"A kernel must be a plain Python function, not {function!r}.")
        self.function: Callable[..., Any] = function
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __getitem__(self, configuration: Any) -> NoReturn:
        raise InputError(
            "A kernel takes no `[…]`. Call `device.launch(kernel, space, *arguments)`."
        )

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name, as for a function. The name is the kernel's own if `@kernel` decorated it."""
        name = self.function.__qualname__
        home: Any = sys.modules.get(self.function.__module__)
        is_own = functools.reduce(lambda x, y: getattr(x, y, None), name.split("."), home) is self
        return name if is_own else (Kernel, (self.function,))

    def __repr__(self) -> str:
        return f"<kernel {self.function.__qualname__}>"


def kernel(function: Callable[..., Any]) -> Kernel:
    """Mark a function as a kernel. Its first parameter is the index, or the group."""
    return Kernel(function)


def static(function: _F) -> _F:
    """Have the compiler call a function instead of inlining it.

    It may look at types and rearrange tuples, but numbers are opaque to it. Its `TypeError` refuses
    the kernel.
    """
    STATIC.add(function)
    return function


def memoized(function: _F) -> _F:
    """A cache for functions of types. It is bounded, as a session may define classes for ever."""
    return cast(_F, functools.lru_cache(256)(function))


def built_in(scope: dict[str, Any], *, plain: bool = False) -> None:
    """Mark the functions of a module, given its `globals()`, as hetero's own kernel code.

    Errors point past them at the user's line, and what they read is taken never to change. `plain`
    says that they mean the same to CPython as in a kernel, so they need no rewriting.
    """
    scope[_BUILT_IN], scope[_PLAIN] = True, plain


def is_built_in(scope: dict[str, Any]) -> bool:
    """Whether these globals were marked by `built_in`."""
    return _BUILT_IN in scope


def is_internal(function: Callable[..., Any]) -> bool:
    """Whether a function is part of the language or the runtime, so not for users to read about."""
    return is_built_in(getattr(function, "__globals__", {}))


def is_plain(function: FunctionType) -> bool:
    """Whether a function's module was marked as `plain`."""
    return bool(function.__globals__.get(_PLAIN))
