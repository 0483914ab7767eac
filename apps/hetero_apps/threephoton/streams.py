"""Where events get their photons, and their weights against flat phase space."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from hetero.language.types import Array, Integer, Real
from hetero_apps.threephoton import knuth
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.sampling import channels_for
from hetero_kernels import random
from hetero_kernels.channels import Mixture
from hetero_kernels.phase_space import Momentum, rambo

Drawn: TypeAlias = tuple[Sequence[Momentum], Real | None]
"""Three photons and their weight, which flat sampling does without."""

_RECORDED_EVENTS = 2**19  # 25 MB of numbers


class Philox(NamedTuple):
    """The default stream, which each event computes for itself."""

    seed: Integer

    def photons(self, event: Integer, energy: Real) -> Drawn:
        return rambo(energy, [random.uniform4(self.seed, event, k) for k in range(3)]), None


class Adapted(NamedTuple):
    """The same numbers, and one more that chooses a channel."""

    seed: Integer
    channels: Mixture

    def photons(self, event: Integer, energy: Real) -> Drawn:
        uniforms = [u for k in range(4) for u in random.uniform4(self.seed, event, k)]
        return self.channels.point([uniforms[12], *uniforms[:12]])


class Recorded(NamedTuple):
    """A stretch of the original program's stream, which begins at the event `first`."""

    first: Integer
    numbers: Array

    def photons(self, event: Integer, energy: Real) -> Drawn:
        start = 12 * (event - self.first)
        uniforms = [self.numbers[start + k] * 1e-9 for k in range(12)]
        return rambo(energy, [uniforms[k : k + 4] for k in (0, 4, 8)]), None


Stream = Philox | Adapted | Recorded


def stream_for(parameters: Parameters) -> Philox | Adapted:
    """That of any run but a legacy one."""
    seed = np.uint64(parameters.seed)
    return Philox(seed) if parameters.sampled == "flat" else Adapted(seed, channels_for(parameters))


def stretches(parameters: Parameters, events: range) -> Iterator[tuple[range, Stream]]:
    """Consecutive parts of `events`, each with its stream, in constant memory."""
    if not parameters.legacy:
        yield events, stream_for(parameters)
        return
    # The cuts are at the same events in every run, so that a checkpoint finds its stretches again.
    for cut in range(events.start - events.start % _RECORDED_EVENTS, events.stop, _RECORDED_EVENTS):
        part = range(first := max(cut, events.start), min(cut + _RECORDED_EVENTS, events.stop))
        yield part, Recorded(first, knuth.numbers(12 * first, 12 * len(part)))
