"""Finds, on request, the fastest values of the settings that can't change a result."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from hetero.compiler.frontend import Call
from hetero.compiler.identity.texts import hashed
from hetero.compiler.program import Program
from hetero.compiler.target import Target
from hetero.errors import DeviceError, DeviceMemoryError, KernelError, LaunchError
from hetero.host import cache
from hetero.language.kernel import is_internal
from hetero.runtime.launching import harness
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.planner import Trial
from hetero.runtime.launching.variants import forget_plans
from hetero.runtime.measuring.trials import Bench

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


_requests: list[_Request] = []
"""The `tune` blocks that are open, in any thread."""


@contextmanager
def tune(*, again: bool = False) -> Iterator[list[Tuned]]:
    """Tune each kernel that runs inside the block, first and on copies of what it writes.

    The cache remembers the result, for later processes too. A kernel that it already knows is
    measured only with `again`. The list that this yields grows with each one that is.
    """
    request = _Request(again)
    _requests.append(request)
    forget_plans()
    try:
        yield request.results
    finally:
        _requests.remove(request)


class Tuner:
    """Knows the settings for each kernel on one device."""

    def __init__(self, device: Launcher) -> None:
        self._device, self.default = device, device.planner.target
        pinned = {option.partition("=")[0] for option in device.spec.split(":")}
        tunable = device.stream.queue.tunable
        self._choices = {name: tunable[name] for name in tunable if name not in pinned}
        self._found: dict[tuple[str, ...], dict[str, int]] = {}
        """By this process, whose cache may not be writable."""

    def target(self, program: Program, trial: Trial | None) -> Target:
        """How to lower a program. If tuning is asked for, this first measures some `trial`s."""
        if not self._choices or is_internal(program.call.kernel):
            return self.default
        key = self._key(program)
        if _requests and trial:
            self._tune(key, program.call, trial, _requests[-1])
        return self._with(self._recall(key) or {})

    def _tune(self, key: tuple[str, ...], call: Call, trial: Trial, request: _Request) -> None:
        if key in request.tried or not (request.again or self._recall(key) is None):
            return
        first = trial(self.default)
        if not first[0].groups:
            return
        request.tried.add(key)
        self._device.wait()
        # The real launch will report a fault, and may well fit where its copies did not.
        with suppress(LaunchError, DeviceMemoryError):
            settings, speedup = self._search(call, trial, Bench(self._device, *first))
            self._found[key] = settings
            cache.store(key, json.dumps(settings).encode())
            forget_plans()
            name = call.kernel.__name__
            request.results.append(Tuned(self._device.spec, name, settings, speedup))

    def _search(self, call: Call, trial: Trial, bench: Bench) -> tuple[dict[str, int], float]:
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
        fixed = self.default.fixed_lanes or "lanes" in settings
        return replace(self.default, fixed_lanes=fixed, **settings)

    def _recall(self, key: tuple[str, ...]) -> dict[str, int] | None:
        if key in self._found or (entry := cache.load(key)) is None:
            return self._found.get(key)
        settings = json.loads(entry).items()
        return {name: value for name, value in settings if value in self._choices.get(name, ())}

    def _key(self, program: Program) -> tuple[str, ...]:
        """Of what the kernel read, only code counts: stale settings can only cost time."""
        device, call = self._device, program.call
        code = hashed(b"".join(x.__code__.co_code for x in program.account.functions()))
        what = call.function.__name__, *call.context()[: len(call.parameters)], str(call.group_size)
        return "tuning", _FORMAT, device.spec, device.info.name, str(device.fast), code, *what
