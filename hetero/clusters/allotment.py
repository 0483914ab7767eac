"""Shares out one machine's cards and cores among the ranks on it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

from hetero.host.cores import Quota

_Item = TypeVar("_Item", int, str)


class Claim(NamedTuple):
    """What one rank can reach, and would use."""

    cores: frozenset[int]
    cards: frozenset[str]
    """The `DeviceInfo.hardware` of those that it would take."""
    cpu: Literal["always", "never", "without a card"]
    quota: Quota | None = None


class Allotment(NamedTuple):
    cores: int
    """At least one, even where ranks outnumber cores."""
    cards: frozenset[str]


def allot(claims: Sequence[Claim]) -> list[Allotment]:
    """No card or core goes to two ranks. A rank that only feeds cards gets a core for each.

    Ranks that are under one quota share that too.
    """
    cards = _deal([claim.cards for claim in claims], [math.inf] * len(claims))
    limits = [
        math.inf
        if claim.cpu == "always" or (claim.cpu != "never" and not own)
        else max(1, len(own))
        for claim, own in zip(claims, cards, strict=True)
    ]
    for quota in {claim.quota for claim in claims if claim.quota}:
        reach = [frozenset(range(quota.cores * (claim.quota == quota))) for claim in claims]
        for k, hand in enumerate(_deal(reach, limits)):
            limits[k] = len(hand) if reach[k] else limits[k]
    cores = _deal([claim.cores for claim in claims], limits)
    return [Allotment(max(1, len(a)), frozenset(b)) for a, b in zip(cores, cards, strict=True)]


def _deal(reach: Sequence[frozenset[_Item]], limits: Sequence[float]) -> list[list[_Item]]:
    """Each item goes to the rank with the fewest so far, among those that reach it."""
    hands: list[list[_Item]] = [[] for _ in reach]
    items: set[_Item] = set().union(*reach)
    takers = {item: [k for k, own in enumerate(reach) if item in own] for item in items}
    for item in sorted(items, key=lambda item: (len(takers[item]), item)):
        if wanting := [k for k in takers[item] if len(hands[k]) < limits[k]]:
            hands[min(wanting, key=lambda k: len(hands[k]))].append(item)
    return hands
