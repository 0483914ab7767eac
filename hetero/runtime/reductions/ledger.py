"""The finished part of a reduction, in whatever order its chunks come in."""

from dataclasses import replace

from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.shares import Share, added


class Ledger:
    """Keeps one partial result for each run of consecutive units.

    So entering a chunk costs the same however many others are under way, and there are never more
    runs than gaps.
    """

    def __init__(self, units: range, nothing: Partial) -> None:
        self.units, self.nothing = units, nothing
        self.count = 0
        """The number of indices finished."""
        self.fences: list[int] = []
        """Units, in order, at which chunks are to be cut."""
        self._runs: dict[int, tuple[range, Partial]] = {}
        self._starts: dict[int, int] = {}
        """Where the run starts that stops at a unit."""
        self._shares: dict[tuple[int, int, str], Share] = {}

    def enter(self, units: range, partial: Partial, share: Share) -> None:
        """Add the result for some units that were missing."""
        start, stop = self._starts.pop(units.start, units.start), units.stop
        partial = (self._runs[start][1] if start < units.start else self.nothing).merge(partial)
        if following := self._runs.get(stop):
            stop, partial = following[0].stop, partial.merge(following[1])
        self._runs[start], self._starts[stop] = (range(start, stop), partial), start
        self._runs.pop(units.stop, None)
        self.count += share.indices
        earlier = self._shares.get(share[:3])
        self._shares[share[:3]] = added([earlier, share])[0] if earlier else share

    def runs(self) -> list[tuple[range, Partial]]:
        """In order. They are right even if a signal cut `enter` short."""
        runs: list[tuple[range, Partial]] = []
        for start in sorted(self._runs):
            if not runs or start >= runs[-1][0].stop:
                runs.append(self._runs[start])
        return runs

    def missing(self) -> list[range]:
        """The gaps between the runs, in order, cut at the fences."""
        edges = [edge for units, _ in self.runs() for edge in (units.start, units.stop)]
        # A fence is an empty run.
        edges = sorted([self.units.start, *edges, *self.fences, *self.fences, self.units.stop])
        return [gap for gap in map(range, edges[::2], edges[1::2]) if gap]

    def total(self) -> Partial:
        """The result, once nothing is missing."""
        partial = self._runs[self.units.start][1] if self.units else self.nothing
        return replace(partial, shares=added(self._shares.values()))
