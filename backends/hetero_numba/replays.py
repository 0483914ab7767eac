"""Runs a list of launches again and again, with no Python between them."""

import ctypes
import math
import time
from collections import Counter
from collections.abc import Sequence
from ctypes import CFUNCTYPE, c_int64, c_void_p
from functools import cache
from typing import NamedTuple

from hetero_numba import machine
from hetero_numba.entries import JOB_WORDS, NEXT, entries, mode_text
from hetero_numba.layer import layer
from hetero_numba.sharing import ALONE_SECONDS, Code, Sharing, Timing, grain_for

_STOP = 8
"""A word of the job, which is set to end the replay."""
_TIMED_RUNS = 2

_TEXT = """\
; Runs steps `first` to `count` once, and then all of them for the rest of the `passes`. A step is a
; job's first four words, and the number of threads.
define void @repeat(ptr %steps, i64 %first, i64 %count, i64 %passes, ptr %job, ptr %drain,
                    ptr %parallel_for) nounwind {
start:
  %mode = call i64 @enter()
  %stop.at = getelementptr i64, ptr %job, i64 STOP
  %next.at = getelementptr i64, ptr %job, i64 NEXT
  br label %head
head:
  %k = phi i64 [%first, %start], [%following, %end], [0, %again]
  %left = phi i64 [%passes, %start], [%left, %end], [%fewer, %again]
  %stop = load atomic i64, ptr %stop.at monotonic, align 8
  %stopped = icmp ne i64 %stop, 0
  %none = icmp eq i64 %left, 0
  %over = or i1 %stopped, %none
  br i1 %over, label %done, label %pass
pass:
  %some = icmp slt i64 %k, %count
  br i1 %some, label %step, label %again
again:
  %fewer = sub i64 %left, 1
  br label %head
step:
  %at = getelementptr [5 x i64], ptr %steps, i64 %k
  %words = load [4 x i64], ptr %at
  %threads.at = getelementptr i64, ptr %at, i64 4
  %threads = load i64, ptr %threads.at
  %lone = icmp eq i64 %threads, 1
  br i1 %lone, label %alone, label %shared
alone:
  %entry.word = extractvalue [4 x i64] %words, 0
  %groups = extractvalue [4 x i64] %words, 1
  %arguments.word = extractvalue [4 x i64] %words, 2
  %entry = inttoptr i64 %entry.word to ptr
  %arguments = inttoptr i64 %arguments.word to ptr
  call void %entry(i64 0, i64 %groups, ptr %arguments)
  br label %end
shared:
  store [4 x i64] %words, ptr %job
  store i64 0, ptr %next.at
  %team = trunc i64 %threads to i32
  call void %parallel_for(ptr %drain, ptr null, ptr %threads.at, ptr null, ptr %job, i64 0, i64 0,
                          i32 %team)
  br label %end
end:
  %following = add i64 %k, 1
  br label %head
done:
  call void @leave(i64 %mode)
  ret void
}
"""


def text(triple: str) -> str:
    return _TEXT.replace("STOP", str(_STOP)).replace("NEXT", str(NEXT)) + mode_text(triple)


class _Native:
    def __init__(self) -> None:
        self._library = machine.load(
            text(machine.TRIPLE), machine.Processor("generic", "", 2), "repeat"
        )
        prototype = CFUNCTYPE(None, c_void_p, *[c_int64] * 3, *[c_void_p] * 3)
        self.repeat = prototype(self._library.address("repeat"))


_native = cache(_Native)


class Step(NamedTuple):
    code: Code
    groups: int
    arguments: bytes
    timing: Timing


class Replay:
    """One list of launches."""

    def __init__(self, steps: Sequence[Step], keep: object) -> None:
        """`keep` holds the memory that the arguments point to."""
        self._steps, self._keep, self._repeat = steps, keep, _native().repeat
        self._cells = [ctypes.create_string_buffer(step.arguments) for step in steps]
        self._untimed = Counter({(x.code, x.groups): _TIMED_RUNS for x in steps if x.groups > 1})
        self._tables: dict[int, ctypes.Array[c_int64]] = {}
        """By the number of threads."""
        self.is_steady = all(step.code.steady for step in steps)
        self.is_shared = bool(self._untimed)
        """Whether any step may take several threads."""
        self.seconds = math.inf
        """Of one pass, as last measured."""

    def run(self, passes: int, threads: int, sharing: Sharing, job: "Job") -> None:
        start, first, left, job.words[_STOP] = time.perf_counter(), 0, passes, 0
        while self._untimed and left and not job.words[_STOP]:
            code, groups, arguments, timing = self._steps[first]
            sharing.run(code, timing, groups, arguments, threads, None)
            self._untimed -= Counter([(code, groups)])
            first, left = (first + 1, left) if first + 1 < len(self._steps) else (0, left - 1)
        if left and not self._untimed:
            table = self._tables.get(threads) or self._tables.setdefault(
                threads, self._table(threads)
            )
            with layer().leading(threads if self.is_shared else 1) as parallel_for:
                drain = entries().drain_address
                self._repeat(table, first, len(self._steps), left, job.words, drain, parallel_for)
        self.seconds = (time.perf_counter() - start) / passes

    def _table(self, threads: int) -> "ctypes.Array[c_int64]":
        words: list[int] = []
        for (code, groups, _, timing), cells in zip(self._steps, self._cells, strict=True):
            is_small = code.steady and groups * timing.seconds_per_group < ALONE_SECONDS
            team = 1 if groups == 1 or is_small else threads
            grain = grain_for(timing, groups, team)
            words += code.address, groups, ctypes.addressof(cells), grain, team
        return (c_int64 * len(words))(*words)


class Job:
    """What one queue's replays share with the threads."""

    def __init__(self) -> None:
        self.words = (c_int64 * JOB_WORDS)()

    def stop(self) -> None:
        self.words[_STOP], self.words[NEXT] = 1, 2**62
