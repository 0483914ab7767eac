"""The host's side of an integration: it runs passes, and keeps what they teach."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

import hetero as ht
from hetero_kernels.integration import sampling
from hetero_kernels.integration.lattices import Lattice, lattice
from hetero_kernels.integration.maps import Map
from hetero_kernels.integration.refining import Floats, refined, roots_for, total
from hetero_kernels.integration.results import Measurement
from hetero_kernels.integration.sampling import (
    LARGEST,
    Integrand,
    Pass,
    Rows,
    first_fault,
)
from hetero_kernels.integration.strata import MOST_BOXES, Strata, copies_for, strata
from hetero_kernels.operands import Engine, Progress

_POINTS_PER_BOX, _CELLS_PER_BOX = 64, 4
_SAMPLED_CELLS, _RECORDS = 4096, 2**15
_FAINTEST = 2.0**-12
"""If the mean scaled weight is below this, a histogram keeps too few digits of the squares."""


class Meter:
    """Counts evaluations, and reports them."""

    def __init__(self, progress: Progress | None, expected: int) -> None:
        self.done, self.expected, self._progress = 0, expected, progress

    def following(self, evaluations: int) -> Progress | None:
        """The `progress` of the next reduction, which makes so many."""
        report, before = self._progress, self.done
        return report and (lambda n, of: report(before + evaluations * n // of, self.expected))

    def finish(self) -> None:
        if self._progress:
            self._progress(self.done, self.done)


class Sampler:
    """Passes over one integral, or over a batch of them."""

    def __init__(
        self,
        device: Engine,
        integrand: Integrand,
        components: int,
        start: Map,
        seed: int,
        meter: Meter,
        checkpoint: ht.Checkpoint | None,
        explain: Callable[[int, tuple[float, ...]], str],
        offset: int | None = None,
    ) -> None:
        """`explain` names an integral's point. Only a batch has an `offset`."""
        self.device, self.map, self.meter = device, start, meter
        self.scales = np.ones((len(start.pieces), components))
        self.roots = np.zeros(len(start.pieces))
        self.needs: Floats | None = None
        self._integrand, self._seed, self._offset = integrand, seed, offset
        self._checkpoint, self._explain, self._turn = checkpoint, explain, 0

    def train(self, cells: int, *, adapt: bool = True) -> Floats:
        """Refine the map. Return each integral's efficiency before: 1 if all weights were equal."""
        self.needs = None
        sweep, found = self._tally(cells, boxes=1)
        shape = 2, self.map.dimension, len(self.scales), -1
        sums, squares = (
            np.stack([x[:, 1:-1] for x in tables], axis=1).reshape(shape).swapaxes(1, 2)
            for tables in zip(*[(x.sums, x.squares) for x in found.histograms[:-1]], strict=True)
        )
        first, second = total(sums[0, :, 0]), total(squares[0, :, 0])
        # Of cells that differ in size, even a constant would not count every one in full.
        points = first * (first / np.where(second > 0, second, math.inf))
        points *= np.square(sweep.strata.cells / total(sums[1, :, 0]))
        if adapt:
            # A bin that no point fell in is taken to be like the rest.
            usual = (second / sweep.strata.cells)[:, None, None] + np.zeros_like(squares[0])
            means = np.divide(squares[0], squares[1], out=usual, where=squares[1] > 0)
            means[first < _FAINTEST * sweep.strata.cells] = 0.0
            self.map = refined(self.map, means, points, sweep.strata.cells, sweep.roots)
            self.roots = roots_for(sweep.roots, points, sweep.strata.cells, self.map.dimension)
        if self._offset is None:
            self._rescale(np.frexp([found.value])[1])
        else:
            exponents = np.frexp(first / sweep.strata.cells)[1] << sweep.roots.astype(int)
            self._rescale(exponents[:, None])
        return np.where(sweep.roots == 0, points / sweep.strata.cells, 0.0)

    def survey(self, cells: int, later: int) -> None:
        """Find each box's need, by how much its weights vary, for passes of `later` evaluations."""
        later //= copies_for(self.map.dimension, later)
        later_cells = later // (2 * lattice(self.map.dimension, later).points)
        boxes = min(MOST_BOXES, cells // _POINTS_PER_BOX, later_cells // _CELLS_PER_BOX)
        boxes = 1 << (max(boxes, 1).bit_length() - 1)
        self.roots = np.zeros_like(self.roots)
        *_, by_box = self._tally(cells, boxes)[1].histograms
        (first, count), (second, volume) = by_box.sums[:, 1:-1], by_box.squares[:, 1:-1]
        spread = np.sqrt(np.maximum(second / volume - np.square(first / count), 0.0))
        if spread.any():
            needs = np.sqrt(spread) * np.sqrt(np.sqrt(spread))
            self.needs = needs + 0.5 * total(needs) / boxes  # a box may only seem to be quiet

    def measurements(self, evaluations: int) -> Iterator[Measurement]:
        """Pass after pass, each of up to so many evaluations for each integral."""
        copies = copies_for(self.map.dimension, evaluations)
        points = lattice(self.map.dimension, evaluations // copies)
        cut = strata(self.map.dimension, evaluations // (2 * points.points), self.needs, copies)
        while True:
            yield self._measure(self._next_pass(cut, points))

    def gauge(self, evaluations: int) -> None:
        """Give each integral of a batch its first scale, whatever its size."""
        cut = strata(self.map.dimension, evaluations // 2)
        *_, sizes = self._measure_each(self._next_pass(cut, lattice(self.map.dimension)))
        self._rescale(np.frexp(sizes)[1])

    def _rescale(self, exponents: Any) -> None:
        self.scales = np.ldexp(1.0, np.clip(np.frexp(self.scales)[1] - 1 - exponents, -1000, 1000))

    def _measure_each(self, sweep: Pass) -> list[Floats]:
        count = len(self.scales)
        strands = min(sweep.strata.cells, max(_RECORDS // count, 32))
        rows = sampling.rows_for(
            count * strands, sweep.lattice.points * sweep.strata.cells // strands
        )
        found = ht.Records((np.float64,) * 5, rows.indices)
        job = sampling.measure_each, rows.space, sweep, rows, strands, found
        return [total(x.reshape(count, 1, strands)) for x in self._run(sweep, 2, *job).records[0]]

    def _measure(self, sweep: Pass) -> Measurement:
        if self._offset is not None:
            values, variances, unresolved, concentration, _ = self._measure_each(sweep)
            return Measurement(values, variances, unresolved, concentration[:, 0])

        rows = sampling.rows_for(sweep.strata.cells, sweep.lattice.points)
        job = sampling.measure, rows.space, sweep, rows
        components = self.scales.shape[1]
        if components <= sampling.EXACT_COVARIANCE:
            sums = self._run(sweep, 2, *job).value
            covariance = np.zeros((components, components))
            covariance[np.triu_indices(components, 1)] = sums.covariances
            covariance += covariance.T
        else:
            sample = ht.Records(np.float64, _SAMPLED_CELLS * components)
            stride = -(-sweep.strata.cells // _SAMPLED_CELLS) | 1
            found = self._run(sweep, 2, *job, sample, stride)
            sums, spreads = found.value, np.sqrt(found.value.variances)
            covariance = _correlation(found.records[0].reshape(-1, components))
            covariance *= spreads * spreads[:, None]
        return Measurement(
            np.array([sums.values]),
            np.array([sums.variances]),
            np.array([[sums.unresolved]]),
            np.array([sums.concentration]),
            covariance,
        )

    def _tally(self, cells: int, boxes: int) -> tuple[Pass, ht.Partial]:
        needs = np.ones(boxes) if boxes > 1 else None
        sweep = self._next_pass(
            strata(self.map.dimension, cells, needs), lattice(self.map.dimension)
        )
        by_bin = [_counting(len(self.scales) * self.map.pieces.shape[2])] * self.map.dimension
        tallies = ht.Histograms(
            *by_bin, _counting(boxes), max_weight=(LARGEST, LARGEST), exact=False
        )
        indices = sweep.strata.cells * len(self.scales)
        return sweep, self._run(sweep, 1, sampling.train, indices, sweep, tallies)

    def _next_pass(self, cut: Strata, points: Lattice) -> Pass:
        self._turn += 1
        return Pass(
            self._integrand,
            self.map,
            cut,
            points,
            self.scales,
            self.roots,
            (None,) * self.scales.shape[1],
            np.uint64(self._seed),
            self._turn,
            np.uint64(self._offset or 0),
            None if self._offset is None else 1 / cut.cells,
        )

    def _run(self, sweep: Pass, lattices: int, *job: Any) -> ht.Partial:
        """A reduction that puts so many lattices in each cell."""
        cells = sweep.strata.cells * len(self.scales)
        evaluations = cells * lattices * sweep.lattice.points
        progress = self.meter.following(evaluations)
        found = self.device.partial(*job, progress=progress, checkpoint=self._checkpoint)
        self.meter.done += evaluations
        if not np.isfinite(getattr(found.value, "values", found.value)).all():
            self._blame(sweep, sampling.rows_for(cells, sweep.lattice.points), lattices)
        return found

    def _blame(self, sweep: Pass, rows: Rows, lattices: int) -> NoReturn:
        for which in range(lattices):
            index, *_ = self.device.reduce(first_fault, rows.space, sweep, rows, which, op="min")
            if index < math.inf:
                cell = tuple(range(k, k + 1) for k in divmod(int(index), rows.width))
                _, integral, x, values = self.device.reduce(
                    first_fault, cell, sweep, rows, which, op="min"
                )
                place = self._explain(int(integral), tuple(map(float, x)))
                shown = float(values[0]) if len(values) == 1 else tuple(map(float, values))
                if not np.isfinite(values).all():
                    raise ht.InputError(
                        f"The integrand is {shown!r:.200} at {place}. It must be finite between "
                        "the limits: guard that case, or split the range at the singularity."
                    )
                raise ht.InputError(
                    f"The integrand is {shown!r:.200} at {place}, where its weight overflows. "
                    "Scale it down, or narrow the limits."
                )
        raise ht.InputError("The integral overflows float64. Scale the integrand down.")


def _counting(count: int) -> ht.Bins:
    return ht.Bins(count, 0, count)


def _correlation(deviations: Floats) -> Floats:
    """Of the columns. Rounded to small integers, they multiply exactly, with any BLAS."""
    largest = np.abs(deviations).max(axis=0)
    whole = np.rint(deviations / np.where(largest > 0, largest, 1.0) * 2.0**20)
    products = whole.T @ whole
    norms = np.sqrt(np.maximum(products.diagonal(), 1.0))
    correlation: Floats = products / (norms * norms[:, None])
    return correlation
