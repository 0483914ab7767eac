"""The adapted map, which takes evenly spread points to where the integrand is large.

On each axis, bins of equal probability have adapted edges, as in VEGAS. Two things are added, so
that errors stay honest under fine stratification:

- The edges are joined by a rational-quadratic spline (Gregory and Delbourgo, 1982), whose Jacobian
  has no jumps.
- In the bin at either end the variable is first raised to a whole power, which makes the weights of
  an integrable singularity bounded.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Integer, Real
from hetero_kernels.integration.limits import Limits, checked_limits

MAX_POWER = 32
_HALF, _HIGH_HALF = np.uint64(32), np.uint64(2**64 - 2**32)
_FORMAT, _VERSION = "hetero-map", 1


class Point(NamedTuple):
    x: tuple[Real, ...]
    weight: Real
    bins: tuple[Real, ...]
    doubt: Real
    """If float64 could not put x as near a limit as it should be: by what factor the point's
    contribution may be off. Otherwise 0."""


class Map(NamedTuple):
    """What `integrate` has learned of an integrand. Pass it to a kernel, and call `point` there."""

    limits: Limits
    pieces: Array
    """[integral, axis, bin]: the start, the width, and both ends' slopes over the width, packed.
    The last bin is measured from the top down."""
    powers: Array
    """[integral, axis, end]"""

    @property
    def dimension(self) -> int:
        """The number of axes."""
        return len(self.limits.stretches)

    def point(self, uniforms: Sequence[Real]) -> tuple[tuple[Real, ...], Real]:
        """(x, weight) from a number in [0, 1) for each axis. The mean of f(x)·weight is ∫f."""
        assert len(uniforms) == self.dimension, "a map takes one uniform number for each axis"
        point = self.point_of(0, uniforms)
        return point.x, point.weight

    def point_of(self, integral: Integer, uniforms: Sequence[Real]) -> Point:
        axes = [self._along(integral, axis, u) for axis, u in enumerate(uniforms)]
        weight, doubt = self.limits.signs[integral], 0.0
        for _, jacobian, _, own_doubt in axes:
            weight, doubt = weight * jacobian, doubt + own_doubt
        return Point(tuple([x[0] for x in axes]), weight, tuple([x[2] for x in axes]), doubt)

    def _along(self, integral: Integer, axis: int, u: Real) -> tuple[Real, Real, Real, Real]:
        bins, row = np.float64(self.pieces.shape[2]), self.pieces[integral, axis]
        place = np.float64(u) * bins
        whole = min(np.floor(place), bins - 1.0)
        is_last = whole == bins - 1.0
        t, rate, power = place - whole, bins, np.float64(1.0)
        if is_last | (whole == 0.0):
            lower, upper = self.powers[integral, axis, 0], self.powers[integral, axis, 1]
            t, power = (1.0 - t, upper) if is_last else (t, lower)
            base, count = t, np.float64(1.0)
            while count < max(lower, upper):
                factor = base if count < power else 1.0
                t, rate, count = t * factor, rate * factor, count + 1.0
            rate *= power
        number = small_integer(whole)
        start, width, slopes = row[number, 0], row[number, 1], row[number, 2]
        share, slope = spline(t, *unpacked(slopes))
        near = start + width * share
        below, above = (1.0 - near, near) if is_last else (near, 1.0 - near)
        low, high, least, most = [self.limits.ends[integral, axis, k] for k in range(4)]
        x, jacobian, is_held = self.limits.stretches[axis](below, above, low, high)
        inside = min(max(x, least), most)
        doubt = power if is_held | (inside != x) else 0.0
        return inside, jacobian * (rate * width * slope), whole, doubt

    @property
    def edges(self) -> NDArray[np.float64]:
        """[integral, axis, edge], in the unit interval."""
        starts, widths = self.pieces[..., 0], self.pieces[..., 1]
        top = np.ones_like(starts[..., :1])
        return np.concatenate([starts[..., :-1], top - widths[..., -1:], top], axis=-1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the map as JSON, for `load_map`."""
        from hetero.cli import replacing, require_writable  # slow to import

        limits = self.limits.ends[0, :, :2].tolist()
        if self.limits.signs[0] < 0:
            limits[0].reverse()
        document = {
            "format": _FORMAT,
            "version": _VERSION,
            "limits": [[repr(end) for end in pair] for pair in limits],  # JSON has no infinity
            "edges": self.edges[0].tolist(),
            "powers": self.powers[0].astype(int).tolist(),
        }
        require_writable(Path(path))
        with replacing(Path(path)) as scratch:
            scratch.write_text(json.dumps(document) + "\n", encoding="utf-8")


def spline(t: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """The value and slope of a curve from (0, 0) to (1, 1), with these slopes at its ends."""
    rest = 1.0 - t
    middle = t * rest
    scale = 1.0 / (1.0 + (first + second - 2.0) * middle)
    slope = second * (t * t) + 2.0 * middle + first * (rest * rest)
    return (t * t + first * middle) * scale, slope * (scale * scale)


def unpacked(slopes: Any) -> tuple[Any, Any]:
    """Two float64 from the high halves of their bits, which saves a load for each lane."""
    bits = slopes.view(np.uint64)
    return (bits & _HIGH_HALF).view(np.float64), (bits << _HALF).view(np.float64)


def small_integer(whole: Real) -> Integer:
    """A whole float64 below 2⁵² as an int64, with no conversion, which AVX2 lacks."""
    return (whole + np.float64(2.0**52)).view(np.int64) & np.int64(2**52 - 1)


def map_through(limits: Limits, edges: NDArray[np.float64], powers: NDArray[np.float64]) -> Map:
    """The map with these edges, [integral, axis, edge], and these powers at the ends."""
    widths = np.diff(edges)
    reach = widths.copy()
    reach[..., [0, -1]] *= powers
    # The harmonic mean keeps the points of a wide bin dense on the side of a narrow neighbour.
    slopes = 2 * reach[..., 1:] * (reach[..., :-1] / (reach[..., 1:] + reach[..., :-1]))
    first, second = np.empty((2, *widths.shape))
    first[..., 1:], second[..., :-1] = slopes / reach[..., 1:], slopes / reach[..., :-1]
    second[..., -1] = first[..., -1]
    first[..., [0, -1]] = np.maximum(2 - second[..., [0, -1]], 0.5)
    packed = first.view(np.uint64) & _HIGH_HALF | second.view(np.uint64) >> _HALF
    pieces = np.stack([edges[..., :-1], widths, packed.view(np.float64)], axis=-1)
    pieces[..., -1, 0] = 0.0
    return Map(limits, pieces, powers)


def even_map(limits: Limits, bins: int) -> Map:
    """The map that adaptation starts from."""
    shape = limits.ends.shape[:2]
    edges = np.broadcast_to(np.arange(bins + 1) / bins, (*shape, bins + 1))
    return map_through(limits, edges, np.ones((*shape, 2)))


def load_map(path: str | os.PathLike[str]) -> Map:
    """The map that `Map.save` wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != _FORMAT:
            raise ValueError
        if (version := document["version"]) == _VERSION:
            return _from_document(document)
    except OSError as error:
        raise ht.InputError(f"Can't read the map {path}: {error.strerror}.") from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        raise ht.InputError(
            f"{path} is damaged, or is not a map. Write one with `integrate(…).map.save(path)`."
        ) from None
    raise ht.InputError(
        f"The map {path} has format {version!r:.20}. Use the release that wrote it."
    )


def _from_document(document: dict[str, Any]) -> Map:
    limits = checked_limits([[float(end) for end in pair] for pair in document["limits"]])
    edges, powers = (np.array([document[key]], float) for key in ("edges", "powers"))
    axes = len(limits.stretches)
    is_sound = (
        edges.ndim == 3
        and edges.shape[1] == axes
        and edges.shape[2] > 8
        and (edges[..., [0, -1]] == (0, 1)).all()
        and (np.diff(edges) > 0).all()
        and powers.shape == (1, axes, 2)
        and np.isin(powers, range(1, MAX_POWER + 1)).all()
    )
    if not is_sound:
        raise ValueError
    return map_through(limits, edges, powers)
