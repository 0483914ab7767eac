"""Running the generator: for a number of events, or until it reaches a precision."""

import math
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import hetero as ht
from hetero.errors import InputError
from hetero_apps.threephoton.event import integrand, setup_for
from hetero_apps.threephoton.parameters import MAX_EVENTS, Parameters, parse, parse_number
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.streams import stretches

Progress = Callable[[int, int], None]

_MAX_GROWTH = 16  # from one look at the error to the next, as early estimates are rough
_OVERSHOOT = 1.01  # so that the last look seldom falls just short
_HOPELESS_EVENTS = 2**26  # with σ still zero, no precision will be reached


def generate(
    parameters: Parameters,
    device: ht.Device | None = None,
    *,
    precision: float | None = None,
    max_events: int = MAX_EVENTS,
    progress: Progress | None = None,
) -> Result:
    """Generate `parameters.events` events on a device, a pool or a cluster.

    With a `precision`, generate instead until σ has that relative error, or up to `max_events`.
    """
    if precision is not None:
        precision = parse_number("precision", precision, 1e-7, 1)
        require_finite_cuts(parameters, "no precision can be reached")
    elif parameters.diverges:
        warnings.warn(f"{_DIVERGES}, so σ and its error mean nothing. {_TIGHTEN}", stacklevel=2)

    run = _Run(parameters, device or ht.device(), progress)
    if precision is None:
        result = run.extend(parameters.events, parameters.events)
    else:
        result = _refine(run, precision, parse("events", max_events))
    if not result.selected:
        warnings.warn("No event passed the cuts, so σ = 0. Loosen them.", stacklevel=2)
    return result


_DIVERGES = "The QED term diverges with these cuts"
_TIGHTEN = "Keep beam_cut below 1 and min_energy above 0."


def require_finite_cuts(parameters: Parameters, consequence: str) -> None:
    """Refuse cuts that let in a pole."""
    if parameters.diverges:
        raise InputError(f"{_DIVERGES}, so {consequence}. {_TIGHTEN}")


class _Run:
    """The sums over the events so far."""

    def __init__(self, parameters: Parameters, device: ht.Device, progress: Progress | None):
        self.parameters, self.device, self.progress = parameters, device, progress
        self.total: ht.Partial | None = None
        self.shares: Counter[str] = Counter()
        self.began, self.compiled_before = time.perf_counter(), device.compile_seconds

    def extend(self, events: int, expected: int) -> Result:
        """Go on to `events` in all, of the `expected` that the run will take."""
        setup = setup_for(self.parameters)
        for part, stream in stretches(self.parameters, range(self._done(), events)):
            progress = shifted(self.progress, part.start, expected)
            partial = self.device.partial(integrand, part, stream, setup, progress=progress)
            self.total = self.total.merge(partial) if self.total else partial
            self.shares[self.device.spec] += len(part)
        assert self.total
        compiling = self.device.compile_seconds - self.compiled_before
        seconds = time.perf_counter() - self.began - compiling
        parameters = replace(self.parameters, events=events)
        return Result(parameters, self.total.value, dict(self.shares), seconds, compiling)

    def _done(self) -> int:
        return self.total.count if self.total else 0


def shifted(progress: Progress | None, before: int, total: int) -> Progress | None:
    """`progress` for one part of a longer job."""
    return progress and (lambda done, _: progress(before + done, total))


def _refine(run: _Run, precision: float, max_events: int) -> Result:
    """Extend the run in steps that follow from the sums alone, and so are the same anywhere."""
    events = needed = min(ht.BLOCK, max_events)
    while True:
        result = run.extend(events, min(max(needed, events), max_events))
        reached = result.cross_section.relative_error
        if reached <= precision:
            return result
        if events == max_events or (math.isnan(reached) and events >= _HOPELESS_EVENTS):
            warnings.warn(
                f"Stopped at {events} events, short of a precision of {precision:g}.", stacklevel=3
            )
            return result
        ratio = reached / precision
        growth = _MAX_GROWTH if math.isnan(ratio) else _OVERSHOOT * ratio * ratio
        needed = math.ceil(events * growth / ht.BLOCK) * ht.BLOCK
        events = min(needed, _MAX_GROWTH * events, max_events)
