"""From a spec to each rank's share of its machine's devices."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from hetero.clusters import ranks
from hetero.clusters.allotment import Claim, allot
from hetero.clusters.cluster import Cluster
from hetero.clusters.mailbox import wait_for
from hetero.host.cores import own_cores
from hetero.pool.choosing import host_opener, pool_of
from hetero.selection.choices import Choice, choices_for, opened_from, sharing, wanted
from hetero.selection.config import Settings, Spec
from hetero.selection.opening import shared_device


def cluster(spec: str | None = None, *, fast: bool = False) -> Cluster:
    """The devices of all MPI ranks, each chosen as by `device`. Every rank must call it.

    The ranks on one machine share out its GPUs and cores. A single process needs no MPI.
    """
    world = ranks.world()
    with wanted(spec) as (specs, configured):
        if world:
            choices = _among_ranks(specs, configured, world.node)
        else:
            choices = [choice for each in specs for choice in choices_for(each, configured)]
            choices = sharing(choices, len(own_cores()))
        own = (
            pool_of(choices, fast).devices
            if choices[1:]
            else opened_from(choices, shared_device, fast)
        )
    return Cluster(own, host_opener(fast), world)


def _among_ranks(specs: Sequence[Spec], configured: Settings, node: Any) -> list[Choice]:
    """This rank's devices, given what the others on its machine ask for."""
    is_auto = list(specs) == [Spec("auto")]
    choices = [
        x for each in ([Spec("all")] if is_auto else specs) for x in choices_for(each, configured)
    ]
    cards = [x for x in choices if x.optional and not x.is_cpu]
    cpu: Literal["always", "never"] = "always" if any(x.is_cpu for x in choices) else "never"
    hardware = frozenset(choice.candidates[0].hardware for choice in cards)
    claim = Claim(own_cores(), hardware, "without a card" if is_auto else cpu)
    wait_for(node.Ibarrier().Test)
    cores, allotted = allot(node.allgather(claim))[node.rank]
    kept = [
        _taking_turns(choice, node.rank)
        for choice in choices
        if choice not in cards or choice.candidates[0].hardware in allotted
    ]
    return sharing([x for x in kept if not (is_auto and allotted and x.is_cpu)], cores)


def _taking_turns(choice: Choice, turn: int) -> Choice:
    """Where a spec fits several equal cards, each rank of a machine prefers another."""
    best, *others = choice.candidates
    equals = [best, *(x for x in others if (x.priority, x.kind) == (best.priority, best.kind))]
    own = equals[turn % len(equals)] if not (choice.is_cpu or choice.optional) else best
    return replace(choice, candidates=[own, *(x for x in choice.candidates if x is not own)])
