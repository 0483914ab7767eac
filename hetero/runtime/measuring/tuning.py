"""Finds, on request, the fastest values of the settings that can't change a result."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hetero.compiler.frontend import Call
from hetero.compiler.signature import Constant, Parameter, TupleType
from hetero.compiler.target import Target
from hetero.errors import DeviceError, DeviceMemoryError, KernelError, LaunchError
from hetero.host import cache
from hetero.runtime.launching import harness
from hetero.runtime.launching.executables import remember
from hetero.runtime.measuring.trials import Bench, Trial

if TYPE_CHECKING:
    from hetero.runtime.device import Device

__all__ = ["Trial", "Tuned", "Tuner", "requests", "tune"]

_FORMAT = "1"
_WORTHWHILE = 1.03
"""A smaller gain could be noise."""
_ONLY_FOR = {
    "group_size": (harness.line_in_turns, harness.tiles_at_once),
    "group_width": (harness.tiles_at_once,),
}


@dataclass(frozen=True)
class Tuned:
    """What measuring one kernel on one device found."""

    device: str
    kernel: str
    settings: Mapping[str, int]
    """Those that beat the defaults, named like the options of a spec."""
    speedup: float


@dataclass(eq=False)
class _Request:
    again: bool
    results: list[Tuned] = field(default_factory=list)
    tried: set[tuple[str, ...]] = field(default_factory=set)


requests: list[_Request] = []
"""The `tune` blocks that are open, in any thread."""


@contextmanager
def tune(*, again: bool = False) -> Iterator[list[Tuned]]:
    """Tune each kernel that runs inside the block, first and on copies of what it writes.

    The cache remembers the result, for later processes too. A kernel that it already knows is
    measured only with `again`. The list that this yields grows with each one that is.
    """
    request = _Request(again)
    requests.append(request)
    try:
        yield request.results
    finally:
        requests.remove(request)


class Tuner:
    """Knows the settings for each kernel on one device."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.default = device.stream.queue.target
        pinned = {option.partition("=")[0] for option in device.spec.split(":")}
        tunable = device.stream.queue.tunable
        self._choices = {name: tunable[name] for name in tunable if name not in pinned}
        self._targets: dict[Call, Target] = {}

    def target(self, call: Call, trial: Callable[[Target], Trial] | None = None) -> Target:
        """How to lower a call. If tuning is asked for, this first measures some `trial`s."""
        if not self._choices or (call.kernel.__module__ or "").startswith("hetero."):
            return self.default
        if requests and trial:
            self._tune(call, trial, requests[-1])
        if found := self._targets.get(call):
            return found
        return remember(self._targets, call, self._with(self._recall(call) or {}))

    def _tune(self, call: Call, trial: Callable[[Target], Trial], request: _Request) -> None:
        key = self._key(call)
        if key in request.tried or not (request.again or self._recall(call) is None):
            return
        first = trial(self.default)
        if not first[0].groups:
            return
        request.tried.add(key)
        self._device.wait()
        # The real launch will report a fault, and may well fit where its copies did not.
        with suppress(LaunchError, DeviceMemoryError):
            settings, speedup = self._search(call, trial, Bench(self._device, first))
            cache.store(key, json.dumps(settings).encode())
            remember(self._targets, call, self._with(settings))
            name = call.kernel.__name__
            request.results.append(Tuned(self._device.spec, name, settings, speedup))

    def _search(
        self, call: Call, trial: Callable[[Target], Trial], bench: Bench
    ) -> tuple[dict[str, int], float]:
        """Vary one setting at a time, keeping each gain."""
        best: dict[str, int] = {}
        least = baseline = bench.seconds(trial(self.default)[0])
        for name, values in self._applicable(call).items():
            for value in values:
                if value == getattr(self.default, name):
                    continue
                try:
                    plan = trial(self._with(best | {name: value}))[0]
                except (KernelError, DeviceError):
                    continue  # the device can't take that setting for this kernel
                if (seconds := bench.seconds(plan)) * _WORTHWHILE < least:
                    best[name], least = value, seconds
        return best, baseline / least

    def _applicable(self, call: Call) -> dict[str, Sequence[int]]:
        return {
            name: values
            for name, values in self._choices.items()
            if call.function in _ONLY_FOR.get(name, (call.function,))
        }

    def _with(self, settings: Mapping[str, Any]) -> Target:
        return replace(self.default, **settings)

    def _recall(self, call: Call) -> dict[str, int] | None:
        entry = cache.load(self._key(call))
        if entry is None:
            return None
        settings = json.loads(entry).items()
        return {name: value for name, value in settings if value in self._choices.get(name, ())}

    def _key(self, call: Call) -> tuple[str, ...]:
        """This need not notice every change: stale settings can only cost time."""
        device = self._device
        where = device.spec, device.name, str(device.fast)
        what = call.function.__name__, str(call.group_size), call.kernel.__code__.co_code.hex()
        return "tuning", _FORMAT, *where, *what, *map(_describe, call.parameters)


def _describe(parameter: Parameter) -> str:
    """A text that is the same in every process."""
    if isinstance(parameter, TupleType):
        return f"({', '.join(map(_describe, parameter.fields))})"
    if not isinstance(parameter, Constant):
        return repr(parameter)
    value = parameter.value
    return getattr(value, "__qualname__", type(value).__name__) if callable(value) else repr(value)
