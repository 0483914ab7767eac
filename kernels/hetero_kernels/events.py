"""Events of equal weight for any process, by keeping each with the probability |weight|/maximum.

The maximum is sought among many trials, whatever number is to be kept: one that came from the
sample's own trials would be too low for a small sample, and starve its tail. A first pass over the
trials raises it if a weight still exceeds it. The events come from a second.
"""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Function, Integer, Real
from hetero_kernels import lhe, random
from hetero_kernels.lhe import Batch, Particle
from hetero_kernels.operands import Engine, Progress, require_engine, whole_number
from hetero_kernels.vectors import Momentum

__all__ = ["Batch", "Events", "Particle", "unweight"]

_MARGIN = 1.2  # of the maximum over the largest weight seen
_LEAST_YIELD = 1000
"""The maximum is sought among trials enough to yield this many, so that weights over it hold about
one part in so many of σ."""
_MOST_SEARCHED = 2**36
_KEPT_AT_ONCE = 2**15
_LAST_DRAW = 2**32 - 1
_INT, _FLOAT = np.int32, np.float64
_COLUMNS = Particle(_INT, Momentum(*[_FLOAT] * 4), _INT, (_INT, _INT), (_INT, _INT), _FLOAT, _FLOAT)


class _Weights(NamedTuple):
    """What some trials showed."""

    total: Real
    squares: Real
    sizes: Real
    largest: Real
    least: Real
    particles: Real


def _joined(a: _Weights, b: _Weights) -> _Weights:
    sums = a.total + b.total, a.squares + b.squares, a.sizes + b.sizes
    extremes = max(a.largest, b.largest), min(a.least, b.least), max(a.particles, b.particles)
    return _Weights(*sums, *extremes)


@ht.kernel
def trial(
    index: Integer, event: Function, arguments: Any, seed: Integer, maximum: Real, kept: ht.Emitter
) -> _Weights:
    """Keep an event or not."""
    given, particles = event(index, *arguments)
    weight = np.float64(given)
    assert math.isfinite(weight), "the event's weight is NaN or infinite"
    if random.uniform4(seed, index, _LAST_DRAW)[0] * maximum < abs(weight):
        for particle in particles:
            kept.emit((np.sign(weight), particle))
    count = np.float64(len(particles))
    return _Weights(weight, weight * weight, abs(weight), abs(weight), min(weight, 0.0), count)


class _Process(NamedTuple):
    device: Engine
    event: Function
    arguments: tuple[Any, ...]
    seed: Integer

    def tried(self, trials: range, maximum: float = math.inf, room: int = 0) -> ht.Partial:
        """With `room` for so many particles."""
        kept, nothing = ht.Records((_FLOAT, _COLUMNS), room), _Weights(*[np.float64(0)] * 6)
        arguments = self.event, self.arguments, self.seed, maximum, kept
        return self.device.partial(trial, trials, *arguments, op=_joined, identity=nothing)


@dataclass(frozen=True)
class Events:
    """`count` events of weight ±1, which are made again whenever they are read.

    On a cluster, all ranks must call its methods alike.
    """

    count: int
    cross_section: tuple[float, float]
    """The mean weight and its error, from the trials among which the maximum was sought."""
    maxima: tuple[float, ...]
    """Each maximum weight that was assumed. Weights exceeded all but the last."""
    _process: _Process = field(repr=False)
    _mean_size: float = field(repr=False)
    _particles: int = field(repr=False)
    _is_signed: bool = field(repr=False)

    @property
    def efficiency(self) -> float:
        """The expected share of trials that are kept."""
        return self._mean_size / self.maxima[-1]

    def batches(self, progress: Progress | None = None) -> Iterator[Batch]:
        """All the events, some thousands at a time."""
        for _, batch in self._trials(progress):
            yield batch

    def write_lhe(
        self,
        path: str | os.PathLike[str],
        beams: Any,
        *,
        cross_section: tuple[float, float] | None = None,
        scale: float | None = None,
        alpha_qed: float = 0.0,
        alpha_qcd: float = 0.0,
        generator: tuple[str, str] | None = None,
        notes: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Write a Les Houches file, compressed if it is named .gz. Of a cluster, rank 0 writes.

        `beams` has each one's PDG code and energy, and `generator` a name and a version.
        """
        from hetero.cli import replacing, require_writable  # slow to import

        named = generator or ("hetero", metadata.version("hetero"))
        sigma = cross_section or self.cross_section
        start = lhe.header(beams, sigma, self._is_signed, named, notes or {})
        device, batches = self._process.device, self.batches(progress)
        if isinstance(device, ht.Cluster) and device.rank:
            for _ in batches:
                pass
            return
        texts = (text for x in batches for text in lhe.formatted(x, scale, (alpha_qed, alpha_qcd)))
        require_writable(Path(path))
        with replacing(Path(path)) as scratch:
            lhe.write(scratch, Path(path).suffix.lower() == ".gz", start, texts)

    def _trials(self, progress: Progress | None) -> Iterator[tuple[_Weights, Batch]]:
        """For each range of trials until there are enough, what it showed and what was kept."""
        start = done = 0
        while done < self.count:
            wanted = min(self.count - done, _KEPT_AT_ONCE)
            stop = start + ht.BLOCK * math.ceil(wanted / self.efficiency / ht.BLOCK)
            room = min(stop - start, 3 * _KEPT_AT_ONCE) * self._particles
            found = self._process.tried(range(start, stop), self.maxima[-1], room)
            signs, particles = _by_event(found.records[0], self._particles, self.count - done)
            start, done = stop, done + len(signs)
            yield found.value, Batch(signs[:, 0], particles)
            if progress:
                progress(done, self.count)


def unweight(
    device: Engine,
    event: Function,
    count: int,
    *arguments: Any,
    seed: int = 0,
    search: int = 10**6,
    progress: Progress | None = None,
) -> Events:
    """Find `count` events of equal weight; the same ones on any devices.

    `event(index, *arguments)` is kernel code that gives a trial's weight, in pb, and its particles.
    The maximum weight is sought among at least `search` trials. `seed` is for choosing among them.
    """
    require_engine(device)
    count = whole_number("`count`", count, 1, 10**11)
    process = _Process(
        device, event, arguments, np.uint64(whole_number("`seed`", seed, 0, 2**64 - 1))
    )
    seen, trials = _searched(process, whole_number("`search`", search, 1, _MOST_SEARCHED))
    mean = float(seen.total) / trials
    error = math.sqrt(max(seen.squares / trials - mean * mean, 0.0) / (trials - 1))
    facts = process, float(seen.sizes) / trials, int(seen.particles), bool(seen.least)
    events = Events(count, (mean, error), (_MARGIN * float(seen.largest),), *facts)
    while True:
        for weights, _ in events._trials(progress):
            events = replace(events, _is_signed=events._is_signed or bool(weights.least))
            if weights.largest > events.maxima[-1]:
                events = replace(events, maxima=(*events.maxima, _MARGIN * float(weights.largest)))
                break
        else:
            return events


def _searched(process: _Process, enough: int) -> tuple[_Weights, int]:
    """So many trials or more: they go on while they are too few to have met the tail."""
    found, trials = process.tried(range(0)), 0
    while trials < enough:
        stop = ht.BLOCK * math.ceil(enough / ht.BLOCK)
        found, trials = found.merge(process.tried(range(trials, stop))), stop
        if not (seen := found.value).largest:
            raise ht.InputError(
                f"All of {trials:,} trials had the weight 0, so there are no events to unweight. "
                "Loosen the cuts, or raise `search`."
            )
        if (
            enough := math.ceil(_LEAST_YIELD * trials * seen.largest / seen.sizes)
        ) > _MOST_SEARCHED:
            raise ht.InputError(
                f"After {trials:,} trials, a few weights still outweigh all the others, so they "
                "may have no maximum. Cut or map the peaks."
            )
    return found.value, trials


def _by_event(columns: Any, particles: int, most: int) -> Any:
    """Records in a nest of tuples, each as [event, particle]."""
    if not isinstance(columns, tuple):
        return columns.reshape(-1, particles)[:most]
    parts = [_by_event(x, particles, most) for x in columns]
    return getattr(type(columns), "_make", tuple)(parts)
