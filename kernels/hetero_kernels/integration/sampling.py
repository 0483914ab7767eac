"""The kernels, each of which draws points, evaluates the integrand and gathers statistics."""

import math
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Array, Bool, Function, Index, Integer, Real
from hetero_kernels import random
from hetero_kernels.integration.lattices import Lattice
from hetero_kernels.integration.limits import MAX_DIMENSION
from hetero_kernels.integration.maps import Map, Point, small_integer
from hetero_kernels.integration.strata import Cell, Strata, exactly

LARGEST = 2.0**20
"""Of a scaled weight in a histogram."""
EXACT_COVARIANCE = 12
"""Beyond so many components, their correlations come from a sample of the cells."""
_DRAWS = MAX_DIMENSION // 4


class Integrand(NamedTuple):
    """The user's function. `call(x, integral, *arguments)` gives a number or several."""

    call: Function
    arguments: tuple[Any, ...]

    def at(self, x: tuple[Real, ...], integral: Integer) -> tuple[Real, ...]:
        return tuple([np.float64(v) for v in parts(self.call(x, integral, *self.arguments))])


def has_parts(value: Any) -> bool:
    return isinstance(value, (tuple, list, np.ndarray))


def parts(value: Any) -> tuple[Any, ...]:
    """The components of what an integrand returns."""
    return tuple(value) if has_parts(value) else (value,)


class Pass(NamedTuple):
    """One sweep over the cells of one or more integrals, with random numbers of its own."""

    integrand: Integrand
    map: Map
    strata: Strata
    lattice: Lattice
    scales: Array
    """[integral, component]: powers of two that keep the weights' squares within float64."""
    roots: Array
    """[integral]: how many square roots training takes of a weight; see `roots_for`."""
    components: tuple[None, ...]
    seed: Integer
    turn: Integer
    offset: Integer
    """Where the indices start in the stream of random numbers."""
    integrals_per_cell: Real | None
    """None for a lone integral."""
    pair: Integer = 2
    """As a run-time value it keeps a loop rolled, so the integrand is compiled once."""

    def locate(self, index: Integer) -> tuple[Integer, Cell]:
        """The integral that an index belongs to, and its cell."""
        if self.integrals_per_cell is None:
            return 0, self.strata.cell(index, self.turn)
        whole = np.floor((exactly(np.uint64(index)) + 0.5) * self.integrals_per_cell)
        integral = small_integer(whole)
        within = np.uint64(index) - np.uint64(integral) * np.uint64(self.strata.cells)
        return integral, self.strata.cell(within, self.turn)

    def shift(self, index: Integer, which: Integer) -> list[Real]:
        """That of a cell's first or second lattice."""
        first, position = (2 * self.turn + which) * _DRAWS, self.offset + np.uint64(index)
        fours = range((self.map.dimension + 3) // 4)
        return [u for k in fours for u in random.uniform4(self.seed, position, first + k)]

    def point(self, integral: Integer, cell: Cell, shift: list[Real], number: Integer) -> Point:
        spans = zip(cell.lows, cell.sizes, self.lattice.point(shift, number), strict=True)
        return self.map.point_of(integral, [low + size * u for low, size, u in spans])

    def weights(self, integral: Integer, point: Point) -> list[Real]:
        """Each component's scaled weight. Between equal limits, nothing counts."""
        values = self.integrand.at(point.x, integral)
        scaled = [value * self.scales[integral, k] for k, value in enumerate(values)]
        return [0.0 if point.weight == 0 else value * point.weight for value in scaled]


class Rows(NamedTuple):
    """Indices laid out in short rows. A row goes to one group, where 1D would give it `BLOCK`."""

    indices: Integer
    width: Integer

    @property
    def space(self) -> tuple[int, int]:
        return -(-self.indices // self.width), self.width

    def at(self, place: Index) -> tuple[Integer, Bool]:
        """And whether it counts. Past the end it is the last one again."""
        index = np.int64(place[0]) * self.width + np.int64(place[1])
        return min(index, np.int64(self.indices) - 1), index < self.indices


def rows_for(indices: int, points: int) -> Rows:
    """Rows with work enough to be worth a group, and if possible many of them."""
    least = 32 if indices < ht.BLOCK else 128  # a GPU's warp, or its whole group
    return Rows(indices, least * -(-16 // points))


class Sums(NamedTuple):
    """What a measuring pass adds up, all of it scaled."""

    values: tuple[Real, ...]
    variances: tuple[Real, ...]
    covariances: tuple[Real, ...]
    """The upper triangle by rows, if there are few components."""
    unresolved: Real
    """What may be missing too near a limit for float64."""
    concentration: Real
    """The sum of the cells' squared variances, which shows if a few of them make the error."""


@ht.kernel
def call_integrand(index: Integer, integrand: Integrand, axes: tuple[None, ...]) -> Any:
    """Never run: a reduction over nothing shows what the integrand returns."""
    x = tuple([np.float64(index) for _ in axes])
    value = integrand.call(x, np.int64(index), *integrand.arguments)
    return tuple(value) if has_parts(value) else value


@ht.kernel
def train(index: Integer, sweep: Pass, tallies: Any) -> tuple[Real, ...]:
    """Tally one point's weight by its bin on each axis, and by its box. Return the ∫|f|."""
    integral, cell = sweep.locate(index)
    point = sweep.point(integral, cell, sweep.shift(index, 0), 0)
    weights = sweep.weights(integral, point)
    # A histogram sums the squares too, which is how these come to be weighted by the volume.
    root = math.sqrt(cell.volume * sweep.strata.cells)
    size, roots = _norm(weights), sweep.roots[integral]
    while roots > 0:
        size, roots = math.sqrt(size), roots - 1.0
    size *= root
    first = np.float64(integral) * sweep.map.pieces.shape[2] + 0.5
    places = [first + number for number in point.bins]
    tallies.fill(*places, cell.box + 0.5, weight=(size if size < LARGEST else LARGEST, root))
    return tuple([abs(w) * cell.volume for w in weights])


@ht.kernel
def measure(place: Index, sweep: Pass, rows: Rows, sample: Any = None, stride: Integer = 1) -> Sums:
    """One cell's share of a lone integral. Every `stride` cells emit their deviations."""
    index, is_due = rows.at(place)
    _, values, deviations, unresolved = _pair(index, is_due, sweep)
    variances = [x * x for x in deviations]
    products: list[Real] = []
    if sample is None:
        products = [x * y for k, x in enumerate(deviations) for y in deviations[k + 1 :]]
    elif is_due and index % stride == 0:
        for deviation in deviations:
            sample.emit(deviation)
    variance = sum(variances)
    return Sums(tuple(values), tuple(variances), tuple(products), unresolved, variance * variance)


@ht.kernel
def measure_each(place: Index, sweep: Pass, rows: Rows, strands: Integer, found: Any) -> Real:
    """For many integrals: emit the sums over one strand of one's cells. Return the ∫|f|."""
    slot, is_due = rows.at(place)
    integral, cells = small_integer(np.floor((slot + 0.5) / strands)), sweep.strata.cells
    value = variance = unresolved = concentration = size = np.float64(0.0)
    for turn in range((cells + strands - 1) // strands):
        number = slot + (turn - integral) * strands
        index = integral * cells + min(number, cells - 1)
        _, (own,), (deviation,), doubt = _pair(index, is_due & (number < cells), sweep)
        value, variance, unresolved = value + own, variance + deviation**2, unresolved + doubt
        concentration, size = concentration + deviation**4, size + abs(own) + abs(deviation)
    if is_due:
        found.emit((value, variance, unresolved, concentration, size))
    return size


@ht.kernel
def first_fault(place: Index, sweep: Pass, rows: Rows, which: Integer) -> Any:
    """Under `min`: the first index with a weight that is not finite; over one, all about that."""
    index, _ = rows.at(place)
    integral, cell = sweep.locate(index)
    number = 0
    while True:
        point = sweep.point(integral, cell, sweep.shift(index, which), number)
        is_sound = all(math.isfinite(w) for w in sweep.weights(integral, point))
        number += 1
        if not is_sound or number == sweep.lattice.points:
            values = sweep.integrand.at(point.x, integral)
            return math.inf if is_sound else float(index), float(integral), point.x, values


def _pair(
    index: Integer, is_due: Bool, sweep: Pass
) -> tuple[Integer, list[Real], list[Real], Real]:
    """Two lattices in a cell: the mean, and half the difference, whose square is its variance."""
    integral, cell = sweep.locate(index)
    zeros, share = [np.float64(0.0) for _ in sweep.components], 0.5 / sweep.lattice.points
    values, deviations, unresolved = zeros, zeros, np.float64(0.0)
    for which in range(sweep.pair):
        shift, sums = sweep.shift(index, which), zeros
        for number in range(sweep.lattice.points):
            point = sweep.point(integral, cell, shift, number)
            weights = sweep.weights(integral, point)
            sums = [total + w for total, w in zip(sums, weights, strict=True)]
            unresolved += point.doubt * sum([abs(w) for w in weights])
        values = [total + before for total, before in zip(sums, values, strict=True)]
        deviations = [total - before for total, before in zip(sums, deviations, strict=True)]
    share *= cell.volume if is_due else 0.0
    return (
        integral,
        [x * share for x in values],
        [x * share for x in deviations],
        unresolved * share,
    )


def _norm(weights: list[Real]) -> Real:
    return abs(weights[0]) if len(weights) == 1 else math.sqrt(sum([w * w for w in weights]))
