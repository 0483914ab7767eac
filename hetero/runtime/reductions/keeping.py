"""Keeps reductions' finished work in a checkpoint, and finds it again.

Under a key, a file keeps a reduction's result at several lengths: each that was asked for, and the
powers of two on the way. So a shorter range finds most of its work done, as a longer one does.
"""

import itertools
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hetero.compiler.identity.jobs import SUMMARY, Identity, differences, without_sources
from hetero.errors import InputError
from hetero.runtime.reductions import format_1
from hetero.runtime.reductions.checkpoint import Checkpoint, Where
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.on_device import RunningReduction
from hetero.runtime.reductions.partial import Partial, Stored
from hetero.runtime.reductions.running import Running
from hetero.runtime.reductions.shares import Share

_MOST_RUNS, _ENOUGH_BYTES = 64, 1 << 24
"""Only the longest runs are saved. The others are recent chunks, among those still under way."""
_MOST_LENGTHS, _LEAST_LENGTHS, _BYTES_FOR_LENGTHS = 40, 4, 1 << 25
_FIRST_FENCE, _FIRST_FENCE_OF_MANY = 4, 12
"""As powers of two, in blocks. A file of many jobs, such as a scan's, does without the small."""
_FAST = "fast mode"


@dataclass(eq=False)
class _Part:
    """One reduction's share of a file."""

    name: str
    """Without a key, its turn in the `with` block; with one, a summary of its arguments."""
    job: Identity
    start: int
    length: int = 0
    """Those of its first axis, which may grow from one run to the next."""
    runs: Sequence[Stored] = field(default_factory=list)
    count: int = 0
    """How many indices are finished."""


class _Parts:
    """A file's contents, for as long as its `with` block lasts."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._turns = checkpoint, itertools.count()
        self._parts: defaultdict[str, list[_Part]] = defaultdict(list)
        self.has_news = False
        notes, arrays = checkpoint.load() or ({"parts": []}, ())
        if not (isinstance(notes, dict) and "parts" in notes):
            checkpoint.refuse("holds no reductions")
        self.old: Any = notes.get("format 1")
        """The parts from a file of that format that no reduction has taken up yet."""
        left = iter(arrays)
        for part in notes["parts"]:
            runs = [(x, [np.array(next(left)) for _ in range(count)]) for x, count in part["runs"]]
            self._parts[part["name"]].append(_Part(**part | {"runs": runs}))

    @property
    def is_all_old(self) -> bool:
        return not any(part.runs for parts in self._parts.values() for part in parts)

    @property
    def has_many_jobs(self) -> bool:
        return len(self._parts) > 1

    def parts_for(self, job: Identity, start: int) -> list[_Part]:
        """A reduction's parts, one for each length, and last a new one that is not yet entered."""
        if self._checkpoint.key is None:
            alike = self._parts[name := str(next(self._turns))]
            rivals, compared = alike[:1], job
        else:
            name, job = job[SUMMARY] + job["the kernel's full name"], without_sources(job)
            rivals, compared = next(iter(self._parts.values()), [])[:1], {_FAST: job[_FAST]}
            alike = self._parts[name]
        for rival in rivals:
            if found := differences(compared, rival.job, "in the file"):
                self._checkpoint.refuse(f"is of another job ({found})")
        own = [x for x in alike if x.start == start and not differences(job, x.job, "")]
        return [*own, _Part(name, job, start)]

    def enter(self, new: _Part) -> None:
        """Add a part. Of that reduction's others, as many are kept as have room."""
        alike = self._parts[new.name]
        own = [x for x in alike if x.start == new.start and not differences(new.job, x.job, "")]
        others = [x for x in own if x.length != new.length and self._checkpoint.key is not None]
        others.sort(key=lambda part: -part.count)
        sizes = itertools.accumulate(sum(map(_size, part.runs)) for part in others)
        room = max(_LEAST_LENGTHS, sum(size <= _BYTES_FOR_LENGTHS for size in sizes))
        alike[:] = [x for x in alike if x not in own] + others[: min(room, _MOST_LENGTHS)] + [new]
        self.has_news = True

    def save(self) -> None:
        if not self.has_news:
            return
        parts = [part for alike in self._parts.values() for part in alike if part.runs]
        listed = [vars(x) | {"runs": [(y, len(arrays)) for y, arrays in x.runs]} for x in parts]
        notes = {"parts": listed} | ({"format 1": self.old} if self.old else {})
        try:
            self._checkpoint.save(notes, [z for x in parts for _, y in x.runs for z in y])
            self.has_news = False
        except OSError as error:
            warnings.warn(
                f"Can't save the checkpoint {self._checkpoint.path}: {error.strerror}. "
                "The run goes on.",
                stacklevel=1,
            )


@contextmanager
def keeping(where: Where, job: Running, ledger: Ledger) -> Iterator[Callable[[], None]]:
    """Enter the saved work in the ledger, and keep the ledger at the end, however that comes.

    Yields a function to call now and then, which saves if it is time to.
    """
    if where is None:
        yield lambda: None
        return
    with where if isinstance(where, Checkpoint) else Checkpoint(where) as checkpoint:
        parts = checkpoint.kept = checkpoint.kept or _Parts(checkpoint)
        first, *others = job.reduction.space
        assert ledger.nothing.job
        identity = {**ledger.nothing.job.identity, _FAST: "on" if job.device.fast else "off"}
        identity["the space's step and other axes"] = repr([first.step, *others])
        identity[SUMMARY] += repr([first.step, *others])
        if checkpoint.key is not None:
            identity["the kernel's full name"] = job.reduction.function.__qualname__
            identity |= ledger.nothing.job.homes
        *saved, blank = parts.parts_for(identity, first.start)
        found = [([ledger.nothing.from_stored(run) for run in x.runs], x.length) for x in saved]
        if parts.old and (checkpoint.key is not None or not found):
            found += _from_format_1(checkpoint, parts, job, ledger.nothing)
        _resume(checkpoint, ledger, found, len(first))
        kept, last = ledger.count, _beginning(ledger)
        if checkpoint.key is not None and not (others or job.reduction.terms):
            least = _FIRST_FENCE_OF_MANY if parts.has_many_jobs else _FIRST_FENCE
            fences = (ledger.units.start + (1 << power) for power in range(least, 63))
            ledger.fences = [*itertools.takewhile(lambda unit: unit < ledger.units.stop, fences)]

        def keep() -> None:
            nonlocal kept
            if ledger.count != kept:
                kept, runs = ledger.count, _longest_runs(ledger)
                parts.enter(replace(blank, length=len(first), runs=runs, count=kept))

        def keep_at_fences() -> None:
            nonlocal last
            before, last = last, _beginning(ledger)
            if passed := [unit for unit in ledger.fences if before[0] < unit <= last[0]]:
                _, partial = last if last[0] == passed[-1] else before
                if count := partial.count:
                    parts.enter(replace(blank, length=count, runs=[partial.stored()], count=count))

        def save_if_due() -> None:
            if ledger.fences:
                keep_at_fences()
            if checkpoint.is_due():
                keep()
                parts.save()

        try:
            yield save_if_due
        finally:
            keep()


def _resume(
    checkpoint: Checkpoint, ledger: Ledger, found: Sequence[tuple[list[Partial], int]], wanted: int
) -> None:
    """Enter the runs of the length that leaves least to do."""

    def usable(runs: list[Partial], saved: int) -> list[Partial]:
        within = [x for x in runs if saved <= wanted or x.units[-1].stop < ledger.units.stop]
        if len(within) < len(runs) and checkpoint.key is None:
            raise InputError(
                f"The checkpoint {checkpoint.path} has gone past the {wanted:,} asked for. "
                f"Ask for {saved:,} or more, or give another path."
            )
        return [run if saved == wanted else run.trimmed() for run in within]

    choices = itertools.starmap(usable, found)
    for partial in max(choices, key=lambda runs: sum(run.count for run in runs), default=[]):
        for units in partial.units:  # one range, or none once trimmed
            ledger.enter(units, partial, Share(0, 0, "checkpoint", partial.count, 0.0))


def _beginning(ledger: Ledger) -> tuple[int, Partial]:
    """The unit up to which all is finished, and the result that far."""
    for units, partial in ledger.runs()[:1]:
        if units.start == ledger.units.start:
            return units.stop, partial
    return ledger.units.start, ledger.nothing


def _size(run: Stored) -> int:
    return sum(array.nbytes for array in run[1])


def _longest_runs(ledger: Ledger) -> list[Stored]:
    runs: list[Stored] = []
    for _, partial in sorted(ledger.runs(), key=lambda run: -len(run[0]))[:_MOST_RUNS]:
        if sum(map(_size, runs)) < _ENOUGH_BYTES:
            runs.append(partial.stored())
    return runs


def _from_format_1(
    checkpoint: Checkpoint, parts: _Parts, job: Running, nothing: Partial
) -> Iterator[tuple[list[Partial], int]]:
    """What was saved from the range's start, and under a key also with each part that follows."""
    key: Any = checkpoint.key
    key = key if isinstance(key, str | None) else json.dumps(key)
    first, runs, length = job.reduction.space[0], list[Partial](), 0
    while length < max(1, len(first)):
        start, found = first.start + length * first.step, None
        if isinstance(job, RunningReduction):  # the only kind that such a file can hold
            found = format_1.find(parts.old, key, job, nothing, start)
        if found is None and parts.is_all_old:
            checkpoint.refuse("is of another job (its kernel, arguments, key or fast mode differ)")
        if not (found and found[0]):
            return
        runs, length = runs + found[0], length + found[1]
        yield runs, length
        if key is None or len(job.reduction.space) > 1 or length % job.reduction.unit:
            return
