"""A launch whose accesses claim their cells."""

import math
from collections.abc import Sequence
from typing import Any

from hetero.backend import Marker
from hetero.compiler import faults
from hetero.compiler.races.claims import RACE, REHEARSED, REHEARSING, Scale
from hetero.errors import DeviceMemoryError, HeteroError, InputError
from hetero.runtime.commands.command import Work
from hetero.runtime.launching.planner import Planner
from hetero.runtime.launching.prepared import Plan, PreparedLaunch
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.races import rehearsal
from hetero.runtime.races.overlaps import View
from hetero.runtime.races.report import race_error
from hetero.runtime.races.shadows import WORD, Shadows, arranged, scale_for


class NoShadowError(DeviceMemoryError):
    """A launch's shadow memory does not fit. Nothing was run."""


class Check:
    """The shadow memory of one launch, or of all the chunks of one reduction."""

    def __init__(
        self,
        plain: Plan,
        variant: PreparedLaunch,
        views: Sequence[View],
        shadows: Shadows,
        planner: Planner,
        *,
        in_chunks: bool,
    ) -> None:
        watch, ledger = variant.program.call.watch, variant.program.facts.ledger
        assert watch and ledger
        self.variant, self.ledger, self.in_chunks = variant, ledger, in_chunks
        names = plain.prepared.array_names
        self.arrays = list(zip(names[len(names) - len(views) :], views, strict=True))
        self.arrangement = arranged(ledger, watch, views, len(plain.groups))
        actors, words = math.prod(map(len, plain.actors)), self.arrangement.words
        if not (fitted := scale_for(ledger, actors)):
            raise InputError(self._refusal("its space is too large for that", "Split the launch"))
        self.scale, self._bits = fitted
        rehearsed = ledger.rehearses and not in_chunks and rehearsal.suits(actors, words)
        try:
            self.shadow = shadows.take(words, alone=in_chunks, rehearsed=rehearsed)
        except MemoryError as error:
            lack = (
                f"{shadows.spec} has no room for the {words * WORD.itemsize:,} bytes that it takes"
            )
            raise NoShadowError(self._refusal(lack, "Free some memory")) from error
        self.rehearsal = None
        if rehearsed:
            self.rehearsal = rehearsal.Rehearsal(planner, self.shadow.buffer, actors, words)
            self.scale = self.scale._replace(stage=REHEARSED, counts=self.rehearsal.counts)

    def begin(self) -> None:
        """Take new words for a launch, or for the first chunk. Hold the queue's lock."""
        if not (self.in_chunks and self.scale.floor):
            self.scale = self.scale._replace(floor=self.shadow.floor(self._bits))

    def vouches(self) -> bool:
        """Whether the run, which has ended well, would have done so with any data."""
        return bool(self.scale.floor) and not self.shadow.was_shared_since(self.scale.floor)

    def _refusal(self, lack: str, remedy: str) -> str:
        watched = self.ledger.arrays
        names = [x.name or "tile" if x.shape else self.arrays[x.number][0] for x in watched]
        return (
            f"The kernel `{self.variant.name}` has to be checked for races on "
            f"`{'`, `'.join(names)}`, but {lack}. {remedy}; or if no two indices can race, "
            f"say so in the kernel with `ht.vouch({', '.join(names)})`."
        )


class CheckedPlan(Work):
    """A plan, run by the variant of its program that makes claims."""

    def __init__(self, plain: Plan, check: Check) -> None:
        self.name, self.reads, self.writes = plain.name, plain.reads, plain.writes
        self._plain, self._check = plain, check
        self._scale, most = check.scale, check.arrangement.most_groups
        parts = (plain.groups[k : k + most] for k in range(0, len(plain.groups), most))
        self._pieces = [Plan(check.variant, plain.space, x, plain.geometry) for x in parts]

    def issue(self, buffers: Sequence[Buffer], values: Any, sequence: int) -> Marker:
        check = self._check
        check.begin()
        self._scale, buffers = (
            check.scale,
            [*buffers, *[check.shadow.buffer] * check.ledger.memories],
        )

        def run(scale: Scale) -> Marker:
            scalars = *values, *scale, *check.arrangement.scalars
            return [piece.issue(buffers, scalars, sequence) for piece in self._pieces][-1]

        if check.rehearsal:
            check.rehearsal.clear(sequence)
            run(self._scale._replace(stage=REHEARSING))
            check.rehearsal.weigh(sequence)
        return run(self._scale)

    def explain(self, fault: faults.Fault | list[int]) -> HeteroError:
        check = self._check
        if isinstance(fault, list):
            fault = faults.decode(fault, check.variant.program.facts.sites)
        if fault.site.error is not RACE.error:
            return self._plain.explain(fault)
        space = self._plain.space
        error = race_error(self.name, space, check.arrays, check.ledger, self._scale, fault)
        error.__cause__ = fault.__cause__
        return error
