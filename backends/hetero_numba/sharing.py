"""Runs a launch's groups: in the thread at hand, or shared among numba's."""

import ctypes
import math
import struct
import time

from hetero.backend import Program
from hetero_numba import machine
from hetero_numba.entries import ARGUMENTS, ENTRY, GRAIN, GROUPS, JOB_WORDS, NEXT, entries
from hetero_numba.layer import layer

ALONE_SECONDS = 10e-6
"""A shorter launch is not worth sharing."""
_SHORT_SECONDS = 2e-3
"""A longer one always is, even if the threads must be woken."""
_GRAIN_SECONDS = 30e-6
"""How much a thread takes at a time, so that all seldom touch the shared counter."""
_MOST_TIMINGS = 256
_MOST_CREDIT = 5e-3
_HICCUP_SECONDS = 2e-3
"""While there is more credit, no one launch loses more: even a quiet machine stalls at times."""
_RETRY_SHARE = 1 / 32
"""While sharing loses time, the part of the time that goes into trying it again."""

header = struct.Struct("Pq").pack
"""What precedes the arguments in a call of `Entries.alone`."""


class Timing:
    """How long some like launches took."""

    __slots__ = ("groups", "launches", "seconds_per_group")

    def __init__(self) -> None:
        self.seconds_per_group = math.inf
        """On one thread."""
        self.groups = self.launches = 0
        """The size of the last one, and how many there have been."""


class Code:
    """A compiled kernel, and how long it took."""

    def __init__(self, library: machine.Library, program: Program) -> None:
        self._library, self.address = library, library.address(program.name)
        self.one_group = header(self.address, 1)
        self.bounded, self.steady = program.bounded, program.steady
        self.latest = Timing()
        self._integer_bits = program.integer_bits
        self._timings: dict[int, Timing] = {}

    def timing(self, scalars: bytes) -> Timing:
        """That of the launches from which one with these scalars can be foreseen, if any can."""
        if self.bounded or not self.steady:
            return self.latest
        integers = int.from_bytes(scalars, "little") & self._integer_bits
        if (found := self._timings.get(integers)) is None:
            if len(self._timings) == _MOST_TIMINGS:
                self._timings.clear()
            found = self._timings[integers] = Timing()
        return found


def grain_for(timing: Timing, groups: int, threads: int) -> int:
    return min(int(_GRAIN_SECONDS / timing.seconds_per_group), groups // (8 * threads)) or 1


class Sharing:
    """One queue's use of the threads.

    A parallel region lasts until each thread has had a core, which after a pause or on a busy
    machine takes longer than a short launch. So this keeps an account of the time that sharing has
    saved, and while that is negative, short launches run alone.
    """

    def __init__(self) -> None:
        self._layer, self._entries = layer(), entries()
        self._job = (ctypes.c_int64 * JOB_WORDS)()
        self._address = ctypes.addressof(self._job)
        self._saved = 0.0

    def stop(self) -> None:
        """Make the running launch end after the groups that have begun."""
        self._job[NEXT] = 2**62

    def run(
        self, code: Code, timing: Timing, groups: int, arguments: bytes, threads: int, keep: object
    ) -> None:
        """Run all the groups. `keep` holds the memory that `arguments` point to."""
        work = groups * timing.seconds_per_group
        timing.launches += 1
        is_short = code.steady and work < _SHORT_SECONDS and threads > 1
        # Ever more seldom, a short launch runs alone to show what sharing is to be compared with.
        is_trial = timing.launches.bit_count() == 1
        if groups == 1 or (is_short and (self._saved < 0 or is_trial)):
            threads = 1
        job, cells = self._job, ctypes.create_string_buffer(arguments)
        job[ENTRY], job[GROUPS], job[ARGUMENTS] = code.address, groups, ctypes.addressof(cells)
        job[GRAIN], job[NEXT] = grain_for(code.latest, groups, threads), 0

        start = time.perf_counter()
        if threads == 1:
            self._entries.drain(None, None, None, self._address)
        else:
            # Even for fewer groups: OpenMP would end the threads that it can spare.
            self._layer.run(self._entries.drain_address, self._address, threads)
        seconds = time.perf_counter() - start + 1e-9

        at_most = seconds * min(threads, groups) / groups
        if is_short:
            gain = work - seconds if threads > 1 else seconds * _RETRY_SHARE
            if self._saved > _HICCUP_SECONDS:
                gain = max(gain, -_HICCUP_SECONDS)
            self._saved = min(self._saved + gain, _MOST_CREDIT)
        if is_short and threads > 1 and groups == timing.groups:
            at_most = min(
                at_most, 1.01 * timing.seconds_per_group
            )  # waiting is no part of the work
        timing.seconds_per_group, timing.groups, code.latest = at_most, groups, timing
