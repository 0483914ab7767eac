"""The open CPU."""

import ctypes
import os
import struct
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hetero.backend import FINISHED, Bytes, Launch, Marker, Program, Queue, Target, core_count
from hetero_numba import internals, machine
from hetero_numba.background import Background
from hetero_numba.emit import CACHE_LINE, emit_llvm
from hetero_numba.entries import entries
from hetero_numba.layer import layer
from hetero_numba.replays import Job, Replay, Step
from hetero_numba.sharing import ALONE_SECONDS, Code, Sharing, header

_BEYOND_CACHES = 64 << 20
_MANY_GROUPS = 512
"""So many groups, writing to an array of so many bytes, would leave little of it in a cache."""
_INLINE_SECONDS = 10e-3
"""A shorter launch is led by the caller, so on the threads that the caller's numba code uses."""
_UNTRIED_SECONDS = 500e-6
"""The same for a launch of another size than the last, whose groups may be longer."""

_words = struct.Struct("Pq").pack
_DATA = object.__basicsize__
"""Where NumPy's C interface has an array's address. `array.ctypes.data` takes a microsecond."""
_pointer_at = ctypes.c_size_t.from_address


class HostMemory:
    __slots__ = ("cached", "cells", "streamed")

    def __init__(self, cells: Bytes) -> None:
        """`cached` and `streamed` are its words in the arguments of a short and a long launch."""
        self.cells, address = cells, _pointer_at(id(cells) + _DATA).value
        self.cached = self.streamed = _words(address, -1)
        if cells.size >= _BEYOND_CACHES:
            self.streamed = _words(address, CACHE_LINE - 1)


class NumbaQueue(Queue):
    def __init__(
        self, cpu: machine.Processor | None = None, lanes: int = 0, threads: int = 0
    ) -> None:
        self._cpu = cpu or machine.described(*internals.target())
        # Two registers' worth of doubles at a time hides the latency of long chains of arithmetic.
        self.target = Target(lanes=lanes or 2 * self._cpu.doubles, fixed_lanes=bool(lanes))
        self.tunable = {"lanes": (1, 4, 8, 16, 32)}
        most = internals.most_threads()
        usual = most if "NUMBA_NUM_THREADS" in os.environ else core_count()
        self.width = min(threads or usual, most)
        self._layer, self._alone = layer(), entries().alone
        self._sharing, self._background = Sharing(), Background()
        self._busy, self._job = self._background.busy, Job()

    def wrap(self, host: Bytes) -> HostMemory:
        return HostMemory(host)

    def copy_in(self, memory: HostMemory, offset: int, host: Bytes) -> Marker:
        return self._copy(memory.cells[offset:][: len(host)], host.copy() if self._busy else host)

    def copy_out(self, memory: HostMemory, offset: int, host: Bytes) -> Marker:
        return self._copy(host, memory.cells[offset:][: len(host)])

    def _copy(self, target: Bytes, source: Bytes) -> Marker:
        if self._busy:
            return self._background.submit(partial(np.copyto, target, source))
        np.copyto(target, source)
        return FINISHED

    def source(self, program: Program) -> str:
        return emit_llvm(program)

    def compile(self, program: Program) -> Code:
        library = machine.load(program.generated(emit_llvm), self._cpu, program.name)
        return Code(library, program)

    def launch(
        self, executable: Code, groups: int, memories: Sequence[HostMemory], scalars: bytes
    ) -> Marker:
        if groups == 1 and executable.bounded and not self._busy:
            call = executable.one_group
            for memory in memories:
                call += memory.cached
            self._alone(call + scalars)
            return FINISHED
        arguments = b"".join([x.streamed if groups >= _MANY_GROUPS else x.cached for x in memories])
        arguments += scalars
        timing = executable.timing(scalars)
        work, can_block = groups * timing.seconds_per_group, executable.steady and not self._busy
        if can_block and work < ALONE_SECONDS:
            start = time.perf_counter()
            self._alone(header(executable.address, groups) + arguments)
            timing.seconds_per_group = (time.perf_counter() - start + 1e-9) / groups
            return FINISHED
        threads = min(self.width, self._layer.allowed()) if self.width > 1 and groups > 1 else 1
        limit = _INLINE_SECONDS if groups == timing.groups else _UNTRIED_SECONDS
        if can_block and work < limit * threads:
            self._sharing.run(executable, timing, groups, arguments, threads, memories)
            return FINISHED
        run = partial(self._sharing.run, executable, timing, groups, arguments, threads, memories)
        return self._in_background(run, threads)

    def record(self, launches: Sequence[Launch]) -> Replay:
        steps = []
        for code, groups, memories, scalars in launches:
            words = [x.streamed if groups >= _MANY_GROUPS else x.cached for x in memories]
            steps.append(Step(code, groups, b"".join([*words, scalars]), code.timing(scalars)))
        return Replay(steps, launches)

    def replay(self, recorded: Replay, times: int) -> Marker:
        threads = min(self.width, self._layer.allowed()) if recorded.is_shared else 1
        run = partial(recorded.run, times, threads, self._sharing, self._job)
        if recorded.is_steady and times * recorded.seconds < _UNTRIED_SECONDS and not self._busy:
            run()
            return FINISHED
        return self._in_background(run, threads)

    def _in_background(self, run: Callable[[], None], threads: int) -> Marker:
        command = self._background.submit(run)
        if threads > 1 and self._layer.exclusive:
            try:
                command.wait()
            except KeyboardInterrupt:
                self.interrupt()
                if internals.has_functions():  # to call one now would abort the process
                    command.wait()
                raise
        return command

    def interrupt(self) -> None:
        self._background.cancel(self._stop)

    def _stop(self) -> None:
        self._job.stop()
        self._sharing.stop()
