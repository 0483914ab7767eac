"""Running the generator: for a number of events, or until it reaches a precision."""

import math
import os
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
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

INTERVAL = 5.0
"""Seconds between saves, at least."""

_PRECISION = Setting(float, Meta(ge=1e-7, le=1))
_PHYSICS = 1  # raise it when events change their meaning, so that old checkpoints are refused
_MAX_GROWTH = 16  # from one look at the error to the next, as early estimates are rough
_OVERSHOOT = 1.01  # so that the last look seldom falls just short
_HOPELESS_EVENTS = 2**26  # with σ still zero, no precision will be reached
_HOPELESS_DOMINANCE = 1e4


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
    device = device or ht.device()
    if isinstance(checkpoint, str | os.PathLike):
        checkpoint, (parameters,) = resuming(checkpoint, [parameters], histograms, device)
    if parameters.is_peaked and parameters.sampled == "flat":
        warnings.warn(
            "With these cuts, flat sampling seldom meets the QED peaks, so σ and its error may "
            "both be far too small. Use adapted sampling.",
            stacklevel=2,
        )

    run = _Run(parameters, device, histograms, checkpoint, progress)
    with checkpoint or nullcontext():
        if goal is None:
            result = run.extend(parameters.events, parameters.events)
        else:
            result = _refine(run, goal, parse("events", max_events))
    if not result.selected:
        warnings.warn("No event passed the cuts, so σ = 0. Loosen them.", stacklevel=2)
    if histograms and run.total:
        result = replace(result, histograms=as_densities(run.total.histograms, result.parameters))
    return result


def checked_precision(precision: float | str | None) -> float | None:
    """The relative error to aim for, if there is one."""
    return None if precision is None else float(checked("precision", precision, _PRECISION))


def resuming(
    path: str | os.PathLike[str], points: Sequence[Parameters], histograms: bool, device: Engine
) -> tuple[ht.Checkpoint, Sequence[Parameters]]:
    """The checkpoint for these runs, and the runs: if the file began them flat, they stay so."""
    flat = [replace(x, sampling="flat") if x.sampling == "auto" else x for x in points]
    if any(a.sampled != b.sampled for a, b in zip(points, flat, strict=True)):
        is_flat = False
        if not (isinstance(device, ht.Cluster) and device.rank):
            with suppress(ht.InputError):  # it is of another job, and the run will say so
                is_flat = _checkpoint_for(path, flat, histograms).load() is not None
        if device.allgather(is_flat)[0] if isinstance(device, ht.Cluster) else is_flat:
            points = flat
    return _checkpoint_for(path, points, histograms), points


def _checkpoint_for(
    path: str | os.PathLike[str], points: Iterable[Parameters], histograms: bool
) -> ht.Checkpoint:
    """Its key leaves out the numbers of events. Flat sampling goes unsaid, as in format 1."""
    runs = [asdict(point) | {"events": None, "sampling": point.sampled} for point in points]
    runs = [{name: x for name, x in run.items() if x != "flat"} for run in runs]
    job = {"threephoton": _PHYSICS, "histograms": histograms, "runs": runs}
    return ht.Checkpoint(path, job, INTERVAL)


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
        if not math.isfinite(self.total.value.squared_weight):
            raise ht.InputError(
                "Some weights are beyond the range of float64, as the cuts come too near the QED "
                "poles. Raise min_energy, or lower beam_cut."
            )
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
        result = replace(run.extend(events, min(needed, max_events)), goal=precision)
        if not result.short_of_goal:
            return result
        ratio, remedy = result.cross_section.relative_error / precision, ""
        if events == max_events:
            remedy = "Allow more events."
        elif events >= _HOPELESS_EVENTS and math.isnan(ratio):
            remedy = "σ is 0: loosen the cuts."
        elif events >= _HOPELESS_EVENTS and result.dominance > _HOPELESS_DOMINANCE:
            remedy = (
                "Use adapted sampling."
                if result.parameters.sampled == "flat"
                else "Loosen the cuts."
            )
        if remedy:
            cause = " A few weights make the error." if result.dominance > 1 else ""
            shortfall = f"Stopped at {events} events, short of a precision of {precision:g}."
            warnings.warn(f"{shortfall}{cause} {remedy}", stacklevel=3)
            return result
        growth = _MAX_GROWTH if math.isnan(ratio) else _OVERSHOOT * ratio * ratio
        if ratio <= 1:
            growth = min(max(result.dominance, 2), _MAX_GROWTH)
        needed = math.ceil(events * growth / ht.BLOCK) * ht.BLOCK
        events = min(needed, _MAX_GROWTH * events, max_events)
