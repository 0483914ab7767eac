"""`integrate` and `integrate_many`."""

import math
import numbers
import os
import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np

import hetero as ht
from hetero.language.types import Function, Integer, Real
from hetero_kernels.channels import Mixture
from hetero_kernels.integration import mixing, schedule
from hetero_kernels.integration.limits import Limits, checked_limits
from hetero_kernels.integration.maps import Map, even_map
from hetero_kernels.integration.results import Estimate, Integral
from hetero_kernels.integration.sampler import Meter, Sampler
from hetero_kernels.integration.sampling import Integrand, call_integrand
from hetero_kernels.operands import Engine, Progress, require_engine, whole_number

Where: TypeAlias = ht.Checkpoint | str | os.PathLike[str] | None

MAX_COMPONENTS = 128
_DEFAULT_BUDGET, _DEFAULT_LIMIT, _MOST_EVALUATIONS = 10**6, 10**10, 2**47
_BINS_AT_ONCE = 2**15


def integrate(
    device: Engine,
    f: Function,
    limits: Any,
    *arguments: Any,
    evaluations: int | float | None = None,
    precision: float | None = None,
    seed: int = 0,
    map: Map | None = None,
    adapt: bool = True,
    checkpoint: Where = None,
    progress: Progress | None = None,
) -> Integral:
    """∫ f(x, *arguments) dx, where x is a tuple and `limits` has a (low, high) for each axis.

    In place of limits, a `Mixture` of channels may be given, whose shares then adapt too.
    `evaluations` is the whole budget. With a `precision`, the run ends once the relative error is
    that small. `map` is one to start from, which stays as it is unless `adapt`.
    """
    _require_job(device, f)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    if precision is not None and not (
        isinstance(precision, numbers.Real) and 1e-13 <= precision < 1
    ):
        raise ht.InputError(f"`precision` is {precision!r}. Give a relative error from 1e-13 to 1.")
    channels = limits if isinstance(limits, Mixture) else None
    bounds = checked_limits([(0, 1)] * channels.dimension if channels else limits)
    if evaluations is None:
        evaluations = _DEFAULT_BUDGET if precision is None else _DEFAULT_LIMIT
    budget = _budget(evaluations, bounds)
    start = _starting_map(map, bounds, budget)

    def integrand() -> Integrand:
        if channels:
            return Integrand(mixing.mixed, (f, channels, arguments))
        return Integrand(_lone, (f, arguments))

    def place(_: int, x: tuple[float, ...]) -> str:
        return f"x = {_plain(channels.point(x)[0]) if channels else x}"

    returned, meter = _returned(device, integrand(), bounds), Meter(progress, budget)
    with _held(checkpoint) as held:
        if channels and adapt:
            allowance = budget if precision is None else min(budget, _DEFAULT_BUDGET)
            channels = mixing.adapted(device, f, channels, arguments, allowance, seed, meter, held)
        sampler = Sampler(device, integrand(), np.size(returned), start, seed, meter, held, place)
        if precision is None:
            estimate = schedule.spend(sampler, budget - meter.done, adapt=adapt)
        else:
            estimate = schedule.reach(sampler, precision, budget, adapt=adapt)
    meter.finish()

    doubts = [text for text, applies in estimate.doubts.items() if applies[0]]
    if precision is not None and not estimate.relative_error[0] <= precision:
        doubts.append(_shortfall(estimate, precision, meter.done))
    (scales,), shape = sampler.scales, np.shape(returned)
    assert estimate.covariance is not None
    with np.errstate(over="ignore", under="ignore"):
        value, error = (x[0] / scales for x in (estimate.values, estimate.errors))
        covariance = estimate.covariance / scales / scales[:, None]
    return Integral(
        value if shape else float(value[0]),
        error if shape else float(error[0]),
        float(estimate.chi2_per_dof[0]),
        meter.done,
        not doubts,
        _warned(doubts),
        covariance,
        sampler.map,
        channels,
    )


def integrate_many(
    device: Engine,
    f: Function,
    shape: int | tuple[int, ...],
    limits: Any,
    *arguments: Any,
    evaluations: int | float = 10**4,
    seed: int = 0,
    progress: Progress | None = None,
) -> Integral:
    """∫ f(x, index, *arguments) dx for each index of a shape, each with a map of its own.

    `evaluations` is the budget of each. A limit may be an array that broadcasts to the shape.
    """
    _require_job(device, f)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    given = shape if isinstance(shape, tuple) and shape else (shape,)
    lengths = tuple(whole_number("A length in `shape`", length, 1, 2**31 - 1) for length in given)
    count = whole_number("The number of integrals", math.prod(lengths), 1, 2**31 - 1)
    bounds = checked_limits(limits, lengths)
    budget = _budget(evaluations, bounds)
    whole_number("The number of evaluations in all", count * budget, 1, _MOST_EVALUATIONS)
    form = lengths if isinstance(shape, tuple) else None
    if np.shape(_returned(device, Integrand(_numbered, (f, 0, form, arguments)), bounds)):
        raise ht.InputError(
            "`integrate_many` takes an integrand that returns one number. "
            "Add an axis for the components to `shape`."
        )

    bins, meter = schedule.bins_for(budget), Meter(progress, count * budget)
    at_once = _BINS_AT_ONCE // (bins * len(bounds.stretches))
    estimates, scales = [], []
    for first in range(0, count, at_once):

        def place(integral: int, x: tuple[float, ...], first: int = first) -> str:
            return f"x = {x} of the integral {_index(first + integral, lengths)}"

        batch = slice(first, first + at_once)
        start = even_map(Limits(bounds.stretches, bounds.ends[batch], bounds.signs[batch]), bins)
        integrand = Integrand(_numbered, (f, first, form, arguments))
        sampler = Sampler(device, integrand, 1, start, seed, meter, None, place, first * budget)
        estimates.append(schedule.spend(sampler, budget, adapt=True, is_lone=False))
        scales.append(sampler.scales)
    meter.finish()

    def joined(parts: Any) -> Any:
        return np.concatenate(list(parts)).reshape(lengths)

    doubts = {text: joined(x.doubts[text] for x in estimates) for text in estimates[0].doubts}
    return Integral(
        joined(x.values for x in estimates) / joined(scales),
        joined(x.errors for x in estimates) / joined(scales),
        joined(x.chi2_per_dof for x in estimates),
        meter.done,
        ~np.any(list(doubts.values()), axis=0),
        _warned(
            [
                f"In {applies.sum():,} of the {count:,} integrals, the first being "
                f"{_index(int(applies.argmax()), lengths)}: {text}"
                for text, applies in doubts.items()
                if applies.any()
            ]
        ),
    )


def _lone(x: tuple[Real, ...], _: Integer, f: Function, arguments: tuple[Any, ...]) -> Any:
    return f(x, *arguments)


def _numbered(
    x: tuple[Real, ...],
    integral: Integer,
    f: Function,
    first: Integer,
    lengths: tuple[Integer, ...] | None,
    arguments: tuple[Any, ...],
) -> Any:
    number = first + int(integral)
    if lengths is None:
        return f(x, number, *arguments)
    index: tuple[Integer, ...] = ()
    for length in lengths[:0:-1]:
        quotient = int((number + 0.5) / length)  # vectors have no integer division
        number, index = quotient, (number - quotient * length, *index)
    return f(x, (number, *index), *arguments)


def _returned(device: Engine, integrand: Integrand, limits: Limits) -> Any:
    """Zeros in the form of what the integrand returns."""
    zeros = device.reduce(call_integrand, 0, integrand, (None,) * len(limits.stretches))
    parts = zeros if isinstance(zeros, tuple) else (zeros,)
    if not all(isinstance(part, numbers.Real) for part in parts):
        raise ht.InputError(
            "An integrand returns a real number, or a flat tuple of them. "
            "For a complex z, return (z.real, z.imag)."
        )
    if not 1 <= len(parts) <= MAX_COMPONENTS:
        raise ht.InputError(
            f"The integrand has {len(parts)} components. Give from 1 to {MAX_COMPONENTS}."
        )
    return zeros


def _starting_map(given: Map | None, limits: Limits, budget: int) -> Map:
    if given is None:
        return even_map(limits, schedule.bins_for(budget))
    if not isinstance(given, Map):
        raise ht.InputError(f"`map` is {given!r:.60}. Give a result's `map`, or `load_map(path)`.")
    if given.dimension != len(limits.stretches):
        raise ht.InputError(
            f"The map has dimension {given.dimension}, and the limits {len(limits.stretches)}. "
            "Give a map that was trained in the same dimension, or none."
        )
    return given._replace(limits=limits)


def _held(checkpoint: Where) -> AbstractContextManager[ht.Checkpoint | None]:
    if checkpoint is None:
        return nullcontext()
    return checkpoint if isinstance(checkpoint, ht.Checkpoint) else ht.Checkpoint(checkpoint)


def _require_job(device: Any, f: Any) -> None:
    require_engine(device)
    if not callable(f):
        raise ht.InputError(f"The integrand is {f!r:.60}. Give a function of a tuple x.")


def _budget(evaluations: Any, limits: Limits) -> int:
    budget = whole_number("`evaluations`", evaluations, 0, _MOST_EVALUATIONS)
    if budget < (least := schedule.least_budget(len(limits.stretches))):
        raise ht.InputError(
            f"{budget:,} evaluations are too few to adapt with. Allow {least:,} or more."
        )
    return budget


def _plain(x: Any) -> Any:
    """Without NumPy's names for its numbers."""
    return tuple(map(_plain, x)) if isinstance(x, tuple | list) else float(x)


def _index(number: int, lengths: tuple[int, ...]) -> Any:
    return number if len(lengths) == 1 else tuple(int(k) for k in np.unravel_index(number, lengths))


def _shortfall(estimate: Estimate, precision: float, evaluations: int) -> str:
    reached = estimate.relative_error[0]
    remedy = "The value may be 0, which has none." if reached > 0.2 else "Allow more evaluations."
    return (
        f"After {evaluations:,} evaluations the relative error is {reached:.2g}, "
        f"short of the precision {precision:g}. {remedy}"
    )


def _warned(doubts: list[str]) -> tuple[str, ...]:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
    return tuple(doubts)
