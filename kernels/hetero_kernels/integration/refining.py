"""One step of a map's adaptation, on the host.

Every rank and every resumed run must arrive at the same bits. So this uses only arithmetic that
IEEE 754 fixes, and sums in order: NumPy's `log`, `**` and `interp` round by the processor.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hetero_kernels.integration.maps import MAX_POWER, Map, map_through, spline, unpacked

Floats: TypeAlias = NDArray[np.float64]

_LEAST_SHARE = 1e-30
_LEAST_WIDTH, _LEAST_RELATIVE_WIDTH = 2.0**-200, 2.0**-46
_POINTS_PER_AXIS, _MOST_ROOTS = 10, 5
_SIGNIFICANCE = 3.0
_MOST_GROWTH = 1.2


def refined(old: Map, squares: Floats, points: Floats, cells: int, roots: Floats) -> Map:
    """A better map, from each bin's mean squared weight, [integral, axis, bin].

    For each integral, `points` is how many points of equal weight the `cells` were worth, and
    `roots` is how many square roots were taken of the weights.
    """
    # If all weights were equal, or 0, then the map stays exactly as it is.
    is_known = (squares.min(axis=(1, 2)) < squares.max(axis=(1, 2)) * (1 - 1e-12))[:, None, None]
    squares = np.where(is_known, squares, 1.0)
    squares = squares / squares.max(axis=-1, keepdims=True)
    edges = old.edges
    widths, bins = np.diff(edges), squares.shape[-1]

    claims = _claims(squares, points[:, None, None] / old.dimension, cells / old.dimension)
    noise = np.median(np.abs(claims[..., 3:] - claims[..., :-3]), axis=-1, keepdims=True)
    # Fine stratification, which few dimensions allow, gains most from a gentle map.
    growth = min(30 * min(old.dimension * old.dimension, 5) / min(bins, 256), _MOST_GROWTH)
    wanted = _graded(_denoised(widths / claims, noise), edges, growth)
    new_edges = _spaced(_through(old, *_quantiles(widths / wanted)))

    sizes = np.sqrt(squares)
    for count in range(int(roots.max())):
        sizes = np.where(roots[:, None, None] > count, sizes * sizes, sizes)
    powers = np.stack([_power(sizes, edges), _power(sizes[..., ::-1], 1 - edges[..., ::-1])], -1)
    return map_through(
        old.limits, np.where(is_known, new_edges, edges), np.where(is_known, powers, old.powers)
    )


def with_bins(old: Map, bins: int) -> Map:
    """Nearly the same map, with another number of bins."""
    if bins == (before := old.pieces.shape[2]):
        return old
    places = np.broadcast_to(np.arange(1, bins) * before / bins, (*old.pieces.shape[:2], bins - 1))
    edges = _spaced(_through(old, places.astype(np.intp), places % 1))
    return map_through(old.limits, edges, old.powers)


def roots_for(roots: Floats, points: Floats, cells: int, dimension: int) -> Floats:
    """How many square roots of the weights the next step should learn from.

    While a few points outweigh all others, they would pull the map to wherever they happen to lie.
    Roots let more points speak, and lead part of the way.
    """
    enough, share = min(_POINTS_PER_AXIS * dimension, cells / 8), points / cells
    more = (points < enough) * 1.0 + (points < enough / 8)
    fewer = points * share * share > enough
    return np.where(points > 0, np.clip(roots + more - fewer, 0, _MOST_ROOTS), roots)


def total(values: Floats) -> Floats:
    """The sum along the last axis, from left to right."""
    return np.cumsum(values, axis=-1)[..., -1]


def logarithm(x: Floats) -> Floats:
    """The natural logarithm of positive numbers, to 10⁻⁶."""
    fraction, exponent = np.frexp(x * np.sqrt(2))
    z = (fraction - np.sqrt(0.5)) / (fraction + np.sqrt(0.5))
    result: Floats = (exponent - 1) * 0.6931471805599453 + z * (2 + z * z * (2 / 3 + z * z * 0.41))
    return result


def _taken(values: Floats, numbers: NDArray[np.intp]) -> Floats:
    """`np.take_along_axis` on the last axis, in a fifth of the time."""
    rows = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
    return values.take(rows + numbers)


def _claims(squares: Floats, points: Floats, cells: float) -> Floats:
    """Into how many bins each should be cut. `points` and `cells` are for one axis."""
    bins = squares.shape[-1]
    # The fewer the points, the wider the stretch that each has to speak for.
    noise = np.sqrt(np.maximum(1 - points / cells, 0.0) / np.maximum(points, 1.0))
    shares = _blurred(squares, (bins * np.minimum(noise / 4, 1 / 8)).astype(int))
    padded = np.concatenate([shares[..., :1], shares, shares[..., -1:]], axis=-1)
    shares = padded[..., :-2] + 2 * shares + padded[..., 2:]
    shares = np.maximum(shares / total(shares)[..., None], _LEAST_SHARE)
    # Lepage's damping, with α = ½, 1½ or 2 as the statistics allow.
    damped = (shares - 1) / logarithm(shares)
    root = np.sqrt(damped)
    claims = np.where(points > 2, damped * np.where(points > 2 * bins, damped, root), root)
    return np.asarray(claims * (bins / total(claims)[..., None]))


def _blurred(values: Floats, reach: Any) -> Floats:
    """The mean of the bins within `reach` of each, taken twice. Each integral may have its own."""
    if not np.any(reach):
        return values
    numbers = np.arange(bins := values.shape[-1]).reshape(1, 1, -1)
    low, high = np.maximum(numbers - reach, 0), np.minimum(numbers + reach + 1, bins)
    means, running = values, np.zeros((*values.shape[:-1], bins + 1))
    for _ in range(2):
        np.cumsum(means, axis=-1, out=running[..., 1:])
        sums = _taken(running, high) - _taken(running, low)
        means = sums / (high - low)
    return np.where(reach > 0, means, values)


def _denoised(widths: Floats, noise: Floats) -> Floats:
    """Smooth, but for what stands out of the relative `noise`: no cell evens out a rough map."""
    reaches = [reach for reach in (32, 8, 2, 0) if reach <= widths.shape[-1] // 16]
    smooth = _blurred(widths, reaches[0])
    for reach in reaches[1:]:
        finer = np.maximum(_blurred(widths, reach), _LEAST_WIDTH)
        doubt = np.square(_SIGNIFICANCE * noise) / (1 + reach)
        change = smooth / finer - 1
        smooth = finer * (1 + change * doubt / (change * change + doubt + _LEAST_SHARE))
    return smooth


def _graded(wanted: Floats, edges: Floats, growth: float) -> Floats:
    """The `wanted` widths, lowered where a bin would outgrow its neighbour by more than `growth`.

    Else one wide bin would span a whole tail, and its few large weights would make the error.
    """
    widths = np.diff(edges)
    ramp = growth * (edges[..., :-1] + 0.5 * widths)
    rising = np.minimum.accumulate(wanted - ramp, axis=-1) + ramp
    falling = np.minimum.accumulate((wanted + ramp)[..., ::-1], axis=-1)[..., ::-1] - ramp
    return np.maximum(np.minimum(rising, falling), np.minimum(wanted, 0.5 * growth * widths))


def _quantiles(claims: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The old bin of each new inner edge, and its place there, so that all claims become equal."""
    bins = claims.shape[-1]
    running = np.cumsum(claims, axis=-1)
    unit = bins / running[..., -1:]
    running, claims = running * unit, claims * unit
    # Each old bin holds the new edges whose numbers its running claim passes.
    passed = np.minimum(running.astype(np.intp), bins - 1)
    counts = np.diff(passed, prepend=0)
    numbers = np.broadcast_to(np.arange(bins), claims.shape)
    old = np.repeat(numbers.ravel(), counts.ravel()).reshape(*claims.shape[:-1], bins - 1)
    beyond = _taken(running, old) - np.arange(1, bins)
    return old, np.clip(1 - beyond / _taken(claims, old), 0.0, 1.0)


def _through(old: Map, numbers: NDArray[np.intp], places: Floats) -> Floats:
    """Where the old map takes places in its bins."""
    is_last = numbers == old.pieces.shape[2] - 1
    t = np.where(is_last, 1 - places, places)
    powers = np.where(is_last, old.powers[..., 1:], np.where(numbers, 1.0, old.powers[..., :1]))
    raised = np.nonzero(powers > 1)
    repeated = np.repeat(t[raised][:, None], MAX_POWER, axis=1)
    t[raised] = np.cumprod(repeated, axis=1)[range(len(repeated)), powers[raised].astype(int) - 1]
    start, width, slopes = (_taken(old.pieces[..., k], numbers) for k in range(3))
    near = start + width * spline(t, *unpacked(slopes))[0]
    return np.asarray(np.where(is_last, 1 - near, near))


def _spaced(inner: Floats) -> Floats:
    """All the edges, kept far enough apart for float64."""
    zero = np.zeros_like(inner[..., :1])
    edges = np.concatenate([zero, inner, zero + 1], axis=-1)
    least = np.maximum(edges[..., 1:] * _LEAST_RELATIVE_WIDTH, _LEAST_WIDTH)
    tops = np.cumsum(np.maximum(np.diff(edges), least), axis=-1)
    return np.asarray(np.concatenate([zero, tops / tops[..., -1:]], axis=-1))


def _power(sizes: Floats, edges: Floats) -> Floats:
    """For the lower end. If the integral up to x grows as x^(1/p), then p, and some to spare."""
    near = max(sizes.shape[-1] // 128, 1)
    far = min(6 * near, sizes.shape[-1] // 4)
    first = total(sizes[..., :near])
    growth = total(sizes[..., :far]) / np.maximum(first, _LEAST_SHARE)
    needed = logarithm(edges[..., far] / edges[..., near]) / logarithm(np.maximum(growth, 1.001))
    powers = np.clip(np.ceil(1.2 * needed - 0.4), 1, MAX_POWER)
    return np.where(first > _LEAST_SHARE, powers, 1.0)
