"""How an access claims its cell, in one word of *shadow* memory, and what makes a claim a race.

From its top, a word holds who made the last claim that changed it, a detail, and a state:

| field | |
|---|---|
| actor | the launch's `floor` plus the key of the index. Words below the floor are stale |
| detail | a hash of the value that a store stored; for another access, the number of its `Site` |
| state | the first `Site`, whether several actors share the cell, and their one `Kind` |

Where items may race too, the actor is a group, a count of its barriers and an item, and there are
two states: that among the items since the last barrier, above that among the groups.

The functions here take Python ints, for an interpreter, or words that emit IR as they compute.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from hetero.compiler import faults
from hetero.compiler.ir import Span
from hetero.compiler.races.accesses import Kind
from hetero.errors import RaceError
from hetero.language.groups import ITEM_BITS

Word: TypeAlias = Any
Where: TypeAlias = Callable[[Word, Word, Word], Word]

RACE = faults.Site(RaceError, "")
"""Its value is the word that was met, with `TOP` set, and its limit is a `Ledger.culprit`."""
TOP = 2**63
"""No word reaches it."""
SHARING, BALANCE, FIRST_WORD = range(3)
"""Word 0 is set to the floor if two stores share a cell, and word 1 tells how a rehearsal went."""
CLAIMING, REHEARSING, REHEARSED = range(3)
"""The stages. Once rehearsed, a launch claims nothing if the balance is 0."""
READS, WRITES, UPDATES, ATOMICALLY = "reads", "writes", "updates", "atomically updates"

_KIND, _SHARED, _STATE_BITS = 7, 8, 4
_GOLDEN = 0x9E3779B97F4A7C15
_ALL = 2**64 - 1


class Site(NamedTuple):
    """An access in the source."""

    array: int
    verb: str
    kind: Kind
    span: Span | None
    by_item: bool


class Watched(NamedTuple):
    """An array whose cells have words."""

    number: int
    region: int
    """The first of the arrays that it shares its words with."""
    words: int
    """For each element."""
    gaps: int
    """The axes that it is packed by, if its cells lie far apart; or 0."""
    name: str = ""
    shape: tuple[int, ...] = ()
    span: Span | None = None
    """These three describe a local array, which has words for each group."""


class Scale(NamedTuple):
    """What a launch passes first. For each `Watched` there follow the scalars of `word_of`."""

    floor: Word
    shift: Word
    """Where the actor begins."""
    phase_bits: Word
    hashed: Word
    """Whether details are wide enough to tell values apart. If not, no store shares a cell."""
    stage: Word
    counts: Word
    """In a rehearsal, the byte of the shadow in which the first index counts its cells."""


class Rival(NamedTuple):
    site: Site
    key: int | None
    """None if it is no longer known."""


@dataclass(frozen=True)
class Ledger:
    """The form of one program's words."""

    arrays: tuple[Watched, ...]
    sites: tuple[Site, ...]
    site_bits: int
    item_bits: int
    phase_bits: int
    """The most that are of use; 0 if only indices or groups can race."""
    rehearses: bool
    """See `hetero.runtime.races.rehearsal`."""
    is_crowded: bool
    """Whether the claims are most of the work. Vectors would then only be slow to compile."""

    @property
    def memories(self) -> int:
        """The shadow, and for a rehearsal the same again as bytes."""
        return 1 + self.rehearses

    @property
    def state_bits(self) -> int:
        return (_STATE_BITS + self.site_bits) * (2 if self.phase_bits else 1)

    def sites_with(self, array: int) -> list[Site]:
        """The sites that an array's words may name, by their numbers."""
        regions = {x.number: x.region for x in self.arrays}
        return [site for site in self.sites if regions[site.array] == regions[array]]

    def actor(self, scale: Scale, key: Word, phase: Word = 0, item: Word = 0) -> Word:
        """The top of a claim, for the key of an index or the number of a group."""
        if self.phase_bits:
            count = phase & (1 << scale.phase_bits) - 1
            key = (key << scale.phase_bits | count) << self.item_bits | item
        return scale.floor + (key << scale.shift)

    def claim(self, scale: Scale, actor: Word, site: int, kind: Kind, bits: Sequence[Word]) -> Word:
        """The word for a cell that was free. `bits` are those of a stored value."""
        state = site << _STATE_BITS | kind
        state |= state << self.state_bits // 2 if self.phase_bits else 0
        if kind != Kind.STORE:
            return actor | (site << self.state_bits | state)
        mixed = 0
        for part in bits:  # the high half of a float64 has to reach all the bits of the hash too
            mixed = (mixed + (part ^ part >> 32)) * _GOLDEN & _ALL
        detail = mixed >> 64 - scale.shift >> self.state_bits
        return actor | detail << self.state_bits | state

    def merged(
        self, scale: Scale, old: Word, claim: Word, kind: Kind, among: str, where: Where
    ) -> tuple[Word, Word]:
        """A cell's word after a claim, and whether the claim is sound.

        `among` is "items" for a local array, "groups" outside an items loop, and otherwise "all".
        """
        apart, width = old ^ claim, _STATE_BITS + self.site_bits
        same_detail = (apart & (1 << scale.shift) - 1) >> self.state_bits == 0
        shares = same_detail & (scale.hashed != 0) if kind == Kind.STORE else kind != Kind.SOLE

        def step(level: int, fresh: Word, same: Word) -> tuple[Word, Word]:
            before, mine = (x >> level * width & (1 << width) - 1 for x in (old, claim))
            alike, alone = before & _KIND == kind, same & (before & _SHARED == 0)
            own = where(alike, before, (before if kind == Kind.READ else mine) | Kind.SOLE)
            after = where(fresh, mine, where(alone, own, before | _SHARED))
            return after << level * width, fresh | alone | (alike & shares)

        stale, actors = old < scale.floor, apart >> scale.shift
        if self.phase_bits:
            phases = actors >> self.item_bits
            outer, sound = step(0, stale | (among == "items"), phases >> scale.phase_bits == 0)
            inner, also = step(1, (phases != 0) | (among == "groups"), actors == 0)
            states, sound, recent = outer | inner, sound & also, phases == 0
        else:
            (states, sound), recent = step(0, stale, actors == 0), old >= scale.floor
        mask = (1 << self.state_bits) - 1
        idle = recent & (states == old & mask) & (same_detail | (kind != Kind.STORE))
        idle |= (old >= scale.floor) & (old & _SHARED != 0)
        return where(idle, old, claim & _ALL - mask | states), sound

    def is_shared(self, word: Word) -> Word:
        return word & (_SHARED | (_SHARED << self.state_bits // 2 if self.phase_bits else 0)) != 0

    def culprit(self, site: Site, offset: Word) -> Word:
        """One number for an access and the offset of its element."""
        return offset * len(self.sites) + self.sites.index(site)

    def is_between_items(self, scale: Scale, word: int, key: int) -> bool:
        """Whether the race that a word tells of is within the group that found it."""
        group = (word % TOP - scale.floor) >> scale.shift + self.item_bits + scale.phase_bits
        return group == key >> ITEM_BITS and not word & _SHARED

    def rival(self, scale: Scale, word: int, site: Site, key: int, in_groups: bool) -> Rival:
        """The earlier access that a word tells of, which the one at `site` races with."""
        actor, state, own = (word % TOP - scale.floor) >> scale.shift, word, key
        if in_groups:
            group, item = actor >> self.item_bits + scale.phase_bits, actor % 2**self.item_bits
            if self.is_between_items(scale, word, key):
                actor, state = group << ITEM_BITS | item, word >> self.state_bits // 2
            else:
                actor, own = (x | 2**ITEM_BITS - 1 for x in (group << ITEM_BITS, key))
        is_latest = state & _SHARED and state & _KIND != Kind.STORE and actor != own
        number = word >> self.state_bits if is_latest else state >> _STATE_BITS
        earlier = self.sites_with(site.array)[number % 2**self.site_bits]
        return Rival(earlier, None if actor == own else actor)


def scalars_of(array: Watched) -> int:
    return 2 + 2 * array.gaps


def word_of(array: Watched, scalars: Sequence[Word], offset: Word) -> Word:
    """Where an element's first word is.

    The scalars are the array's lowest offset, its first word, and for each of its `gaps`, from the
    largest down, a stride and the words that one step along it skips.
    """
    lowest, first, *axes = scalars
    rest = offset - lowest
    for stride, skipped in zip(axes[::2], axes[1::2], strict=True):
        steps = rest // stride
        first, rest = first + steps * skipped, rest - steps * stride
    return first if axes else first + rest * array.words
