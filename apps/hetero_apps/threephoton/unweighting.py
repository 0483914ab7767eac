"""Events of equal weight, by keeping each with the probability weight/maximum.

The maximum is not known beforehand. A first pass assumes one, and whenever a weight exceeds it,
raises it and begins again. The events come from a second pass, in which no weight is over it.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.clusters.ranks import rank
from hetero.errors import InputError
from hetero.host.files import replacing, require_writable
from hetero.language.types import Integer, Real
from hetero.runtime.collecting.records import Emitter
from hetero.runtime.reductions.chunks import Progress
from hetero_apps.threephoton.event import Setup, generate_event, setup_for
from hetero_apps.threephoton.lhe import write_lhe
from hetero_apps.threephoton.parameters import Parameters, parse_number, require_finite_cuts
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.run import Engine
from hetero_apps.threephoton.streams import Philox

_MARGIN = 1.2  # of the maximum over the largest weight seen
_MAX_COUNT = 10**11
_TRIALS_AT_ONCE = 2**19
_SPARE_DRAW = 3  # the photons take 0, 1 and 2


@ht.kernel
def trial(index: Integer, stream: Philox, setup: Setup, maximum: Real, kept: Emitter) -> Real:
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
        """Write a Les Houches file, compressed if its name ends in .gz. Only rank 0 writes."""
        batches = (photons for _, photons in self._trials(progress))
        if rank():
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
        stream = Philox(np.uint64(self.result.parameters.seed))
        setup = setup_for(self.result.parameters)
        kept = ht.Records(((np.float64,) * 4,) * 3, capacity=_TRIALS_AT_ONCE)
        start = done = 0
        while done < self.count:
            stop = start + min(max(start, ht.BLOCK), _TRIALS_AT_ONCE)
            arguments = stream, setup, self.maxima[-1], kept
            partial = self.device.partial(trial, range(start, stop), *arguments, op="max")
            photons = np.transpose(partial.records[0], (2, 0, 1))[: self.count - done]
            start, done = stop, done + len(photons)
            yield float(partial.value), photons
            if progress:
                progress(done, self.count)


def checked_count(count: object, parameters: Parameters) -> int:
    """The number of events to unweight, if that can be done with these parameters."""
    if parameters.legacy:
        raise InputError("legacy weights count the interference twice. Unweight without legacy.")
    require_finite_cuts(parameters, "weights have no maximum")
    return int(parse_number("unweighted", count, 1, _MAX_COUNT, whole=True))


def unweight(
    result: Result, count: int, device: Engine | None = None, *, progress: Progress | None = None
) -> Unweighted:
    """Find `count` events of equal weight with a result's parameters; the same ones anywhere."""
    count = checked_count(count, result.parameters)
    if not result.cross_section.value > 0:
        raise InputError("σ is 0, so there are no events to unweight. Loosen the cuts.")
    sample = Unweighted(result, count, device or ht.device(), maxima=(math.inf,))
    largest, _ = next(sample._trials())
    sample = replace(sample, maxima=(_MARGIN * max(largest, result.cross_section.value),))
    while True:
        weights = (largest for largest, _ in sample._trials(progress))
        excess = next((weight for weight in weights if weight > sample.maxima[-1]), None)
        if excess is None:
            return sample
        sample = replace(sample, maxima=(*sample.maxima, _MARGIN * excess))
