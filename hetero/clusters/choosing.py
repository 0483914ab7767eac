"""From a spec to each rank's share of its machine's devices."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from hetero.clusters import ranks
from hetero.clusters.allotment import Claim, allot
from hetero.clusters.cluster import Cluster
from hetero.clusters.mailbox import wait_for
from hetero.host.cores import core_count, own_cores, quota
from hetero.pool.choosing import pool_of
from hetero.pool.pool import host_opener
from hetero.selection.choices import (
    Choice,
    choices_for,
    choices_of,
    opened_from,
    sharing,
)
from hetero.selection.config import Settings
from hetero.selection.opening import require_usable, shared_device
from hetero.selection.requests import Named, Request, first_available, wanted
from hetero.selection.specs import Spec


def cluster(spec: Named = None, *, fast: bool | None = None, **options: object) -> Cluster:
    """The devices of all MPI ranks, each chosen as by `device`. Every rank must call it.

    The ranks on one machine share out its GPUs and cores. A single process needs no MPI.
    """
    world = ranks.world()
    with wanted(spec, fast, options) as requests:
        request = first_available(requests, _listed)
        if world:
            choices = _among_ranks(request.specs, request.configured, world.node)
        else:
            choices = sharing(choices_of(request), core_count())
        own = (
            pool_of(choices, request.fast).devices
            if choices[1:]
            else opened_from(choices, shared_device, request.fast)
        )
    return Cluster(own, host_opener(request.fast), world)


def _listed(request: Request) -> Request:
    """Ranks settle on a preference before they share out the cards, so before they open any."""
    for choice in choices_of(request):
        if not choice.optional:
            require_usable(choice.candidates[0], request.fast)
    return request


def _among_ranks(specs: Sequence[Spec], configured: Settings, node: Any) -> list[Choice]:
    """This rank's devices, given what the others on its machine ask for."""
    is_auto = list(specs) == [Spec("auto")]
    choices = [
        x for each in ([Spec("all")] if is_auto else specs) for x in choices_for(each, configured)
    ]
    if is_auto:
        choices = _without_lesser_cards(choices)
    cards = [x for x in choices if x.optional and not x.is_cpu]
    cpu: Literal["always", "never"] = "always" if any(x.is_cpu for x in choices) else "never"
    hardware = frozenset(choice.candidates[0].hardware for choice in cards)
    claim = Claim(own_cores(), hardware, "without a card" if is_auto else cpu, quota())
    wait_for(node.Ibarrier().Test)
    cores, allotted = allot(node.allgather(claim))[node.rank]
    kept = [
        _taking_turns(choice, node.rank)
        for choice in choices
        if choice not in cards or choice.candidates[0].hardware in allotted
    ]
    return sharing([x for x in kept if not (is_auto and allotted and x.is_cpu)], cores)


def _without_lesser_cards(choices: Sequence[Choice]) -> list[Choice]:
    """A rank with a card gives up the CPU, so the card must be able to do all that the CPU can."""
    kept = [x for x in choices if (can := x.candidates[0].capabilities).float64 and can.atomics]
    for info in (x.candidates[0] for x in choices if kept and x not in kept):
        lacks = "64-bit atomics" if info.capabilities.float64 else "float64"
        warnings.warn(f"{info.name} ({info.spec}) is left out: it lacks {lacks}.", stacklevel=1)
    return kept or list(choices)


def _taking_turns(choice: Choice, turn: int) -> Choice:
    """Where a spec fits several equal cards, each rank of a machine prefers another."""
    best, *others = choice.candidates
    equals = [best, *(x for x in others if (x.priority, x.kind) == (best.priority, best.kind))]
    own = equals[turn % len(equals)] if not (choice.is_cpu or choice.optional) else best
    return replace(choice, candidates=[own, *(x for x in choice.candidates if x is not own)])
