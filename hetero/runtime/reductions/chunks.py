"""Runs a reduction on one device, in chunks that are short enough for progress and Ctrl-C."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from hetero.errors import HeteroError, InputError
from hetero.runtime.launching.executables import Executable
from hetero.runtime.reductions.checkpoint import Where, keeping
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Chunk, PreparedReduction
from hetero.runtime.reductions.shares import Share

Progress: TypeAlias = Callable[[int, int], object]
"""Called with the number of indices done, and the number in all."""

CHUNK_SECONDS = 0.1
IN_FLIGHT = 2
"""The next chunk is queued while one runs, so that the device never waits for the host."""
_MEMORY_SECONDS = 0.01
"""What an earlier rate weighs against a new timing. Very short timings are mostly noise."""


def run(job: PreparedReduction, progress: Progress | None, checkpoint: Where = None) -> Partial:
    """The whole reduction, on the caller's thread."""
    if checkpoint is None and progress is None and is_one_chunk(job):
        started = _clock(job)
        partial, share = _awaited(job.submit(job.reduction.units), started)
        total = replace(partial, shares=(share,))
    else:
        total = _in_chunks(job, progress, checkpoint)
    job.finish()
    return total


def _in_chunks(job: PreparedReduction, progress: Progress | None, checkpoint: Where) -> Partial:
    if checkpoint is not None:
        require_repeatable(job)
    ledger = Ledger(job.reduction.units, job.nothing())
    running: deque[Chunk] = deque()
    with keeping(checkpoint, job.reduction, ledger, fast=job.device.fast) as save_if_due:
        left, since = cut(job, ledger.missing()), _clock(job)
        try:
            while True:
                is_due = len(running) == IN_FLIGHT or (running and running[0].event.done())
                if not is_due and (units := next(left, None)):
                    running.append(job.submit(units))
                    continue
                if not running:
                    return ledger.total()
                partial, share = _awaited(chunk := running.popleft(), since)
                since += share.seconds
                ledger.enter(chunk.units, partial, share)
                save_if_due()
                if progress:
                    progress(ledger.count, job.reduction.count)
        except Exception:
            for chunk in running:  # or its fault would be raised at some later wait
                with suppress(HeteroError):
                    chunk.event.wait()
            raise


def _clock(job: PreparedReduction) -> float:
    """It stands still while the device compiles, as it may for a chunk's last steps."""
    return time.perf_counter() - job.device.compile_seconds


def _awaited(chunk: Chunk, since: float) -> tuple[Partial, Share]:
    job, partial = chunk.source, chunk.result()
    seconds = max(0.0, _clock(job) - since)
    measure(job.executable, chunk.blocks, seconds)
    return partial, Share(0, 0, job.device.spec, partial.count, seconds)


def is_one_chunk(job: PreparedReduction) -> bool:
    return 0 < len(job.reduction.units) <= _chunk_size(job)


def least_rate(job: PreparedReduction) -> float:
    """The units per second that make the whole job about one chunk."""
    units = len(job.reduction.units)
    return units / CHUNK_SECONDS if units > grain(job) else 0.0


def _chunk_size(job: PreparedReduction) -> int:
    return min(sized(rate(job), CHUNK_SECONDS, grain(job)), job.reduction.largest_chunk)


def cut(job: PreparedReduction, ranges: Iterable[range]) -> Iterator[range]:
    """Chunks of the ranges, each sized by the device's rate at the time that it is asked for."""
    for left in ranges:
        while left:
            size = _chunk_size(job)
            yield left[:size]
            left = left[size:]


def sized(rate: float, seconds: float, grain: int) -> int:
    """How many units take about so long, in whole grains."""
    return max(1, int(rate * seconds / grain)) * grain


def grain(job: PreparedReduction) -> int:
    """How many units it takes to fill the device."""
    return -(-job.device.stream.queue.width // max(1, job.reduction.blocks_per_unit))


def rate(job: PreparedReduction) -> float:
    """The device's units per second, or 0 if it has never run this kernel."""
    return job.executable.groups_per_second / max(1, job.reduction.blocks_per_unit)


def measure(executable: Executable, blocks: int, seconds: float) -> None:
    """Let `rate` know what so many blocks took."""
    executable.groups_per_second = updated(executable.groups_per_second, blocks, seconds)


def updated(rate: float, amount: int, seconds: float) -> float:
    """A rate, after one more timing."""
    memory = _MEMORY_SECONDS if rate else 1e-6
    return (rate * memory + amount) / (memory + seconds)


def require_repeatable(job: PreparedReduction) -> None:
    """Refuse a kernel that would do harm if a chunk ran twice, or elsewhere."""
    if job.written:
        raise InputError(
            f"The kernel `{job.reduction.function.__name__}` writes to an array, but a chunk may "
            "run twice on a pool, on a cluster or with a checkpoint. Use histograms or records, "
            "or one device without a checkpoint."
        )
