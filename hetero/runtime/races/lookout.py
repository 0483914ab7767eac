"""Picks, for each launch, the cheapest form of its program that lets no race go unnoticed.

That is the plain one if the proof is completed by the launch's own space and scalars, or if a
checked launch with those was clean and the data can't change that. Otherwise the launch is checked.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hetero.compiler.races.accesses import Overlap
from hetero.compiler.races.analysis import Hazards, Watch
from hetero.compiler.races.polynomials import Given
from hetero.runtime.commands.command import Command, Work
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching.planner import Planner
from hetero.runtime.launching.prepared import Plan, PreparedLaunch
from hetero.runtime.launching.variants import remember
from hetero.runtime.memory.buffer import Buffer, Home
from hetero.runtime.races.checked import Check, CheckedPlan
from hetero.runtime.races.overlaps import View, overlaps_among
from hetero.runtime.races.shadows import Shadows, sparse_among

_MOST_VERDICTS = 4096
_FIRST_PROOFS = 8
"""So many are tried for any launch, and kept on disk. Later ones only while most succeed."""
_WORTH_A_PROOF = 1 << 14
"""Fewer indices are checked sooner than proven."""


class _Verdict(NamedTuple):
    watch: Watch | None
    on_trial: bool = False
    """Whether a clean check would be the last."""


@dataclass
class Escort:
    """What one launch, or all the chunks of one reduction, run with."""

    variant: PreparedLaunch
    check: Check | None = None
    acquit: Callable[[], None] | None = None
    """If the launch is on trial: what to call once all of it has ended well."""

    def work(self, plan: Plan) -> Work:
        if self.check:
            return CheckedPlan(plan, self.check)
        if self.variant is plan.prepared:
            return plan
        return Plan(self.variant, plan.space, plan.groups, plan.geometry)


class Lookouts:
    """One device's."""

    def __init__(self, home: Home, stream: Stream, planner: Planner) -> None:
        self._stream, self.planner, self.shadows = stream, planner, Shadows(home, stream.heap)

    def submit(self, plan: Plan, buffers: Sequence[Buffer], scalars: Sequence[Any]) -> Command:
        """Queue a whole launch. One on trial is waited for, though its error is not raised."""
        prepared, stream = plan.prepared, self._stream
        if prepared.is_proven and not prepared.may_overlap(buffers):
            return stream.submit(plan, buffers, scalars)
        escort = self.escort(plan, buffers, scalars, in_chunks=False)
        command = stream.submit(escort.work(plan), buffers, scalars)
        if escort.acquit:
            stream.settle(command)
            if not command.error:
                escort.acquit()
        return command

    def escort(
        self, plan: Plan, buffers: Sequence[Buffer], scalars: Sequence[Any], *, in_chunks: bool
    ) -> Escort:
        """The buffers and the scalars must end with the kernel's own."""
        prepared = plan.prepared
        if prepared.is_proven and not prepared.may_overlap(buffers):
            return Escort(prepared)
        lookout = prepared.lookout = prepared.lookout or _Lookout(self, prepared)
        escort: Escort = lookout.escort(plan, buffers, scalars, in_chunks)
        return escort


class _Lookout:
    """What has been learnt about one prepared launch."""

    def __init__(self, device: Lookouts, prepared: PreparedLaunch) -> None:
        self._device, self._program = device, prepared.program
        self._hazards: dict[tuple[Overlap, ...], Hazards] = {(): self._program.facts.hazards}
        self._verdicts: dict[Hashable, _Verdict] = {}
        self._variants: dict[Watch, PreparedLaunch] = {}
        self._proofs = self._failures = 0
        self._last: tuple[Hashable, Escort] | None = None
        """That of the last launch that is always checked, whose shadow serves the next."""

    def escort(
        self, plan: Plan, buffers: Sequence[Buffer], scalars: Sequence[Any], in_chunks: bool
    ) -> Escort:
        own = buffers[len(buffers) - plan.prepared.arrays :]
        overlaps: tuple[Overlap, ...] = ()
        where: Hashable = None
        if plan.prepared.may_overlap(own):
            views, plain = tuple(map(View.of, own)), self._hazards[()]
            overlaps = overlaps_among(views, plain.used, plain.changed)
            where = (overlaps, _tangles(views, overlaps)) if overlaps else None
        if (hazards := self._hazards.get(overlaps)) is None:
            hazards = self._hazards[overlaps] = self._program.hazards(overlaps, Given(), keep=True)
        if not hazards.watch or plan.is_sequential:
            return Escort(plan.prepared)
        key = plan.actors, where, *[scalars[k] for k in hazards.deciding]
        if (verdict := self._verdicts.get(key)) is None:
            verdict = self._remember(key, self._judge(hazards, plan.actors, scalars))
        if not (watch := verdict.watch):
            return Escort(plan.prepared)
        if not watch.checked:
            return Escort(self._variant(watch))

        views = tuple(map(View.of, own))
        shapes, last = (key, in_chunks, *[view.extents for view in views]), self._last
        if last and last[0] == shapes:
            return last[1]
        device, variant = (
            self._device,
            self._variant(watch._replace(sparse=sparse_among(watch, views))),
        )
        check = Check(plan, variant, views, device.shadows, device.planner, in_chunks=in_chunks)
        if not verdict.on_trial:
            escort = Escort(variant, check)
            self._last = None if in_chunks else (shapes, escort)
            return escort

        def acquit() -> None:
            unchecked = Watch(watch.overlaps, watch.atomic) if watch.atomic else None
            self._remember(key, _Verdict(unchecked if check.vouches() else watch))

        return Escort(variant, check, acquit)

    def _judge(self, hazards: Hazards, axes: tuple[range, ...], scalars: Sequence[Any]) -> _Verdict:
        """Try the proof with the likeliest scalars, which seldom change, and then with all."""
        assert hazards.watch
        overlaps, verdict = hazards.watch.overlaps, _Verdict(hazards.watch, hazards.repeatable)
        for places in dict.fromkeys((hazards.factors, hazards.deciding)):
            given = Given(axes, {k: scalars[k] for k in places})
            key = "proof", overlaps, axes, *given.scalars.items()
            if key not in self._verdicts and self._is_worth_a_proof(axes):
                self._proofs += 1
                found = self._program.hazards(overlaps, given, keep=self._proofs <= _FIRST_PROOFS)
                self._failures += found.watch == hazards.watch
                self._remember(key, _Verdict(found.watch, found.repeatable))
            if not (verdict := self._verdicts.get(key, verdict)).watch:
                break
        return verdict

    def _is_worth_a_proof(self, axes: tuple[range, ...]) -> bool:
        is_large = math.prod(map(len, axes)) >= _WORTH_A_PROOF
        return self._proofs < _FIRST_PROOFS or (is_large and 4 * self._failures < 3 * self._proofs)

    def _remember(self, key: Hashable, verdict: _Verdict) -> _Verdict:
        remember(self._verdicts, key, verdict, _MOST_VERDICTS)
        return verdict

    def _variant(self, watch: Watch) -> PreparedLaunch:
        if watch not in self._variants:
            call = replace(self._program.call, watch=watch)
            self._variants[watch] = self._device.planner.prepared(call, self._program.target)
        return self._variants[watch]


def _tangles(views: Sequence[View], overlaps: Sequence[Overlap]) -> Hashable:
    """How the views that partly overlap lie, wherever that is."""
    return tuple(
        (views[k].address - views[arrays[0]].address, views[k].extents)
        for arrays, grain in overlaps
        for k in (arrays if grain else ())
    )
