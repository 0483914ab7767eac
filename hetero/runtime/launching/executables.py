"""The kernels that one device has compiled, and what it refuses to."""

import inspect
import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from hetero.backend import DeviceInfo, Queue
from hetero.compiler.frontend import Call, Traced, trace
from hetero.compiler.identity.account import all_hold
from hetero.compiler.ir import F32
from hetero.compiler.program import Program
from hetero.compiler.signature import array_names
from hetero.compiler.target import Target
from hetero.errors import InputError, KernelError
from hetero.language.groups import axes
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching.arguments import MAX_SCALARS, too_many_scalars
from hetero.runtime.launching.pace import Pace
from hetero.runtime.measuring.profile import compiling

_REMEMBERED = 1024
_MAX_ITEM_BYTES = 1 << 20

_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")


def remember(table: dict[_K, _V], key: _K, value: _V) -> _V:
    """Add to a cache, which forgets all else when it is full."""
    if len(table) >= _REMEMBERED:
        table.clear()
    table[key] = value
    return value


@dataclass
class Executable:
    program: Program
    handle: Any
    """The backend's own object."""
    array_names: tuple[str, ...]
    """What the user's kernel calls each memory; the harness's own come first, with no name."""
    pace: Pace
    groups_per_second: float = 0.0
    """As last measured in a reduction."""

    @property
    def name(self) -> str:
        return self.program.call.kernel.__name__


class Executables:
    """Compiles each call once, and again when something that it read from outside has changed."""

    def __init__(self, stream: Stream, info: DeviceInfo, *, fast: bool) -> None:
        self._stream, self._info, self._fast = stream, info, fast
        self._queue: Queue = stream.queue
        self._lock = threading.Lock()
        self._compiled: dict[tuple[Call, Target | None], Executable] = {}
        self._sampled: dict[Call, Traced] = {}
        self.reductions: dict[Any, Any] = {}
        """What `PreparedReduction` need not work out twice."""
        self.seconds = 0.0

    def compiled(self, call: Call, target: Target | None = None) -> Executable:
        """The call, lowered for `target` or else for the device's own."""
        key = call, None if target == self._queue.target else target
        return self._get(self._compiled, key, lambda found: found.program, self._compile)

    def result_of(self, call: Call) -> Any:
        """The form of what a call returns."""
        return self._get(self._sampled, call, lambda found: found, self._sample).result

    def source(self, executable: Executable) -> str:
        with self._stream.lock:
            text = self._queue.source(executable.program)
        if text is None:
            raise InputError(f"{self._stream.spec} generates no code to show. Ask another device.")
        return text

    def _get(
        self,
        table: dict[_K, _V],
        key: _K,
        traced: Callable[[_V], Any],
        make: Callable[[_K], _V],
    ) -> _V:
        self._stream.require_own_process()
        with self._lock:
            found = table.get(key)
            if found is None or not all_hold(traced(found).account.guards):
                start = time.perf_counter()
                found = remember(table, key, make(key))
                self.seconds += time.perf_counter() - start
            return found

    def _compile(self, key: tuple[Call, Target | None]) -> Executable:
        call, target = key
        with compiling(self._stream.spec, call.kernel.__name__):
            return self._executable(Program(call, target or self._queue.target, fast=self._fast))

    def _executable(self, program: Program) -> Executable:
        call = program.call
        if len(program.facts.scalars) > MAX_SCALARS:
            raise too_many_scalars()
        if problem := self._problem(program):
            raise KernelError(
                f"The kernel `{call.kernel.__name__}` can't run on {self._info.spec}. {problem}"
            )
        names = _array_names(call)
        unnamed = ("",) * (program.facts.memories - len(names))
        return Executable(program, self._stream.compile(program), unnamed + names, Pace(program))

    def _problem(self, program: Program) -> str | None:
        target, items = self._queue.target, math.prod(axes(program.call.group_size))
        if items > target.max_group_size:
            return f"Its groups have at most {target.max_group_size} items. Make them smaller."
        if (needed := program.facts.bytes_in["local"]) > target.local_bytes:
            return (
                f"The group's arrays take {needed:,} bytes of local memory, and it has "
                f"{target.local_bytes:,}. Make them smaller, or reduce fewer fields at once."
            )
        if (
            program.facts.bytes_in["item"] * items + program.facts.bytes_in["private"] * 16
            > _MAX_ITEM_BYTES
        ):
            return (
                "Its private arrays are too large together. Make them smaller, or pass arrays in."
            )
        exact = self._info.capabilities.exact_float32 or self._fast
        if not exact and F32 in program.facts.types:
            return "Its float32 is not exact. Use float64, or `fast=True` to accept other bits."
        return None

    def _sample(self, call: Call) -> Traced:
        with compiling(self._stream.spec, call.kernel.__name__):
            return trace(call, checked=False)


def _array_names(call: Call) -> tuple[str, ...]:
    """Every harness takes the kernel's arguments last, as one tuple."""
    code, arguments = call.kernel.__code__, call.parameters[-1].fields
    names = list(code.co_varnames[1 : code.co_argcount])
    if code.co_flags & inspect.CO_VARARGS:
        rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
        names += [f"{rest}[{k}]" for k in range(len(arguments))]
    return tuple(x for pair in zip(arguments, names, strict=False) for x in array_names(*pair))
