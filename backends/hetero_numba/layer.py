"""numba's threads, and what each of its three layers allows.

| layer | beside another parallel region | after `fork` |
|---|---|---|
| `tbb` | works | works |
| `omp` | works; each leading thread has a team | GNU's hangs, unless its team was dismissed |
| `workqueue` | aborts the process | works once it is restarted |
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

from hetero.backend import DeviceUnavailableError
from hetero_numba import internals

_SPINS = "4000"
"""About 100 µs. GNU's default lasts milliseconds, for which a busy machine's core is then lost."""
_FORKED_WITHOUT_EXEC = 0x40
"""Among the flags in Linux's /proc/self/stat."""
_OMP_PAUSE_SOFT = 1


@cache
def layer() -> "Layer":
    return Layer()


class Layer:
    def __init__(self) -> None:
        self._usable = not _may_have_lost_team()
        try:
            with _brief_spins():
                self._pool = pool = internals.Pool()
        except ValueError as error:
            raise DeviceUnavailableError(
                f"numba can't start its threads. Check NUMBA_THREADING_LAYER. {error}"
            ) from error
        self.exclusive = pool.name == "workqueue"
        """Whether a parallel region must have ended before the program can start another."""
        self._turn = threading.Lock()
        self._is_gnu = pool.name == "omp" and _has_gnu_openmp()
        self._usable |= not self._is_gnu
        self._openmp_limit = getattr(pool.library, "omp_get_max_threads", None)
        self._pause = getattr(pool.library, "omp_pause_resource_all", None)
        self._for_others = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        self._dismissed = self._forked = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._before_fork, after_in_child=self._after_fork)

    def allowed(self) -> int:
        """How many threads a launch from this thread may use now."""
        if self._forked:
            self._forked = False
            self._pool.restart()
        if not self._usable:
            return 1
        if self.exclusive:
            is_main = threading.current_thread() is threading.main_thread()
            if not is_main and internals.has_functions():
                return 1  # the main thread may be in one of them
        threads: int = self._pool.get_threads()
        # threadpoolctl sets OpenMP's limit. Like numba, take no notice of OMP_NUM_THREADS.
        limit = self._openmp_limit() if self._openmp_limit else threads
        return limit if limit < threads and str(limit) != self._for_others else threads

    def run(self, function: int, data: int, threads: int) -> None:
        if self.exclusive:
            with self._turn:
                self._pool.run(function, data, threads)
        else:
            self._pool.run(function, data, threads)

    @contextmanager
    def leading(self, threads: int) -> Iterator[int]:
        """Yield the address of `parallel_for`, for native code that calls it as `run` would."""
        with self._turn if self.exclusive and threads > 1 else nullcontext():
            mask = self._pool.get_threads()
            try:
                yield self._pool.parallel_for_address
            finally:
                self._pool.set_threads(mask)

    def _before_fork(self) -> None:
        pause = self._pause
        self._dismissed = not self._is_gnu or bool(
            self._usable and pause and pause(_OMP_PAUSE_SOFT) == 0
        )

    def _after_fork(self) -> None:
        self._turn, self._usable = threading.Lock(), self._usable and self._dismissed
        # Restarting OpenMP starts no thread, and lets the program's own parallel functions run.
        self._forked = self._usable and self.exclusive
        if self._usable and not self.exclusive:
            self._pool.restart()


@contextmanager
def _brief_spins() -> Iterator[None]:
    """GNU OpenMP reads its variables once, when it is loaded."""
    if {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
        yield
        return
    os.environ["GOMP_SPINCOUNT"] = _SPINS
    try:
        yield
    finally:
        del os.environ["GOMP_SPINCOUNT"]


def _has_gnu_openmp() -> bool:
    with suppress(OSError):
        return b"/libgomp" in Path("/proc/self/maps").read_bytes()
    return False


def _may_have_lost_team() -> bool:
    """Whether GNU OpenMP may have had threads in a parent that knew nothing of this module."""
    with suppress(OSError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _FORKED_WITHOUT_EXEC) and _has_gnu_openmp()
    return False
