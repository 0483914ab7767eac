"""Runs a reduction on one device, in chunks that are short enough for progress and Ctrl-C."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeAlias

from hetero.errors import HeteroError, InputError
from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.reductions.axes.lines import AxisReduction
from hetero.runtime.reductions.axes.running import RunningAxes
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.jobs import Job
from hetero.runtime.reductions.keeping import keeping
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.on_device import RunningReduction
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.running import Pending, Running, note_time
from hetero.runtime.reductions.shares import Share

Progress: TypeAlias = Callable[[int, int], object]
"""Called with the number of indices done, and the number in all."""

IN_FLIGHT = 2
"""The next chunk is queued while one runs, so that the device never waits for the host."""


def start_on(reduction: Reduction, device: Launcher) -> Running:
    if isinstance(reduction, AxisReduction):
        return RunningAxes(reduction, device)
    return RunningReduction(reduction, device)


def run(job: Running, progress: Progress | None, checkpoint: Where = None) -> Partial:
    """The whole reduction, on the caller's thread."""
    units, spec = job.reduction.units, job.device.spec
    start = nothing(job, is_compared=checkpoint is not None)
    if checkpoint is None and progress is None and 0 < len(units) <= job.chunk_size:
        ((_, partial, seconds),) = results(job, [units])
        job.finish()
        share = Share(0, 0, spec, partial.count, seconds)
        return replace(partial, shares=(share,), job=start.job)
    if checkpoint is not None:
        require_repeatable(job)
    ledger = Ledger(units, start)
    with (
        keeping(checkpoint, job, ledger) as save_if_due,
        closing(results(job, ledger.missing())) as finished,
    ):
        for units, partial, seconds in finished:
            ledger.enter(units, partial, Share(0, 0, spec, partial.count, seconds))
            save_if_due()
            if progress:
                progress(ledger.count, job.reduction.count)
    job.finish()
    return ledger.total()


def nothing(job: Running, *, is_compared: bool) -> Partial:
    """The result over no indices, with its job. Checkpoints and ranks compare all of that."""
    reduction, account = job.reduction, job.plan.prepared.program.account
    if not (is_compared or reduction.is_merged):
        return job.nothing()
    return replace(job.nothing(), job=Job(account, reduction, all_arrays=is_compared))


def results(
    job: Running, ranges: Iterable[range | None]
) -> Generator[tuple[range, Partial, float], None, None]:
    """Each chunk of the ranges, with its result and the seconds that it took.

    A chunk is sized by the device's rate when it starts. Among the ranges, None says that there is
    no more to start for now.
    """
    left, running, since = _cut(job, ranges), deque[Pending](), 0.0
    try:
        while True:
            is_due = len(running) == IN_FLIGHT or (running and running[0].event.done())
            if not is_due and (units := next(left, None)):
                since = since if running else _clock(job)
                running.append(job.submit(units))
                continue
            if not running:
                return
            partial = (chunk := running.popleft()).result()
            seconds = max(0.0, _clock(job) - since)
            since += seconds
            note_time(job.plan, chunk.blocks, seconds)
            yield chunk.units, partial, seconds
    except (Exception, GeneratorExit):
        for chunk in running:  # or its fault would be raised at some later wait
            with suppress(HeteroError):
                chunk.event.wait()
        raise


def _cut(job: Running, ranges: Iterable[range | None]) -> Iterator[range | None]:
    for left in ranges:
        if left is None:
            yield None
        while left:
            size = job.chunk_size
            yield left[:size]
            left = left[size:]


def _clock(job: Running) -> float:
    """It stands still while the device compiles, as it may for a chunk's last steps."""
    return time.perf_counter() - job.device.compile_seconds


def require_repeatable(job: Running) -> None:
    """Refuse a kernel that would do harm if a chunk ran twice, or elsewhere."""
    if job.written:
        raise InputError(
            f"The kernel `{job.reduction.function.__name__}` writes to an array, but a chunk may "
            "run twice on a pool, on a cluster or with a checkpoint. Use histograms or records, "
            "or one device without a checkpoint."
        )
