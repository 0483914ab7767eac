"""The sample that a seed stands for."""

from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from .array_kernels import random_array_sample
from .kernels import Groups, Scalars
from .own_types import OwnTypes
from .sample import Replay
from .smooth import Derivatives

SIZE = 6
"""About how many operators and statements are drawn for a kernel, unless another size is asked."""


class Family(NamedTuple):
    write: object
    seeds: int
    """Its share of them."""
    batch: int
    """How many kernels usually share a compilation."""


def _by(writer):
    return lambda random, count, size: writer(random).sample(count, size)


def _recorded(random, count, size):
    sample = random.choice([Scalars, Scalars, Scalars, Groups, OwnTypes])(random).sample(
        count, size
    )
    replays = {}
    for k in sample.kernels:
        others = random.choices(range(count), k=random.randrange(3))
        replays[k] = Replay((k, *others), random.choice([1, 2, 3, 5, 12]))
    return replace(sample, family="recordings", replays=replays)


FAMILIES = {
    "scalars": Family(_by(Scalars), 8, 12),
    "groups": Family(_by(Groups), 2, 4),
    "arrays": Family(random_array_sample, 3, 3),
    "teams": Family(partial(random_array_sample, for_teams=True), 3, 1),
    "types": Family(_by(OwnTypes), 3, 10),
    "derivatives": Family(_by(Derivatives), 2, 8),
    "recordings": Family(_recorded, 2, 8),
}


def sample_for(seed, families=FAMILIES, size=SIZE, batch=None):
    """One sample in five has a lone kernel, since the compiler treats small ones differently."""
    random = Random(seed)
    (name,) = random.choices(list(families), [FAMILIES[name].seeds for name in families])
    usual = 1 if random.randrange(5) == 0 else FAMILIES[name].batch
    return FAMILIES[name].write(random, batch or usual, size)
