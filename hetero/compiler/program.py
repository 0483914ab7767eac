"""A kernel, checked for one signature, and the stages that make it ready for a device."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from hetero.compiler import facts, ir
from hetero.compiler.dead_code import remove_dead_code
from hetero.compiler.frontend import Call, Traced, trace
from hetero.compiler.identity.recall import Recall
from hetero.compiler.intervals import settle_branches
from hetero.compiler.lowering import lower, most_lanes
from hetero.compiler.narrowing import narrowed
from hetero.compiler.premises import Oracle
from hetero.compiler.races.accesses import Overlap
from hetero.compiler.races.analysis import Analysis, Hazards
from hetero.compiler.races.claims import Ledger
from hetero.compiler.races.polynomials import Given
from hetero.compiler.races.watching import watched
from hetero.compiler.races.zeros import cleared, to_clear
from hetero.compiler.signature import FORMATS, build, slots
from hetero.compiler.target import Target
from hetero.compiler.teams import in_teams
from hetero.compiler.verifier import verified
from hetero.language.groups import axes


class Program:
    """What a backend compiles.

    `name`, `fast`, `target`, `items`, `bounded` and `generated` are stable, as is `render_c`. The
    rest, and the IR in `function`, may change from release to release.
    """

    def __init__(
        self, call: Call, target: Target, oracle: Oracle | None = None, *, fast: bool
    ) -> None:
        """`oracle` answers for the launch that the program is first for."""
        self.target, self.fast = target, fast
        self.name = "hetero_" + re.sub(r"\W+", "_", call.kernel.__name__, flags=re.ASCII)[:40]
        """An ASCII identifier for the entry point."""
        self._size = call.group_size
        if target.team > 1 and target.work_items and not call.watch:
            self._size = math.prod(axes(call.group_size)) * target.team
        self.items = math.prod(axes(self._size)) if target.work_items else 1
        """How many threads run each group."""
        self._analyses: dict[tuple[Overlap, ...], Analysis] = {}
        recall = Recall(call, [repr(target), repr(fast)], oracle)
        if not (stored := recall.memo.load("facts")):
            self.traced = recall.traced(self._trace)
        self.call, self._memo = recall.call, recall.memo
        if stored:
            self.facts = facts.decode(stored)
        else:
            function, ledger = self.checked_function, self._guarded[1]
            hazards = Hazards() if call.watch else self.hazards((), Given(), keep=False)
            self.facts = facts.facts_of(self.traced, function, self._placed, hazards, ledger)
            self._memo.store(facts.encode(self.facts), "facts")
        self.account = self._memo.account
        """What the kernel read from outside."""
        self.bounded = self.facts.bounded
        """Whether a group takes much the same time whatever the data: the kernel has no loops."""
        self.steady = self.facts.steady
        """Whether launches with equal integer arguments take much the same time."""
        self.read, self.written = self.facts.read, self.facts.written
        formats = "".join(FORMATS[scalar] for scalar in self.facts.scalars)
        copies = self.items if target.work_items else most_lanes(target)
        self.scratch_bytes = self.facts.team_bytes + self.facts.scratch_bytes * copies
        """For one group."""
        formats += "q" * bool(self.scratch_bytes)
        self.layout = struct.Struct("=" + formats + ("" if fast else "Q"))
        """How a launch packs its scalars. With scratch memory, the arguments are followed by how
        many groups earlier parts of the launch have run. Unless `fast`, the last is its number."""
        extras = len(self.facts.tables) + self.facts.scratch_types
        self.memories = self.facts.memories + extras + (not fast)
        """How many a launch passes. Unless `fast`, the last is the status."""

    @cached_property
    def integer_bits(self) -> int:
        """A mask for the integer arguments, in packed scalars read as one little-endian number."""
        words = (k for k, scalar in enumerate(self.facts.scalars) if scalar.kind != "f")
        return sum(2**64 - 1 << 64 * k for k in words)

    def generated(self, generate: Callable[..., str], *settings: Any) -> str:
        """`generate(self, *settings)`, which a later process finds on disk, with no front end.

        The text must depend on nothing else, and the settings' `repr` must tell all about them.
        """
        return self._memo.derived(generate, self, *settings)

    def forget_stages(self) -> None:
        """Free the IR. It is made again if asked for."""
        for stage in ("traced", "_guarded", "checked_function", "_placed", "function"):
            vars(self).pop(stage, None)
        self._analyses = {}

    @cached_property
    def traced(self) -> Traced:
        return self._trace(self.call, None)

    def _trace(self, call: Call, oracle: Oracle | None) -> Traced:
        native_math = self.target.native_math if self.fast else frozenset()
        return trace(call, oracle, checked=not self.fast, native_math=native_math)

    def hazards(self, overlaps: tuple[Overlap, ...], given: Given, *, keep: bool) -> Hazards:
        """What the proof leaves open for one launch. To `keep` it is to put it on disk."""
        if not keep:
            return self._analysis(overlaps).hazards(given, checks=not self.fast)
        return msgspec.json.decode(self.generated(_hazards, overlaps, given), type=Hazards)

    @cached_property
    def reach(self) -> dict[int, list[int]]:
        """For each of the kernel's arrays, the axes along which it is read away from the index."""
        return msgspec.json.decode(self.generated(_reach), type=dict[int, list[int]])

    @cached_property
    def overwritten(self) -> list[int]:
        """The kernel's arrays in which each index is sure to store to its own cell."""
        return msgspec.json.decode(self.generated(_overwritten), type=list[int])

    def _analysis(self, overlaps: tuple[Overlap, ...]) -> Analysis:
        if overlaps not in self._analyses:
            function, own = verified(self.traced.function, "the front end"), list[ir.Type]()
            build(self.call.parameters[-1], lambda leaf: own.extend(slots(leaf)))
            self._analyses[overlaps] = Analysis(function, self.call.group_size, len(own), overlaps)
        return self._analyses[overlaps]

    @cached_property
    def _guarded(self) -> tuple[ir.Function, Ledger | None]:
        """With what `Call.watch` asks for, and with local arrays that start as zeros."""
        watch, size = self.call.watch, self.call.group_size
        analysis = self._analysis(watch.overlaps if watch else ())
        function, ledger = analysis.survey.function, None
        if watch:
            function, ledger = watched(analysis, watch, len(self.traced.sites))
        return cleared(function, to_clear(analysis.survey, size), size), ledger

    @cached_property
    def function(self) -> ir.Function:
        """The lowered IR."""
        function, ledger = self._placed, self.facts.ledger
        target = replace(self.target, lanes=1) if ledger and ledger.is_crowded else self.target
        function = lower(function, self._size, target, checked=not self.fast)
        return verified(remove_dead_code(verified(function, "lowering")), "remove_dead_code")

    @cached_property
    def _placed(self) -> ir.Function:
        """With the target's teams. An index that claims its cells runs alone."""
        function, teams = self.checked_function, math.prod(axes(self.call.group_size))
        if self.target.team == 1 or self.call.watch:
            return function
        return remove_dead_code(verified(in_teams(function, teams, self.target), "in_teams"))

    @cached_property
    def checked_function(self) -> ir.Function:
        """The IR before lowering, which is the same for every device that has float64."""
        function = verified(self._guarded[0], "the search for races")
        narrowing = () if self.target.float64 else (narrowed, remove_dead_code)
        for step in (settle_branches, remove_dead_code, *narrowing):
            function = verified(step(function), step.__name__)
        return function


def _hazards(program: Program, overlaps: tuple[Overlap, ...], given: Given) -> str:
    return msgspec.json.encode(program.hazards(overlaps, given, keep=False)).decode()


def _reach(program: Program) -> str:
    return msgspec.json.encode(program._analysis(()).reach()).decode()


def _overwritten(program: Program) -> str:
    return msgspec.json.encode(program._analysis(()).overwritten()).decode()
