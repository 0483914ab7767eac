"""Running the generator: for a number of events, or until it reaches a precision."""

import math
import os
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import TypeAlias

from msgspec import Meta

import hetero as ht
from hetero.settings import Setting, checked
from hetero_apps.checks import require_extra
from hetero_apps.threephoton.distributions import as_densities, empty_histograms
from hetero_apps.threephoton.event import integrand, setup_for
from hetero_apps.threephoton.parameters import MAX_EVENTS, Parameters, parse, require_finite_cuts
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.streams import stretches

Engine: TypeAlias = ht.Device | ht.Pool | ht.Cluster
Progress: TypeAlias = Callable[[int, int], None]

_PRECISION = Setting(float, Meta(ge=1e-7, le=1))
_PHYSICS = 1  # raise it when events change their meaning, so that old checkpoints are refused
_MAX_GROWTH = 16  # from one look at the error to the next, as early estimates are rough
_OVERSHOOT = 1.01  # so that the last look seldom falls just short
_HOPELESS_EVENTS = 2**26  # with σ still zero, no precision will be reached


def generate(
    parameters: Parameters,
    device: Engine | None = None,
    *,
    precision: float | str | None = None,
    max_events: int = MAX_EVENTS,
    histograms: bool = False,
    checkpoint: ht.Checkpoint | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Generate `parameters.events` events on a device, a pool or a cluster.

    With a `precision`, generate instead until σ has that relative error, or up to `max_events`.
    """
    goal = checked_precision(precision)
    require_finite_cuts(parameters)
    if histograms:
        require_extra("plot", "Filling histograms", "hist")
    if isinstance(checkpoint, str | os.PathLike):
        checkpoint = checkpoint_for(checkpoint, [parameters], histograms)

    run = _Run(parameters, device or ht.device(), histograms, checkpoint, progress)
    with checkpoint or nullcontext():
        if goal is None:
            result = run.extend(parameters.events, parameters.events)
        else:
            result = replace(_refine(run, goal, parse("events", max_events)), goal=goal)
    if not result.selected:
        warnings.warn("No event passed the cuts, so σ = 0. Loosen them.", stacklevel=2)
    if histograms and run.total:
        result = replace(result, histograms=as_densities(run.total.histograms, result.parameters))
    return result


def checked_precision(precision: float | str | None) -> float | None:
    """The relative error to aim for, if there is one."""
    return None if precision is None else float(checked("precision", precision, _PRECISION))


def checkpoint_for(
    path: str | os.PathLike[str], points: Iterable[Parameters], histograms: bool
) -> ht.Checkpoint:
    """A checkpoint for these runs, whatever their numbers of events or their precision."""
    runs = [asdict(point) | {"events": None} for point in points]
    job = {"threephoton": _PHYSICS, "histograms": histograms, "runs": runs}
    return ht.Checkpoint(path, key=job)


class _Run:
    """The sums over the events so far."""

    def __init__(
        self,
        parameters: Parameters,
        device: Engine,
        histograms: bool,
        checkpoint: ht.Checkpoint | None,
        progress: Progress | None,
    ) -> None:
        self.parameters, self.device = parameters, device
        self.checkpoint, self.progress = checkpoint, progress
        self.arguments = setup_for(parameters), empty_histograms(parameters) if histograms else None
        self.total: ht.Partial | None = None
        self.began, self.compiled_before = time.perf_counter(), device.compile_seconds

    def extend(self, events: int, expected: int) -> Result:
        """Go on to `events` in all, of the `expected` that the run will take."""
        done = self.total.count if self.total else 0
        # A checkpoint knows results from event 0, whatever steps the run that saved them took.
        start = 0 if self.checkpoint and not self.parameters.legacy else done
        for part, stream in stretches(self.parameters, range(start, events)):
            partial = self.device.partial(
                integrand,
                part,
                stream,
                *self.arguments,
                progress=_shifted(self.progress, part.start, expected),
                checkpoint=self.checkpoint,
            )
            if self.total and part.start:
                partial = self.total.merge(partial, differing=["stream"])
            elif self.total:
                partial = replace(partial, shares=_credited(partial.shares, self.total))
            self.total = partial
        assert self.total
        compiling = self.device.compile_seconds - self.compiled_before
        return Result(
            replace(self.parameters, events=events),
            self.total.value,
            self.total.digest,
            self.total.shares,
            seconds=time.perf_counter() - self.began - compiling,
            compile_seconds=compiling,
            fast=self.device.fast,
        )


def _credited(shares: Sequence[ht.Share], earlier: ht.Partial) -> tuple[ht.Share, ...]:
    """The shares, with what the checkpoint had from this very run given back to its devices."""
    new = [share for share in shares if share.spec != "checkpoint"]
    if sum(share.indices for share in shares if share not in new) != earlier.count:
        return tuple(shares)
    totals: dict[tuple[int, int, str], ht.Share] = {}
    for share in (*earlier.shares, *new):
        _, _, _, indices, seconds = totals.get(share[:3], (0, 0, "", 0, 0.0))
        totals[share[:3]] = ht.Share(*share[:3], indices + share.indices, seconds + share.seconds)
    return tuple(share for _, share in sorted(totals.items()))


def _shifted(progress: Progress | None, before: int, total: int) -> Progress | None:
    """`progress` for one part of a longer job."""
    return (lambda done, _: progress(before + done, total)) if progress else None


def _refine(run: _Run, precision: float, max_events: int) -> Result:
    """Extend the run in steps that follow from the sums alone, and so are the same anywhere."""
    events = needed = min(ht.BLOCK, max_events)
    while True:
        result = run.extend(events, min(needed, max_events))
        if result.cross_section.relative_error <= precision:
            return result
        ratio = result.cross_section.relative_error / precision
        if events == max_events or (math.isnan(ratio) and events >= _HOPELESS_EVENTS):
            shortfall = f"Stopped at {events} events, short of a precision of {precision:g}."
            remedy = "Allow more events." if events == max_events else "σ is 0: loosen the cuts."
            warnings.warn(f"{shortfall} {remedy}", stacklevel=3)
            return result
        growth = _MAX_GROWTH if math.isnan(ratio) else _OVERSHOOT * ratio * ratio
        needed = math.ceil(events * growth / ht.BLOCK) * ht.BLOCK
        events = min(needed, _MAX_GROWTH * events, max_events)
