"""Where events get their random numbers: four uniforms for each photon."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hetero.language.types import Array, Integer, Real
from hetero_apps.threephoton import knuth
from hetero_apps.threephoton.parameters import Parameters
from hetero_kernels import random

_RECORDED_EVENTS = 2**19  # 25 MB of numbers


class Philox(NamedTuple):
    """The default stream, which each event computes for itself."""

    seed: Integer

    def uniforms(self, event: Integer, photon: int) -> Sequence[Real]:
        return random.uniform4(self.seed, event, photon)


class Recorded(NamedTuple):
    """A stretch of the original program's stream, which begins at the event `first`."""

    first: Integer
    numbers: Array

    def uniforms(self, event: Integer, photon: int) -> Sequence[Real]:
        start = 12 * (event - self.first) + 4 * photon
        return [self.numbers[start + k] * 1e-9 for k in range(4)]


Stream = Philox | Recorded


def stretches(parameters: Parameters, events: range) -> Iterator[tuple[range, Stream]]:
    """Consecutive parts of `events`, each with its stream, in constant memory."""
    if not parameters.legacy:
        yield events, Philox(np.uint64(parameters.seed))
        return
    # The cuts are at the same events in every run, so that a checkpoint finds its stretches again.
    for cut in range(events.start - events.start % _RECORDED_EVENTS, events.stop, _RECORDED_EVENTS):
        part = range(first := max(cut, events.start), min(cut + _RECORDED_EVENTS, events.stop))
        yield part, Recorded(first, knuth.numbers(12 * first, 12 * len(part)))
