"""The guesses that one run of the front end makes about arrays, and the check on them."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from hetero.compiler import ir
from hetero.compiler.premises import Oracle, Question
from hetero.language.arrays.engine import SHORT

Key: TypeAlias = Hashable
"""Names the place where an array is made, from one run to the next."""


@dataclass
class Findings:
    """What the runs so far have learned. They go on until one learns nothing."""

    oracle: Oracle
    answers: dict[Question, int] = field(default_factory=dict)
    kept: set[Key] = field(default_factory=set)
    """The arrays that must be in memory."""
    shared: set[Key] = field(default_factory=set)
    """Those of them that must stay where they are, and not be copied, where paths meet."""
    copies: dict[Key, int] = field(default_factory=dict)
    """How many arrays from one place in a loop can be in use at once, if more than one."""
    planes: dict[Key, set[tuple[int, int]]] = field(default_factory=lambda: defaultdict(set))
    """The tangents that are stored in each array."""
    _progress: tuple[int, ...] = (0,) * 5

    def ask(self, question: Question) -> int:
        if question not in self.answers:
            self.answers[question] = int(self.oracle(question))
        return self.answers[question]

    def short_length(self, number: int) -> int | None:
        """The length that one of the launch's scalars is known to hold."""
        length = self.answers.get(Question("length", number))
        return length if length is not None and length <= SHORT else None

    def share(self, keys: Iterable[Key]) -> None:
        self.shared.update(keys)
        self.kept |= self.shared

    def call_for_another_run(self) -> bool:
        """Whether the last run has learned anything."""
        before, self._progress = self._progress, self._measure()
        if self._progress[0] > before[0]:  # shapes that seemed to differ may now be one constant
            self.kept, self.shared, self.copies = self.kept - self.shared, set(), {}
            self._progress = self._measure()
        return self._progress != before

    def _measure(self) -> tuple[int, ...]:
        short = sum(x.about == "length" and n <= SHORT for x, n in self.answers.items())
        planes = sum(map(len, self.planes.values()))
        return short, len(self.kept), len(self.shared), sum(self.copies.values()), planes


@dataclass(frozen=True, eq=False)
class Guess:
    """That what is read for an array has not been written since `birth`, a statement."""

    birth: ir.Value
    on_failure: Callable[[], None]


class _Read(NamedTuple):
    at: ir.Value
    memory: ir.Memory
    made: ir.Value | None
    """Where the memory's array is made. If that is after a guess's birth, it is another array."""


class _Place(NamedTuple):
    position: int
    loops: tuple[ir.Statement, ...]


class Ledger:
    def __init__(self) -> None:
        self._reads: dict[_Read, list[Guess]] = defaultdict(list)
        """For each read, the guesses that rest on it, the oldest first."""
        self._harmless: set[ir.Statement] = set()
        self._in_step: dict[ir.Statement, tuple[Guess, set[tuple[ir.Memory, ir.Value]]]] = {}
        self.scratch: set[ir.Memory] = set()
        """Memories that hold no array."""

    def rests_on(self, guess: Guess, statements: ir.Body) -> None:
        for load in ir.walk(statements):
            if (memory := ir.accessed(load)) and type(load) is ir.Value:
                self._reads[_Read(load, memory, None)].append(guess)

    def stands_for(
        self, guess: Guess, at: ir.Value, memory: ir.Memory, made: ir.Value | None
    ) -> None:
        """A copy was read where its original, in `memory`, was meant."""
        self._reads[_Read(at, memory, made)].append(guess)

    def fills(self, statements: ir.Body, memory: ir.Memory) -> None:
        """These fill a new array, which nothing can be waiting to read."""
        self._harmless.update(x for x in _stores(statements) if x.memory is memory)

    def in_step(self, guess: Guess, statements: ir.Body) -> None:
        """These store an element of the guessed array, which may well have read the same cell."""
        stores = list(_stores(statements))
        cells = {(store.memory, store.offset) for store in stores}
        self._in_step |= dict.fromkeys(stores, (guess, cells))

    def check(self, body: ir.Body, overlap: Callable[[ir.Memory, ir.Memory], bool]) -> None:
        """Tell the guesses that a write has spoiled. Of those on one read, the youngest will do."""
        if not self._reads:
            return
        places: dict[ir.Statement, _Place] = {}
        ends: dict[ir.Statement, int] = {}
        _number(body, (), places, ends)
        writes: dict[ir.Memory, list[ir.Statement]] = defaultdict(list)
        for statement in places:
            memory = ir.accessed(statement)
            if memory and ir.writes(statement) and statement not in self._harmless:
                writes[memory].append(statement)

        def is_spoiled(read: _Read, guess: Guess) -> bool:
            birth, use = places[guess.birth], places[read.at]
            if read.made in places and places[read.made].position > birth.position:
                return False
            later = [loop for loop in use.loops if loop not in birth.loops]
            window = birth.position, ends[later[0]] if later else use.position
            for memory, all_writes in writes.items():
                low, high = (
                    bisect.bisect(all_writes, x, key=lambda s: places[s][0]) for x in window
                )
                harmful = (not is_in_step(read, guess, x) for x in all_writes[low:high])
                if any(harmful) and overlap(read.memory, memory):
                    return True
            return False

        def is_in_step(read: _Read, guess: Guess, write: ir.Statement) -> bool:
            if write not in self._in_step or not read.at.args:
                return False
            stored, cells = self._in_step[write]
            return (
                (read.memory, read.at.args[0]) in cells
                and stored in self._reads[read]
                and places[guess.birth].loops == places[stored.birth].loops
            )

        for read, guesses in self._reads.items():
            if read.at in places and read.memory not in self.scratch:
                present = (guess for guess in reversed(guesses) if guess.birth in places)
                if spoiled := next((x for x in present if is_spoiled(read, x)), None):
                    spoiled.on_failure()


def _stores(statements: ir.Body) -> Iterator[ir.Store]:
    return (x for x in ir.walk(statements) if isinstance(x, ir.Store))


def _number(
    body: ir.Body,
    loops: tuple[ir.Statement, ...],
    places: dict[ir.Statement, _Place],
    ends: dict[ir.Statement, int],
) -> None:
    for statement in body:
        places[statement] = _Place(len(places), loops)
        repeats = isinstance(statement, ir.Loop | ir.Items)
        for inner in ir.bodies(statement):
            _number(inner, (*loops, statement) if repeats else loops, places, ends)
        if repeats:
            ends[statement] = len(places) - 1
