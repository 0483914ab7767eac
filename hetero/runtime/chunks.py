"""Runs a reduction on one device, in chunks that are short enough for progress and Ctrl-C."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

from hetero.runtime.partial import Partial
from hetero.runtime.reduction import Chunk, PreparedReduction

Progress: TypeAlias = Callable[[int, int], object]
"""Called with the number of indices done, and the number in all."""

_CHUNK_SECONDS = 0.1
_FIRST_CHUNK_BLOCKS = 16
_IN_FLIGHT = 2


def run(job: PreparedReduction, progress: Progress | None) -> Partial:
    reduction, executable = job.reduction, job.executable
    total, left = job.nothing(), reduction.units
    running: deque[Chunk] = deque()
    since = time.perf_counter()
    while left or running:
        while left and len(running) < _IN_FLIGHT:
            blocks = executable.groups_per_second * _CHUNK_SECONDS or _FIRST_CHUNK_BLOCKS
            size = min(reduction.largest_chunk, max(1, int(blocks / reduction.blocks_per_unit)))
            running.append(job.submit(left[:size]))
            left = left[size:]
            if running[0].event.done():
                break
        chunk = running.popleft()
        total = total.merge(chunk.result())
        since, started = time.perf_counter(), since
        executable.groups_per_second = len(chunk.records) / (since - started)
        if progress:
            progress(total.count, reduction.count)
    job.finish()
    return total
