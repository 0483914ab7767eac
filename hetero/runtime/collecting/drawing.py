"""A filled histogram as a picture for notebooks, which needs no plotting library.

Bins are drawn equally wide, so logarithmic ones get a logarithmic axis.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.display import html_facts

_WIDTH, _HEIGHT, _LEFT, _MARGIN = 420, 180, 70, 24
_MOST_BARS, _MOST_CELLS, _MOST_WEIGHTS = 210, 50, 4
_TICKS = 4
_POSITIVE, _NEGATIVE = "#2a78c8", "#d8602a"


def histogram_html(edges: Sequence[NDArray[Any]], sums: NDArray[Any]) -> str:
    """`sums` has its flow bins, and may have an axis of weights first."""
    title = "Histogram of " + " × ".join(f"{len(axis) - 1:,}" for axis in edges) + " bins"
    title += ", summed over all but two axes" * (len(edges) > 2)
    if sums.ndim == len(edges):
        return _one(title, edges, sums)
    return "".join(
        _one(f"{title}: weight {k + 1} of {len(sums)}", edges, own)
        for k, own in enumerate(sums[:_MOST_WEIGHTS])
    )


def _one(title: str, edges: Sequence[NDArray[Any]], sums: NDArray[Any]) -> str:
    inner, outer = sums[(slice(1, -1),) * sums.ndim], sums.copy()
    outer[(slice(1, -1),) * sums.ndim] = 0
    form = ",d" if sums.dtype.kind == "i" else ".6g"
    facts = {"in range": format(inner.sum(), form), "outside, or NaN": format(outer.sum(), form)}
    if len(edges) == 1:
        shapes = _bars(_averaged(inner, _MOST_BARS))
    else:
        cells = _averaged(inner.sum(axis=tuple(range(2, inner.ndim))), _MOST_CELLS)
        facts["darkest"] = f"{np.abs(cells).max():.6g} in a bin"
        shapes = _shades(cells) + "".join(_beside(1 - x, edge) for x, edge in _ticks(edges[1]))
    shapes += "".join(
        _label(x * _WIDTH, _HEIGHT + 16, "middle", edge) for x, edge in _ticks(edges[0])
    )
    width, height = _LEFT + _WIDTH + 2 * _MARGIN, _HEIGHT + 2 * _MARGIN
    return html_facts(title, facts) + (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-_LEFT} {-_MARGIN} {width} {height}" font-size="11" fill="currentColor">'
        f'{shapes}<rect width="{_WIDTH}" height="{_HEIGHT}" fill="none" stroke="gray"/></svg>'
    )


def _averaged(sums: NDArray[Any], most: int) -> NDArray[np.float64]:
    """The means of neighbouring bins, at most so many along each axis. Infinities count as 0."""
    means: NDArray[np.float64] = np.where(np.isfinite(sums), sums, 0.0)
    for axis, length in enumerate(sums.shape):
        bounds = np.linspace(0, length, min(length, most) + 1).astype(int)
        totals = np.add.reduceat(np.moveaxis(means, axis, -1), bounds[:-1], axis=-1)
        means = np.moveaxis(totals / np.diff(bounds), -1, axis)
    return means


def _bars(heights: NDArray[np.float64]) -> str:
    low, high = min(heights.min(), 0), max(heights.max(), 0)
    high = high if high > low else 1
    base, *tops = (high - np.append(0, heights)) / (high - low) * _HEIGHT
    steps = "".join(f"V{y:.1f}H{_WIDTH * k / len(tops):.1f}" for k, y in enumerate(tops, 1))
    path = f'<path d="M0 {base:.1f}{steps}V{base:.1f}Z" fill="{_POSITIVE}"/>'
    return path + _beside(0, high) + _beside(1, low)


def _shades(cells: NDArray[np.float64]) -> str:
    width, height = _WIDTH / cells.shape[0], _HEIGHT / cells.shape[1]
    darkest = np.abs(cells).max()
    return "".join(
        f'<rect x="{i * width:.1f}" y="{_HEIGHT - (j + 1) * height:.1f}" width="{width:.1f}" '
        f'height="{height:.1f}" fill="{_POSITIVE if value > 0 else _NEGATIVE}" '
        f'opacity="{abs(value) / darkest:.2f}"/>'
        for (i, j), value in np.ndenumerate(cells)
        if value
    )


def _ticks(edges: NDArray[Any]) -> list[tuple[float, float]]:
    """Some edges, each with its place along the axis from 0 to 1."""
    bins = len(edges) - 1
    return [(k / bins, edges[k]) for k in sorted({n * bins // _TICKS for n in range(_TICKS + 1)})]


def _beside(down: float, number: float) -> str:
    return _label(-6, down * _HEIGHT + 4, "end", number)


def _label(x: float, y: float, anchor: str, number: float) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{number:.5g}</text>'
