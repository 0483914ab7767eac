"""Keeps reductions' finished work in a checkpoint, and finds it again."""

import itertools
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hetero.compiler.identity.jobs import SUMMARY, Identity, differences, without_sources
from hetero.errors import InputError
from hetero.runtime.reductions import format_1
from hetero.runtime.reductions.checkpoint import Checkpoint, Where
from hetero.runtime.reductions.ledger import Ledger
from hetero.runtime.reductions.partial import Partial, Stored
from hetero.runtime.reductions.running import RunningReduction
from hetero.runtime.reductions.shares import Share

_MOST_RUNS, _ENOUGH_BYTES = 64, 1 << 24
"""Only the longest runs are saved. The others are recent chunks, among those still under way."""
_FAST = "fast mode"


@dataclass
class _Part:
    """One reduction's share of a file."""

    name: str
    """Without a key, its turn in the `with` block; with one, a summary of its arguments."""
    job: Identity
    start: int
    length: int = 0
    """Those of its first axis, which may grow from one run to the next."""
    runs: Sequence[Stored] = field(default_factory=list)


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

    def part_for(self, job: Identity, start: int) -> _Part:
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
        for part in alike:
            if part.start == start and not differences(job, part.job, ""):
                return part
        alike.append(_Part(name, job, start))
        return alike[-1]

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
def keeping(where: Where, job: RunningReduction, ledger: Ledger) -> Iterator[Callable[[], None]]:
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
        part = parts.part_for(identity, first.start)
        runs, length = [ledger.nothing.from_stored(run) for run in part.runs], part.length
        if parts.old and not runs:
            runs, length = _from_format_1(checkpoint, parts, job, ledger.nothing)
        _resume(checkpoint, ledger, runs, length, len(first))
        kept = ledger.count

        def keep() -> None:
            nonlocal kept
            if ledger.count != kept:
                part.length, part.runs, kept = len(first), _longest_runs(ledger), ledger.count
                parts.has_news = True

        def save_if_due() -> None:
            if checkpoint.is_due():
                keep()
                parts.save()

        try:
            yield save_if_due
        finally:
            keep()


def _resume(
    checkpoint: Checkpoint, ledger: Ledger, runs: list[Partial], saved: int, wanted: int
) -> None:
    for partial in runs:
        if saved > wanted and partial.units[-1].stop >= ledger.units.stop:
            raise InputError(
                f"The checkpoint {checkpoint.path} has gone past the {wanted:,} asked for. "
                f"Ask for {saved:,} or more, or give another path."
            )
        partial = partial if saved == wanted else partial.trimmed()
        for units in partial.units:  # one range, or none once trimmed
            ledger.enter(units, partial, Share(0, 0, "checkpoint", partial.count, 0.0))


def _longest_runs(ledger: Ledger) -> list[Stored]:
    runs: list[Stored] = []
    for _, partial in sorted(ledger.runs(), key=lambda run: -len(run[0]))[:_MOST_RUNS]:
        if sum(array.nbytes for _, arrays in runs for array in arrays) < _ENOUGH_BYTES:
            runs.append(partial.stored())
    return runs


def _from_format_1(
    checkpoint: Checkpoint, parts: _Parts, job: RunningReduction, nothing: Partial
) -> tuple[list[Partial], int]:
    key: Any = checkpoint.key
    key = key if isinstance(key, str | None) else json.dumps(key)
    found = format_1.take(parts.old, key, job, nothing)
    if found is None and parts.is_all_old:
        checkpoint.refuse("is of another job (its kernel, arguments, key or fast mode differ)")
    return found or ([], 0)
