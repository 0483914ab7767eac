"""Events of equal weight, and their Les Houches file."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import hetero as ht
from hetero import InputError
from hetero.language.types import Integer, Real
from hetero.settings import Setting, checked
from hetero_apps.threephoton.event import Setup, generate_event, setup_for
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.result import FORMAT, Result
from hetero_apps.threephoton.run import Engine, Progress
from hetero_apps.threephoton.streams import Stream, stream_for
from hetero_kernels import events
from hetero_kernels.events import Particle
from hetero_kernels.phase_space import Momentum

_COUNT = Setting(int, Meta(ge=1, le=10**11))
_MOST_SEARCHED = 2**28  # of a longer run's events; more would cost time and remove no bias
_ELECTRON, _PHOTON = 11, 22


def event(index: Integer, stream: Stream, setup: Setup) -> tuple[Real, tuple[Particle, ...]]:
    """A trial. A quarter turn about y takes the electron from −x to +z."""
    photons, _, _, weight = generate_event(index, stream, setup)
    beam = setup.energy / 2
    return weight, (
        Particle(_ELECTRON, Momentum(beam, 0.0, 0.0, beam), status=-1),
        Particle(-_ELECTRON, Momentum(beam, 0.0, 0.0, -beam), status=-1),
        *[Particle(_PHOTON, Momentum(p.e, p.z, p.y, -p.x), mass=0.0) for p in photons],
    )


@dataclass(frozen=True)
class Unweighted:
    """`count` events of equal weight. On a cluster, all ranks must call its methods alike."""

    result: Result
    events: events.Events

    @property
    def count(self) -> int:
        """The number of events."""
        return self.events.count

    @property
    def maxima(self) -> tuple[float, ...]:
        """Each maximum weight that was assumed, in pb. Weights exceeded all but the last."""
        return self.events.maxima

    @property
    def efficiency(self) -> float:
        """The expected share of trials that are kept."""
        return self.result.cross_section.value / self.maxima[-1]

    def batches(self) -> Iterator[NDArray[np.float64]]:
        """Arrays of shape (events, 3, 4): each photon's x, y, z and E, the electron along +z."""
        for batch in self.events.batches():
            e, x, y, z = batch.particles.momentum
            yield np.stack([x, y, z, e], axis=-1)[:, 2:]

    def write(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Write a Les Houches file, compressed if it is named .gz. Of a cluster, rank 0 writes."""
        p = self.result.parameters
        record = {"format": FORMAT, "parameters": asdict(p), "sampling": p.sampled}
        self.events.write_lhe(
            path,
            [(_ELECTRON, p.energy / 2), (-_ELECTRON, p.energy / 2)],
            cross_section=self.result.cross_section,
            alpha_qed=p.alpha,
            generator=("hetero threephoton", metadata.version("hetero")),
            notes={"threephoton": record | {"unweighting": self.to_json()}},
            progress=progress,
        )

    def to_json(self) -> dict[str, Any]:
        """How the events were chosen."""
        return {
            "events": self.count,
            "maximum_weight_pb": self.maxima[-1],
            "exceeded_maxima_pb": list(self.maxima[:-1]),
            "efficiency": self.efficiency,
        }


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
    p = result.parameters
    count = checked_count(count, p)
    if not result.cross_section.value > 0:
        raise InputError("σ is 0, so there are no events to unweight. Loosen the cuts.")
    job = device or ht.device(), event, count, stream_for(p), setup_for(p)
    search = min(p.events, _MOST_SEARCHED)
    return Unweighted(result, events.unweight(*job, seed=p.seed, search=search, progress=progress))
