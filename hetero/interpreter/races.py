"""Finds two indices, or two items between barriers, whose order would decide what a cell holds."""

from typing import NamedTuple

from hetero.compiler.faults import Fault, Site
from hetero.errors import LaunchError
from hetero.language.kernel import built_in

built_in(globals(), plain=True)

READ, WRITE, ATOMIC = "reads", "writes", "atomically updates"
_CONFLICTS = {READ: (WRITE,), WRITE: (WRITE, READ, ATOMIC), ATOMIC: (WRITE,)}
"""A read may meet an atomic update: that it sees the old value or the new is what atomics mean."""
_MAX_CELLS = 2**21
"""Remembering one access takes about 100 bytes. Past this many, the earlier ones are forgotten."""


class Actor(NamedTuple):
    """Who is running. Outside a launch of groups, each index counts as a group."""

    key: int
    """What its faults are filed under."""
    group: int
    phase: int = 0
    """How many barriers its group has passed."""

    def races_with(self, other: "Actor") -> bool:
        return self.group != other.group or (self.phase == other.phase and self.key != other.key)


class Watch:
    """Who is running, and who has touched each address during this launch."""

    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self.actor = Actor(0, 0)
        self._seen: dict[str, dict[int, Actor]] = {access: {} for access in _CONFLICTS}
        self._reserved = 0

    def reserve(self, nbytes: int) -> int:
        """An address for a local array that no other array, live or freed, has had."""
        self._reserved -= nbytes
        return self._reserved

    def become(self, key: int, *, after_barrier: bool = False) -> None:
        """Go on as another item of the same group, or as the group itself."""
        self.actor = Actor(key, self.actor.group, self.actor.phase + after_barrier)

    def rival(self, access: str, address: int, unchanged: bool = False) -> tuple[str, Actor] | None:
        """Note an access, and return an earlier one that it races with.

        Writes that leave the cell `unchanged` agree with the write before them, in any order.
        """
        actor = self.actor
        for earlier in _CONFLICTS[access]:
            other = self._seen[earlier].get(address)
            if other and other.races_with(actor) and not (unchanged and earlier == WRITE):
                return earlier, other
        # Actors run one after another, so the first of those that a later one could race with will
        # do for all of them.
        seen = self._seen[access]
        first = seen.get(address)
        if first is None or (first.group == actor.group and first.phase != actor.phase):
            if len(seen) >= _MAX_CELLS:
                seen.clear()
            seen[address] = actor
        return None


def race(access: str, cell: str, slot: int | None, earlier: str, other: Actor) -> Fault:
    problem = (
        f"this {access} cell {cell} of {{array}}, which {{other}} {earlier} too, so the result "
        "depends on their order. Give each its own cell, or use `ht.atomic`, another items loop "
        "or another launch"
    )
    return Fault(Site(LaunchError, problem, array=slot), limit=other.key)


def unwritten(cell: str) -> Fault:
    problem = (
        f"cell {cell} of a `group.local` array is read before anything has written it. "
        "Such an array starts undefined, so fill it in an earlier items loop"
    )
    return Fault(Site(LaunchError, problem))
