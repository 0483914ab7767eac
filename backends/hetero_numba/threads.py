"""A pool of threads that share out a launch's groups.

The threads are Python's, but spend their working life in `pool.ll`, without the GIL. After a job
they spin for a moment, so that the next one reaches them in microseconds; then they sleep.
"""

import ctypes
import math
import os
import platform
import threading
import time
import weakref
from contextlib import suppress
from ctypes import CFUNCTYPE, c_char_p, c_int64, c_void_p
from functools import cache
from importlib.resources import files
from typing import Any

from hetero_numba import machine

_HELPERS, _NEXT = 1, 2
"""Words of a job."""
_SPINS = 4000
"""About 100 µs."""
_ALONE_SECONDS = 10e-6
"""A shorter launch is not worth sharing."""
_GRAIN_SECONDS = 30e-6
"""How much a thread takes at a time, so that all seldom touch the shared counter."""

_RELAX = {
    "x86_64": "call void @llvm.x86.sse2.pause()",
    "aarch64": "call void @llvm.aarch64.hint(i32 1)",
}

_current_core = getattr(ctypes.PyDLL(None), "sched_getcpu", None)


class Code:
    """A compiled kernel, and how long it last took."""

    def __init__(self, library: machine.Library, name: str, bounded: bool) -> None:
        self._library, self.address = library, library.address(name)
        self.call = CFUNCTYPE(None, c_int64, c_int64, c_char_p)(self.address)
        self.bounded = bounded
        """Whether its time is much the same whatever the data."""
        self.seconds_per_group = math.inf


@cache
def _native() -> tuple[Any, Any, machine.Library]:
    relax = _RELAX.get(platform.machine(), "fence seq_cst")
    text = files(__package__).joinpath("pool.ll").read_text(encoding="utf-8")
    text += f"define internal void @relax() nounwind {{\n  {relax}\n  ret void\n}}\n"
    library = machine.load(text, machine.processor("native"), "lead", "help")
    lead = CFUNCTYPE(c_int64, c_void_p, c_void_p, c_char_p, c_int64, c_int64, c_int64)
    assist = CFUNCTYPE(None, c_void_p, c_int64)
    return lead(library.address("lead")), assist(library.address("help")), library


class _Crew:
    """What the helpers share. It does not refer to the pool, so that the pool can be collected."""

    def __init__(self) -> None:
        self.job = (c_int64 * 8)()
        self.alarms: list[threading.Lock] = []
        self.dismissed = False
        self._thread_ids: list[int] = []
        self._shunned = -1

    def hire(self) -> None:
        self.alarms.append(alarm := threading.Lock())
        thread = threading.Thread(target=self.serve, args=[alarm], name="hetero", daemon=True)
        thread.start()
        assert thread.native_id
        self._thread_ids.append(thread.native_id)

    def leave_this_core(self) -> None:
        """Keep the helpers off the caller's core.

        Linux would often wake one there, while the thread that asked for the launch is still on
        another, and leave that other idle for milliseconds afterwards.
        """
        if _current_core and self._thread_ids and (core := _current_core()) != self._shunned:
            self._shunned, others = core, os.sched_getaffinity(0) - {core}
            with suppress(OSError):  # there may be no others
                for thread_id in self._thread_ids:
                    os.sched_setaffinity(thread_id, others)

    def serve(self, alarm: threading.Lock) -> None:
        _, assist, _ = _native()
        while alarm.acquire() and not self.dismissed:
            assist(self.job, _SPINS)

    def wake(self) -> None:
        for alarm in self.alarms:
            if alarm.locked():
                with suppress(RuntimeError):
                    alarm.release()

    def stop(self) -> None:
        self.job[_NEXT] = 2**62

    def dismiss(self) -> None:
        self.dismissed = True
        self.stop()
        self.wake()


class ThreadPool:
    def __init__(self, threads: int) -> None:
        self._threads, self._crew = threads, _Crew()
        self._job = ctypes.addressof(self._crew.job)
        self.stop = self._crew.stop
        """Makes the running job end after the groups that have begun."""
        weakref.finalize(self, self._crew.dismiss)

    def run(self, code: Code, groups: int, arguments: bytes, keep: object) -> None:
        """Run all the groups. `keep` holds the memory that `arguments` point to."""
        if groups == 1:
            code.call(0, 1, arguments)
            return
        start, threads = time.perf_counter(), 1
        if code.bounded and groups * code.seconds_per_group < _ALONE_SECONDS:
            code.call(0, groups, arguments)
        else:
            threads = min(self._threads, groups)
            self._share(code, groups, arguments)
        code.seconds_per_group = (time.perf_counter() - start) * threads / groups

    def _share(self, code: Code, groups: int, arguments: bytes) -> None:
        (lead, _, _), crew = _native(), self._crew
        while len(crew.alarms) < self._threads - 1:
            crew.hire()
        crew.leave_this_core()
        crew.wake()
        grain = min(int(_GRAIN_SECONDS / code.seconds_per_group), groups // (8 * self._threads))
        try:
            lead(self._job, code.address, arguments, groups, max(grain, 1), 4 * _SPINS)
        finally:
            while crew.job[_HELPERS]:
                time.sleep(50e-6)
