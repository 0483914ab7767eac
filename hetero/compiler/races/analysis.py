"""What a kernel needs in order to be safe, given what is known of its launch."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hetero.compiler import ir
from hetero.compiler.races import marks
from hetero.compiler.races.accesses import Access, Kind, Overlap, Region, Survey
from hetero.compiler.races.dependence import Dependence
from hetero.compiler.races.polynomials import Given, Polynomials
from hetero.compiler.races.proof import Proof
from hetero.language.groups import Shape


class Watch(NamedTuple):
    """What a variant of a program does about races. A region goes by its first array's number."""

    overlaps: tuple[Overlap, ...] = ()
    atomic: tuple[int, ...] = ()
    """The regions whose updates become atomics."""
    checked: tuple[int, ...] = ()
    """Those whose accesses claim their cells."""
    by_item: bool = False
    """Whether the items of one group have to be told apart."""
    sparse: tuple[int, ...] = ()
    """Those of the checked whose cells lie so far apart that their words are packed."""


@dataclass(frozen=True)
class Hazards:
    """What is left after the proof. A scalar goes by its place from the end, as −1 for the last."""

    watch: Watch | None = None
    """None if the plain program is safe."""
    factors: tuple[int, ...] = ()
    """The scalars that are most likely to complete the proof."""
    deciding: tuple[int, ...] = ()
    """All that decide which cells the doubtful accesses touch."""
    repeatable: bool = False
    """Whether nothing else does but the space, so that one clean run vouches for the next."""
    used: tuple[int, ...] = ()
    changed: tuple[int, ...] = ()
    """Which of its own arrays the kernel accesses, and which it writes to."""


class Analysis:
    def __init__(
        self, function: ir.Function, size: Shape, own: int, overlaps: tuple[Overlap, ...] = ()
    ) -> None:
        """The last `own` scalars are the kernel's."""
        self._own = own
        self.survey, self.size, self._overlaps = Survey(function, overlaps), size, overlaps
        vouched = self.survey.marked(marks.Vouched)
        self.regions = [
            region
            for region in self.survey.regions
            if any(x.writes for x in region.accesses)
            and not vouched.issuperset(x.memory for x in region.arrays)
        ]
        for region in self.regions:
            self._admit_to_atomics(region)

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.survey.function)

    def hazards(self, given: Given, *, checks: bool) -> Hazards:
        """Without `checks`, as in fast mode, only the updates are seen to."""
        count = len(self.survey.function.scalars)
        scalars = {count + k: value for k, value in given.scalars.items()}
        sums = Polynomials(self.survey, self.size, given._replace(scalars=scalars))
        proof = Proof(self.survey, sums)
        regions = [x for x in self.regions if checks or any(y.update for y in x.accesses)]
        doubts = {region: proof.doubt(region) for region in regions}
        checked = [region for region, doubt in doubts.items() if checks and any(doubt[:2])]
        atomic = [region for region, doubt in doubts.items() if doubt.updates_meet]
        accesses = [x for region in self.survey.regions for x in region.accesses]
        arrays = _numbers(accesses), _numbers(x for x in accesses if x.writes)
        if not checked and not atomic:
            return Hazards(None, (), (), False, *arrays)
        by_item = any(doubts[region].between_items for region in checked)
        numbers = (tuple(x.number for x in some) for some in (atomic, checked))
        watch = Watch(self._overlaps, next(numbers), next(numbers), by_item)
        sources = self.deciding(x for region in (*checked, *atomic) for x in region.accesses)
        loaded = self.deciding(x for region in checked for x in region.accesses)
        repeatable = not loaded & self.dependence.contents(self.survey.function.memories)
        factors = self._scalars(sources & self.dependence.of(*sums.wanted))
        return Hazards(watch, factors, self._scalars(sources), repeatable, *arrays)

    def deciding(self, accesses: Iterable[Access]) -> int:
        """The sources of whether and where some accesses are made."""
        sources, dependence = 0, self.dependence
        for access in accesses:
            sources |= dependence.of(access.offset) | dependence.control[access.statement]
        return sources

    def reach(self) -> dict[int, list[int]]:
        """For each argument, the axes of the space along which it is read away from the index."""
        sums, found = Polynomials(self.survey, self.size, Given()), dict[int, set[int]]()
        for access in (x for region in self.survey.regions for x in region.accesses):
            assert access.place.actor
            index = [sums.of(x) for x in access.place.actor.args[1:]]
            if access.kind != Kind.STORE and len(access.array.extents) > len(index):
                own = sums.subscripts(access) or (None,) * len(index)
                axes = {k for k, x in enumerate(index) if own[k - len(index)] != x}
                found.setdefault(access.array.number, set()).update(axes)
        return {number: sorted(axes) for number, axes in found.items() if axes}

    def overwritten(self) -> list[int]:
        """The arguments in which each index is sure to store to its own cell."""
        sums, found = Polynomials(self.survey, self.size, Given()), set()
        for access in (x for region in self.survey.regions for x in region.accesses):
            actor, is_certain = access.place.actor, not access.place.guards
            is_store = access.kind == Kind.STORE and not self.survey.in_groups
            index = tuple(map(sums.of, actor.args[1:])) if actor else ()
            if is_store and is_certain and sums.subscripts(access) == index:
                found.add(access.array.number)
        return sorted(found)

    def _scalars(self, sources: int) -> tuple[int, ...]:
        """Those of the kernel's own that are no offset or stride, which change no subscript."""
        extents = self.dependence.of(*(x for y in self.survey.arrays.values() for x in y.extents))
        count = len(self.survey.function.scalars)
        places = (k - count for k in self.dependence.scalars(sources & ~extents))
        return tuple(k for k in places if -k <= self._own)

    def _admit_to_atomics(self, region: Region) -> None:
        """Let reads and sums share cells with atomics, where the order then decides no number.

        A read may spare an atomic, as in `if x > best[0]`, or begin a compare-and-swap.
        """
        atomics = [x.statement for x in region.accesses if x.kind == Kind.ATOMIC]
        others = {x.kind for x in region.accesses} - {Kind.ATOMIC, Kind.STORE, Kind.SOLE}
        memories = {array.memory for array in region.arrays}
        if not atomics or len(others) != 1:
            return
        if others == {Kind.READ}:
            is_stored = self._stored.contents(memories) & ~self._stored.order & self._stored.stored
            admitted = not is_stored or bool(memories & self.survey.marked(marks.Swapped))
        else:
            adding = all(isinstance(x, ir.Value) and x.op == "atomic_add" for x in atomics)
            admitted = adding and others == {Kind.ADD}
        for access in region.accesses if admitted else ():
            access.kind = Kind.ATOMIC if access.kind in others else access.kind

    @cached_property
    def _stored(self) -> Dependence:
        return Dependence(self.survey.function, through_control=False)


def _numbers(accesses: Iterable[Access]) -> tuple[int, ...]:
    return tuple(sorted({x.array.number for x in accesses if not x.array.local}))
