"""Proves that two indices, groups or items never touch one cell in ways that conflict.

Most kernels use the same `c * index + k` throughout, which settles it. For the others, "these two
accesses meet" is a system of linear constraints, which must have no solution.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from hetero.compiler.ir import Value
from hetero.compiler.races.accesses import GROUP, ITEM, LAUNCH, Access, Kind, Region, Survey
from hetero.compiler.races.inequalities import ONE, Sum, plus
from hetero.compiler.races.polynomials import Constraint, Polynomials, impossible

_MOST_PAIRS = 250
"""For one region. What would take longer to prove is left to the check."""


class Doubt(NamedTuple):
    """What could not be ruled out in a region."""

    between_groups: bool
    """A race between two indices, or two groups."""
    between_items: bool
    updates_meet: bool
    """Updates that commute, of one cell."""


class Proof:
    def __init__(self, survey: Survey, sums: Polynomials) -> None:
        self._survey, self._sums = survey, sums
        self._pairs = 0

    def doubt(self, region: Region) -> Doubt:
        self._pairs = 0
        if not any(access.writes for access in region.accesses):
            return Doubt(False, False, False)
        across = [] if region.arrays[0].local else [self._touches(region, region.accesses, False)]
        phases = defaultdict(list)
        for access in region.accesses:
            if access.place.items:
                phases[access.phase].append(access)
        within = [self._touches(region, accesses, True) for accesses in phases.values()]
        open_across, open_within = (
            [x for x in sets if not self._follow_index(x)] for sets in (across, within)
        )
        return Doubt(
            any(self._meet(x, commuting=False) for x in open_across),
            any(self._meet(x, commuting=False) for x in open_within),
            any(self._meet(x, commuting=True) for x in open_across + open_within),
        )

    def _touches(self, region: Region, accesses: list[Access], within: bool) -> list["_Touch"]:
        return [
            _Touch(self._sums, [x], None if region.grain else self._sums.subscripts(x), within)
            for x in accesses
        ]

    def _follow_index(self, touches: list["_Touch"]) -> bool:
        """Whether for each coordinate, all have the same `c * coordinate + k` on some axis."""
        first, shared = touches[0], min(x.shared for x in touches)
        if any(x.subscripts is None or x.coordinates != first.coordinates for x in touches):
            return False

        def varying(total: Sum) -> set[tuple[int, ...]]:
            return {term for term in total if self._sums.level({term: 1}) > shared}

        columns = zip(*(x.subscripts or () for x in touches), strict=True)
        followed = [varying(one) for one, *others in columns if all(x == one for x in others)]
        return bool(first.coordinates) and all(varying(x) in followed for x in first.coordinates)

    def _meet(self, touches: list["_Touch"], *, commuting: bool) -> bool:
        """Neighbours, as in a stencil or an unrolled loop, are first tried all together."""
        alike: dict[Hashable, list[_Touch]] = defaultdict(list)
        for touch in touches:
            alike[touch.likeness()].append(touch)
        hulls = [(_hull(members), members) for members in alike.values()]
        for (a, these), (b, those) in itertools.combinations_with_replacement(hulls, 2):
            if _clash(a, b, commuting) and not self._apart(a, b):
                if len(these) == len(those) == 1:
                    return True
                pairs = itertools.product(these, those)
                if any(_clash(p, q, commuting) and not self._apart(p, q) for p, q in pairs):
                    return True
        return False

    def _apart(self, a: "_Touch", b: "_Touch") -> bool:
        self._pairs += 1
        if self._pairs > _MOST_PAIRS:
            return False
        shared = min(a.shared, b.shared)

        def gaps(these: Sequence[Sum] | None, those: Sequence[Sum] | None) -> list[Sum]:
            pairs = zip(these, those, strict=True) if these and those else ()
            return [plus(x, self._sums.renamed(y, shared), -1) for x, y in pairs]

        def beyond(differences: list[Sum]) -> list[Sum]:
            signs = (1,) if a is b else (1, -1)
            return [plus({ONE: -1}, x, sign) for x in differences for sign in signs]

        same_cell = [Constraint(x, exact=True) for x in gaps(a.subscripts, b.subscripts)]
        second = [Constraint(self._sums.renamed(x, shared), exact) for x, exact in b.facts]
        system = [*same_cell, *a.facts, *second]

        def excluded(cases: list[Sum]) -> bool:
            return all(impossible([*system, Constraint(case)]) for case in cases)

        if a.coordinates and excluded(beyond(gaps(a.coordinates, b.coordinates))):
            return True
        for (x, add), (y, other) in itertools.product(self._slots(a), self._slots(b)):
            cells = [self._sums.subscripts(access) for access in (add, other)]
            if add.array is other.array and all(cells):
                (gap,), steps = gaps([x], [y]), (_step(add), _step(other))
                disjoint = [plus({ONE: -steps[0]}, gap, -1), plus(gap, -steps[1])]
                if excluded(disjoint + beyond(gaps(*cells))):
                    return True
        return False

    def _slots(self, touch: "_Touch") -> Iterator[tuple[Sum, Access]]:
        """The unknowns in a touch's subscripts that an atomic handed out, each with that."""
        for k in {k for total in touch.subscripts or () for term in total for k in term}:
            unknown = self._sums.unknowns[k]
            value = unknown.value
            if value and value.op == "cast" and value.args[0].type.bits == 64:
                value = value.args[0]
            is_own = unknown.value and self._sums.of(unknown.value) == {(k,): 1}
            if value in self._counting and is_own and unknown.level > touch.shared:
                yield {(k,): 1}, self._counting[value]

    @cached_property
    def _counting(self) -> dict[Any, Access]:
        """The atomics on those arrays whose cells only ever rise, by constants."""
        return {
            access.statement: access
            for region in self._survey.regions
            if not region.grain and all(_step(x) > 0 for x in region.accesses if x.writes)
            for access in region.accesses
            if access.writes
        }


@dataclass(eq=False)
class _Touch:
    """Some accesses of one kind, as one index or item makes them."""

    sums: Polynomials
    accesses: list[Access]
    subscripts: tuple[Sum, ...] | None
    within: bool
    """Whether its rivals are the other items of its group."""

    @cached_property
    def coordinates(self) -> list[Sum]:
        actor, items, *_ = self.accesses[0].place
        assert actor
        if items and self.within:
            both = items.row, items.column
            return [self.sums.of(x) for x in both[self.sums.rows == 1 :]]
        return [self.sums.of(x) for x in actor.args[1:]]

    @cached_property
    def shared(self) -> int:
        """The highest level of what it has in common with its rivals."""
        _, items, _, _, loops = self.accesses[0].place
        if not items or not self.within:
            return LAUNCH
        return ITEM - 1 if items.barrier or not loops else GROUP + loops - 1

    @cached_property
    def facts(self) -> list[Constraint]:
        first, *others = [(*x.place.guards, *x.place.checks) for x in self.accesses]
        common = set(first).intersection(*others)
        found = (x for guard in first if guard in common for x in self.sums.constraints(guard))
        return self.sums.relevant([*(self.subscripts or ()), *self.coordinates], found)

    def likeness(self) -> Hashable:
        """Equal for touches whose subscripts differ by constants."""
        access = self.accesses[0]
        terms = (frozenset(x for x in total.items() if x[0]) for total in self.subscripts or ())
        return access.kind, bool(access.update), access.place[:2], *terms


def _hull(members: list[_Touch]) -> _Touch:
    """One touch that stands for any of several that are alike."""
    first = members[0]
    if len(members) == 1:
        return first
    subscripts = []
    for column in zip(*(x.subscripts or () for x in members), strict=True):
        constants = [total.get(ONE, 0) for total in column]
        low, high = min(constants), max(constants)
        spread = first.sums.fresh(low, high) if low < high else low
        subscripts.append(plus(plus(column[0], -constants[0]), spread))
    accesses = [x.accesses[0] for x in members]
    return _Touch(first.sums, accesses, tuple(subscripts) or None, first.within)


def _clash(a: _Touch, b: _Touch, commuting: bool) -> bool:
    """Whether the two would race if they met; or else, whether they would have to be atomics."""
    p, q = a.accesses[0], b.accesses[0]
    if p.kind != q.kind or p.kind == Kind.SOLE:
        return not commuting
    if p.kind == Kind.STORE:
        shared = min(a.shared, b.shared)
        uniform = all(a.sums.survey.level(value) <= shared for value in p.values)
        same = uniform and all(x.values == p.values for x in (*a.accesses, *b.accesses))
        return not commuting and not same
    return commuting and bool(p.update or q.update)


def _step(access: Access) -> int:
    """What an access adds to its cell, if it is an atomic that adds a constant; or else 0."""
    atomic = access.statement
    if isinstance(atomic, Value) and atomic.op == "atomic_add" and atomic.args[1].op == "constant":
        return int(atomic.args[1].detail)
    return 0
