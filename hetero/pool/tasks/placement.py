"""Chooses the member that should finish a task first, by measured times and where the data lies."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hetero.compiler.identity.account import Guard
from hetero.compiler.premises import Premises
from hetero.pool.tasks.members import Member, Use
from hetero.pool.tasks.runners import Runner

_BRIEF_SECONDS = 100e-6
"""About what it costs to hand a task to another thread. A shorter one is not worth sharing."""
_UNSTEADY_SECONDS = 1e-3
"""The least that is reckoned for a task whose time depends on its data."""
_WARM_UP_SECONDS = 1.0
"""A first run is thrown away unless it takes longer: drivers and page faults inflate it."""
_BYTES_PER_SECOND = 8e9
_COPY_SECONDS = 30e-6
_LAST_RESORT_SECONDS = 10e-6
"""Until measured, the time of an index on a device that asks to be passed over."""


class Timings:
    """How long one kind of task takes on each member."""

    def __init__(self, indices: int) -> None:
        self.indices = indices
        self.seconds: dict[Member, float] = {}
        self.forgone: dict[Member, float] = {}
        """What a member would have saved lately, had the data been there."""
        self.brief_on: Member | None = None
        """A member that works in the host's memory, on which such a task is always brief."""
        self._warm: set[Member] = set()

    def observe(self, member: Member, seconds: float, steady: bool) -> None:
        """Noise only ever adds time, so the estimate falls at once and rises slowly."""
        if member in self.seconds:
            self.seconds[member] = min(seconds, 1.5 * self.seconds[member])
        elif member in self._warm or seconds > _WARM_UP_SECONDS:
            self.seconds[member] = seconds
        else:
            self._warm.add(member)
            return
        if steady and member.in_place and self.seconds[member] < _BRIEF_SECONDS:
            best = self.brief_on
            self.brief_on = best if best and self.seconds[best] < self.seconds[member] else member
        elif member is self.brief_on:
            self.brief_on = None


class Job(NamedTuple):
    """All of a task but its arguments' values."""

    name: str
    runners: Mapping[Member, Runner]
    modes: Sequence[int]
    """One for each buffer."""
    reads: Sequence[int]
    """The buffers whose old cells matter."""
    timings: Timings
    covered: tuple[int, ...] | None = None
    """If given, OUT holds only for a buffer of this shape, and others are INOUT."""
    guards: Sequence[Guard] = ()
    synchronous: bool = False
    """Whether it uses NumPy arrays, which nothing guards once `launch` has returned."""
    premises: Premises = ()


def expected_seconds(job: Job, member: Member) -> float:
    """What a task adds to a member's backlog. Brief ones add nothing, so they stay together."""
    seconds = job.timings.seconds.get(member)
    if seconds and job.runners[member].steady:
        return seconds if seconds > _BRIEF_SECONDS else 0.0
    return max(seconds or 0.0, _UNSTEADY_SECONDS)


def choose(job: Job, uses: Sequence[Use], awake: Member | None) -> Member:
    """`awake` is a member whose thread is about to look for work."""
    runners, timings = job.runners, job.timings
    if len(runners) == 1:
        return next(iter(runners))
    if awake and awake is timings.brief_on and awake in runners and not awake.backlog:
        for storage, _, _ in uses:
            if storage.copies:
                break
        else:
            return awake
    best, least = None, (math.inf, math.inf)
    delayed = []
    for member, runner in runners.items():
        seconds = timings.seconds.get(member)
        if seconds is None:
            seconds = _untried_seconds(member, timings)
        cost = seconds + member.backlog
        if not member.load and member is not awake:
            cost += _BRIEF_SECONDS
        if transfer := _transfer_seconds(uses, member, runner.on_host):
            cost += max(transfer - timings.forgone.get(member, 0.0), 0.0)
            delayed.append((member, seconds))
        if (cost, member.load) < least:
            best, least = member, (cost, member.load)
    assert best
    # Data moves once staying has cost as much as moving would, so a long chain finds its device.
    for member, seconds in delayed:
        saving = timings.seconds.get(best, 0.0) - seconds
        timings.forgone[member] = timings.forgone.get(member, 0.0) + max(saving, 0.0)
    timings.forgone.pop(best, None)
    return best


def _untried_seconds(member: Member, timings: Timings) -> float:
    """An idle member gets its chance, but no more work until it has been measured."""
    if member.load:
        return math.inf
    is_last_resort = member.device and member.device.info.priority < 0
    return timings.indices * _LAST_RESORT_SECONDS if is_last_resort else 0.0


def _transfer_seconds(uses: Sequence[Use], member: Member, on_host: bool) -> float:
    device = None if on_host or member.in_place else member.device
    seconds = 0.0
    for storage, section, mode in uses:
        if nbytes := storage.missing_bytes(section, mode, device):
            seconds += _COPY_SECONDS + nbytes / _BYTES_PER_SECOND
    return seconds
