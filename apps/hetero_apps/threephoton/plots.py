"""Pictures of the distributions and of scans. This module needs the extra `plot`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import matplotlib.style
import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from hetero.files import replacing
from hetero_apps.threephoton.observables import PAIRS, Observables, histogram_name
from hetero_apps.threephoton.result import Result

_PARTS = {"qed": "QED", "beta_plus": r"$\beta_+$", "beta_minus": r"$\beta_-$"}
_AXIS_LABELS = {
    "energy": r"$\sqrt{s}$ (GeV)",
    "beta_plus": r"$\beta_+$",
    "beta_minus": r"$\beta_-$",
}
_PROCESS = r"$e^+e^- \to \gamma\gamma\gamma$"
_PANEL_INCHES = 6.0, 4.4
_AXES_IN_PANEL = 0.16, 0.14, 0.76, 0.76  # left, bottom, width, height; automatic layout is slow
_STYLE = {
    "font.size": 12,
    "axes.xmargin": 0,
    "legend.frameon": False,
    "savefig.dpi": 120,
    **{f"{axis}tick.direction": "in" for axis in "xy"},
    **{f"{axis}tick.minor.visible": True for axis in "xy"},
    "xtick.top": True,
    "ytick.right": True,
}

Panel = Callable[[Axes], None]


def plot_distributions(result: Result, path: Path) -> None:
    """A PDF with a page for each distribution, or a PNG with all of them."""
    p = result.parameters
    title = (
        rf"{_PROCESS}, $\sqrt{{s}}$ = {p.energy:g} GeV, "
        rf"$\beta_+$ = {p.beta_plus:g}, $\beta_-$ = {p.beta_minus:g}"
    )
    lines: list[Panel] = [partial(_lines, result, [name]) for name in Observables._fields]
    maps: list[list[Panel]] = [
        [partial(_map, result, pair, part) for part in _PARTS] for pair in PAIRS
    ]
    with matplotlib.style.context(_STYLE), replacing(path) as scratch:
        if path.suffix.lower() == ".pdf":
            with PdfPages(scratch) as pages:
                for page in [[panel] for panel in lines] + maps:
                    pages.savefig(_figure(title, [page]))
        else:
            rows = [lines[first : first + 3] for first in range(0, len(lines), 3)]
            _figure(title, rows + maps).savefig(scratch, format="png")


def plot_scan(name: str, results: Sequence[Result], path: Path) -> None:
    """σ and its parts against the parameter `name`; against `energy`, that is the line shape."""

    def panel(axes: Axes) -> None:
        values = [getattr(result.parameters, name) for result in results]
        sigma, error = np.transpose([result.cross_section for result in results])
        axes.errorbar(values, sigma, error, fmt="o-", color="black", markersize=3, label="total")
        for part, label in _PARTS.items():
            axes.plot(values, [result.parts[part] for result in results], label=label)
        axes.set(xlabel=_AXIS_LABELS.get(name, name), ylabel=r"$\sigma$ (pb)")
        axes.legend()

    with matplotlib.style.context(_STYLE), replacing(path) as scratch:
        _figure(_PROCESS, [[panel]]).savefig(scratch, format=path.suffix[1:].lower())


def _figure(title: str, rows: Sequence[Sequence[Panel]]) -> Figure:
    across, down = len(rows[0]), len(rows)
    figure = Figure((_PANEL_INCHES[0] * across, _PANEL_INCHES[1] * down))
    figure.suptitle(title, y=1 - 0.015 / down)
    left, bottom, width, height = _AXES_IN_PANEL
    for row, panels in enumerate(reversed(rows)):
        for column, panel in enumerate(panels):
            corner = (column + left) / across, (row + bottom) / down
            panel(figure.add_axes((*corner, width / across, height / down)))
    return figure


def _lines(result: Result, shape: Sequence[str], axes: Axes) -> None:
    for part, label in _PARTS.items():
        histogram = result.histograms[histogram_name(shape, part)]
        errors = np.sqrt(histogram.view()["variance"])
        mplhep.histplot(histogram, yerr=errors, ax=axes, label=label, flow="none")
    axes.set(xlabel=histogram.axes[0].label, ylabel=histogram.label)
    axes.set_ylim(top=1.12 * axes.get_ylim()[1])  # room for the legend
    axes.legend(loc="upper center", ncols=len(_PARTS))


def _map(result: Result, shape: Sequence[str], part: str, axes: Axes) -> None:
    histogram = result.histograms[histogram_name(shape, part)]
    values, *edges = histogram.to_numpy()
    shown = np.where(values == 0, np.nan, values)
    drawn = mplhep.hist2dplot(shown, *edges, ax=axes, cbar=False, flow="none", rasterized=True)
    axes.figure.colorbar(drawn.pcolormesh, ax=axes, label=histogram.label)
    x, y = histogram.axes
    axes.set(xlabel=x.label, ylabel=y.label)
    axes.set_title(_PARTS[part], loc="left")
