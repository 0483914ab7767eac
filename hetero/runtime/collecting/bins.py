"""The axes of a histogram, and a histogram as users get it."""

import math
import operator
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hetero.errors import InputError
from hetero.runtime.collecting.drawing import histogram_html

MAX_WORDS = 1 << 26
LEAST_EXPONENT = -1022
_MAX_UNEVEN = 10**5


@dataclass(frozen=True)
class Bins:
    """`count` equal bins from `low` to `high`. As in NumPy, the last one includes `high`."""

    count: int
    low: float
    high: float

    def __post_init__(self) -> None:
        try:
            count, low, high = operator.index(self.count), float(self.low), float(self.high)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self} is wrong. Give an int and two real numbers.") from None
        vars(self).update(count=count, low=low, high=high)
        if not 1 <= count <= MAX_WORDS:
            raise InputError(f"{self} is wrong. Give from 1 to {MAX_WORDS:,} bins.")
        least_width = max(4 * math.ulp(max(abs(low), abs(high))), 2.0**LEAST_EXPONENT)
        if not least_width <= (high - low) / count < math.inf:
            raise InputError(
                f"{self} has no distinct edges. Give a finite range with `low` well below `high`."
            )

    @property
    def edges(self) -> NDArray[np.float64]:
        """The `count + 1` edges, rising."""
        return np.linspace(self.low, self.high, self.count + 1)

    @staticmethod
    def between(edges: ArrayLike) -> "Bins":
        """Bins of any widths, from their rising edges."""
        try:
            values = tuple(np.asarray(edges).astype(float, casting="same_kind").tolist())
            is_sound = all(-math.inf < low < high < math.inf for low, high in pairwise(values))
        except (TypeError, ValueError):
            values, is_sound = (), False
        if not (is_sound and 2 <= len(values) <= _MAX_UNEVEN + 1):
            raise InputError(
                f"The edges {edges!r:.60} are wrong. Give from 2 to {_MAX_UNEVEN + 1:,} finite "
                "numbers, each above the last."
            )
        return UnevenBins(len(values) - 1, values[0], values[-1], values)

    @staticmethod
    def log(count: int, low: float, high: float) -> "Bins":
        """`count` bins that are equal on a logarithmic scale."""
        span = Bins(count, low, high)
        if span.low <= 0 or span.count > _MAX_UNEVEN:
            raise InputError(
                f"These are {span.count:,} logarithmic bins from {span.low}. "
                f"Give at most {_MAX_UNEVEN:,}, and a `low` above 0."
            )
        # In decimal, the edges are the same on every host, and round numbers come out exactly.
        wide, edges = Context(prec=40), [Decimal(repr(span.low))]
        ratio = wide.divide(Decimal(repr(span.high)), edges[0])
        step = wide.power(ratio, wide.divide(1, span.count))
        for _ in range(span.count):
            edges.append(wide.multiply(edges[-1], step))
        return Bins.between([float(edge) for edge in edges])


@dataclass(frozen=True)
class UnevenBins(Bins):
    bounds: tuple[float, ...]

    def __post_init__(self) -> None:
        """`Bins.between` has checked them."""

    @property
    def edges(self) -> NDArray[np.float64]:
        return np.array(self.bounds)


class Histogram(NamedTuple):
    """A filled histogram.

    Each axis of `sums` and `squares` has a bin for underflow first, and one for overflow and NaN
    last. With a tuple of weights, an axis for those comes before the others.
    """

    edges: tuple[NDArray[np.float64], ...]
    """An array for each axis, without the flow bins."""
    sums: NDArray[Any]
    """The sums of the weights; without weights, int64 counts."""
    squares: NDArray[Any]
    """The sums of the squared weights."""

    def to_hist(self) -> Any:
        """The same as a `hist.Hist`, with the flow bins, and `squares` as the variances."""
        try:
            import hist
        except ImportError:
            raise InputError("`to_hist` needs a package: `pip install hist`.") from None

        def axis(edges: NDArray[np.float64]) -> Any:
            low, high, count = edges[0], edges[-1], len(edges) - 1
            is_even = np.array_equal(edges, np.linspace(low, high, count + 1))
            return hist.axis.Regular(count, low, high) if is_even else hist.axis.Variable(edges)

        axes = list(map(axis, self.edges))
        if self.sums.ndim > len(axes):
            axes.insert(0, hist.axis.Integer(0, len(self.sums), label="weight", flow=False))
        filled = hist.Hist(*axes, storage=hist.storage.Weight())
        cells: Any = filled.view(flow=True)
        cells["value"], cells["variance"] = self.sums, self.squares
        return filled

    def _repr_html_(self) -> str:
        return histogram_html(self.edges, self.sums)
