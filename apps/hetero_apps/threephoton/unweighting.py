"""Events of equal weight, by keeping each with the probability weight/maximum.

The maximum comes from the events of the integration run, whatever number is to be kept: one that
came from the sample's own trials would be too low for a small sample, and starve its tail. A first
pass over the trials raises it if a weight still exceeds it. The events come from a second.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import hetero as ht
from hetero import InputError
from hetero.cli import replacing, require_writable
from hetero.language.types import Integer, Real
from hetero.settings import Setting, checked
from hetero_apps.threephoton.event import Setup, generate_event, setup_for
from hetero_apps.threephoton.lhe import write_lhe
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.run import Engine, Progress
from hetero_apps.threephoton.streams import Philox

_MARGIN = 1.2  # of the maximum over the largest weight seen
_COUNT = Setting(int, Meta(ge=1, le=10**11))
_MOST_SEARCHED = 2**28  # of a longer run's events; more would cost time and remove no bias
_LEAST_YIELD = 1000
"""The maximum is sought among events enough to yield this many, so that weights over it hold about
one part in so many of σ."""
_TRIALS_AT_ONCE = 2**19
_SPARE_DRAW = 3  # the photons take 0, 1 and 2


@ht.kernel
def trial(index: Integer, stream: Philox, setup: Setup, maximum: Real, kept: ht.Emitter) -> Real:
    """Keep an event or not, and return its weight."""
    event = generate_event(index, stream, setup)
    if stream.uniforms(index, _SPARE_DRAW)[0] * maximum < event.weight:
        # A quarter turn about y takes the electron from −x to +z.
        kept.emit(tuple([(p.z, p.y, -p.x, p.e) for p in event.photons]))
    return event.weight


@dataclass(frozen=True)
class Unweighted:
    """`count` events of equal weight. On a cluster, all ranks must call its methods alike."""

    result: Result
    count: int
    device: Engine
    maxima: tuple[float, ...]
    """Each maximum weight that was assumed, in pb. Weights exceeded all but the last."""

    @property
    def efficiency(self) -> float:
        """The expected share of trials that are kept."""
        return self.result.cross_section.value / self.maxima[-1]

    def batches(self) -> Iterator[NDArray[np.float64]]:
        """Arrays of shape (events, 3, 4): each photon's x, y, z and E, the electron along +z."""
        for _, photons in self._trials():
            yield photons

    def write(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Write a Les Houches file, compressed if it is named .gz. Of a cluster, rank 0 writes."""
        batches = (photons for _, photons in self._trials(progress))
        if isinstance(self.device, ht.Cluster) and self.device.rank:
            for _ in batches:
                pass
            return
        require_writable(Path(path))
        with replacing(Path(path)) as scratch:
            compressed = Path(path).suffix.lower() == ".gz"
            write_lhe(scratch, self.result, self.to_json(), batches, compressed=compressed)

    def to_json(self) -> dict[str, Any]:
        """How the events were chosen."""
        return {
            "events": self.count,
            "maximum_weight_pb": self.maxima[-1],
            "exceeded_maxima_pb": list(self.maxima[:-1]),
            "efficiency": self.efficiency,
        }

    def _trials(self, progress: Progress | None = None) -> Iterator[tuple[float, NDArray[Any]]]:
        """For each range of trials until there are enough, the largest weight and those kept."""
        start = done = 0
        while done < self.count:
            stop = start + min(max(start, ht.BLOCK), _TRIALS_AT_ONCE)
            partial = _tried(
                self.result.parameters, range(start, stop), self.maxima[-1], self.device
            )
            photons = np.transpose(partial.records[0], (2, 0, 1))[: self.count - done]
            start, done = stop, done + len(photons)
            yield float(partial.value), photons
            if progress:
                progress(done, self.count)


def checked_count(count: object, parameters: Parameters) -> int:
    """The number of events to unweight, if that can be done with these parameters."""
    if parameters.legacy:
        raise InputError("legacy weights count the interference twice. Unweight without legacy.")
    if parameters.events < 2:
        raise InputError("One event gives σ no error for the file's header. Raise events.")
    return int(checked("unweighted", count, _COUNT))


def unweight(
    result: Result, count: int, device: Engine | None = None, *, progress: Progress | None = None
) -> Unweighted:
    """Find `count` events of equal weight with a result's parameters; the same ones anywhere."""
    count = checked_count(count, result.parameters)
    if not result.cross_section.value > 0:
        raise InputError("σ is 0, so there are no events to unweight. Loosen the cuts.")
    device = device or ht.device()
    sample = Unweighted(result, count, device, (_MARGIN * _largest_weight(result, device),))
    while True:
        weights = (largest for largest, _ in sample._trials(progress))
        excess = next((weight for weight in weights if weight > sample.maxima[-1]), None)
        if excess is None:
            return sample
        sample = replace(sample, maxima=(*sample.maxima, _MARGIN * excess))


def _largest_weight(result: Result, device: Engine) -> float:
    """That among the run's events, which go on if they are too few to have met the tail."""
    parameters, largest, searched = result.parameters, 0.0, 0
    enough = max(min(parameters.events, _MOST_SEARCHED), _LEAST_YIELD)
    while searched < enough:
        stop = ht.BLOCK * math.ceil(enough / ht.BLOCK)
        found = _tried(parameters, range(searched, stop), math.inf, device)
        largest, searched = max(largest, float(found.value)), stop
        enough = math.ceil(_LEAST_YIELD * largest / result.cross_section.value)
    return largest


def _tried(parameters: Parameters, events: range, maximum: float, device: Engine) -> ht.Partial:
    """The largest weight of some events, with a record of each that is kept."""
    kept = ht.Records(((np.float64,) * 4,) * 3, capacity=_TRIALS_AT_ONCE)
    arguments = Philox(np.uint64(parameters.seed)), setup_for(parameters), maximum, kept
    return device.partial(trial, events, *arguments, op="max")
