"""Who did what in a reduction."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from hetero.host.tables import Table


class Share(NamedTuple):
    """The work of one device. Work that was done twice counts for the first to finish it."""

    rank: int
    """The MPI rank that has the device; 0 in a single process."""
    member: int
    """The device's place in its rank's pool."""
    spec: str
    """The device's, or "checkpoint" for the work of earlier runs."""
    indices: int
    """How many it did."""
    seconds: float
    """How long the device was busy with them."""


def added(*reports: Iterable[Share]) -> tuple[Share, ...]:
    """One share for each device, from any number."""
    totals: dict[tuple[int, int, str], tuple[int, float]] = {}
    for share in chain(*reports):
        indices, seconds = totals.get(share[:3], (0, 0.0))
        totals[share[:3]] = indices + share.indices, seconds + share.seconds
    return tuple(Share(*device, *work) for device, work in sorted(totals.items()))


def shares_table(shares: Sequence[Share], what: str = "indices") -> Table:
    """A row for each device; `what` is the word for indices."""
    total = sum(share.indices for share in shares) or 1
    rows = [
        (x.spec, str(x.rank), f"{x.indices:,}", f"{x.seconds:.3f}", f"{x.indices / total:.1%}")
        for x in shares
    ]
    return ("device", "rank", what, "seconds", "share"), rows
