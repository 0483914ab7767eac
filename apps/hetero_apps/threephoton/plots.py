"""Pictures of the distributions and of scans. This module needs the extra `plot`."""

from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO

import matplotlib.style
import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hetero_apps.threephoton.observables import PAIRS, Observables, histogram_name
from hetero_apps.threephoton.parameters import FIELDS, Parameters
from hetero_apps.threephoton.result import Result

_PARTS = {"qed": "QED", "beta_plus": r"$\beta_+$", "beta_minus": r"$\beta_-$"}
_HEADLINES = {
    "energy": (r"$\sqrt{s}$", "GeV"),
    "beta_plus": (r"$\beta_+$", ""),
    "beta_minus": (r"$\beta_-$", ""),
}
"""The symbols and units of the parameters that a title gives."""
_LOGARITHMIC = {"cos_12_across"}
"""On a linear scale, these would be a spike against the axis."""
_PROCESS = r"$e^+e^- \to \gamma\gamma\gamma$"
_PANEL_INCHES = 6.0, 4.4
_TITLE_INCHES = 0.35
_AXES_IN_PANEL = 0.16, 0.14, 0.76, 0.78  # left, bottom, width, height; automatic layout is slow
_STYLE = {
    "font.size": 12,
    "axes.xmargin": 0,
    "legend.frameon": False,
    "savefig.dpi": 120,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "xtick.major.pad": 7,
    **{f"{axis}tick.direction": "in" for axis in "xy"},
    **{f"{axis}tick.minor.visible": True for axis in "xy"},
    "xtick.top": True,
    "ytick.right": True,
}

Panel = Callable[[Axes], None]


def plot_distributions(result: Result, ending: str) -> bytes:
    """A `pdf` with a page for each distribution, or a `png` with all of them."""
    title = _title(result.parameters)
    lines: list[Panel] = [partial(_lines, result, [name]) for name in Observables._fields]
    maps: list[list[Panel]] = [
        [partial(_map, result, pair, part) for part in _PARTS] for pair in PAIRS
    ]
    file = BytesIO()  # matplotlib does not recover from a write that fails
    with matplotlib.style.context(_STYLE):
        if ending == "pdf":
            with PdfPages(file) as pages:
                for page in [[panel] for panel in lines] + maps:
                    pages.savefig(_figure(title, [page]))
        else:
            rows = [lines[first : first + 3] for first in range(0, len(lines), 3)]
            _figure(title, rows + maps).savefig(file, format="png")
    return file.getvalue()


def plot_scan(name: str, results: Sequence[Result], ending: str) -> bytes:
    """σ and its parts against the parameter `name`; against `energy`, that is the line shape."""

    def panel(axes: Axes) -> None:
        values = [getattr(result.parameters, name) for result in results]
        sigma, error = np.transpose([result.cross_section for result in results])
        axes.errorbar(values, sigma, error, fmt="o-", color="black", markersize=3, label="total")
        for part, label in _PARTS.items():
            axes.plot(values, [result.parts[part] for result in results], label=label)
        axes.set(xlabel=_axis_label(name), ylabel=r"$\sigma$ (pb)", xmargin=0.03)
        _add_legend(axes)

    file = BytesIO()
    with matplotlib.style.context(_STYLE):
        title = _title(results[0].parameters, scanned=name)
        _figure(title, [[panel]]).savefig(file, format=ending)
    return file.getvalue()


def _title(parameters: Parameters, scanned: str = "") -> str:
    fixed = [
        f"{symbol} = {getattr(parameters, name):g} {unit}".rstrip()
        for name, (symbol, unit) in _HEADLINES.items()
        if name != scanned
    ]
    return ", ".join([_PROCESS, *fixed])


def _axis_label(name: str) -> str:
    if name not in _HEADLINES:
        return str(FIELDS[name].meta.description)
    symbol, unit = _HEADLINES[name]
    return f"{symbol} ({unit})" if unit else symbol


def _figure(title: str, rows: Sequence[Sequence[Panel]]) -> Figure:
    across, down = len(rows[0]), len(rows)
    inches = _PANEL_INCHES[1] * down + _TITLE_INCHES
    tall = _PANEL_INCHES[1] / inches
    figure = Figure((_PANEL_INCHES[0] * across, inches))
    figure.suptitle(title, y=1 - 0.1 / inches)
    left, bottom, width, height = _AXES_IN_PANEL
    for row, panels in enumerate(reversed(rows)):
        for column, panel in enumerate(panels):
            corner = (column + left) / across, (row + bottom) * tall
            axes = figure.add_axes((*corner, width / across, height * tall))
            axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5]))
            panel(axes)
    return figure


def _lines(result: Result, shape: Sequence[str], axes: Axes) -> None:
    histograms = [result.histograms[histogram_name(shape, part)] for part in _PARTS]
    for histogram, label in zip(histograms, _PARTS.values(), strict=True):
        errors = np.sqrt(histogram.view()["variance"])
        mplhep.histplot(histogram, yerr=errors, ax=axes, label=label, flow="none", linewidth=1)
    values = np.array([histogram.values() for histogram in histograms])
    # The parts share their events, so their variances don't give the total's.
    total = values.sum(axis=0)
    axes.stairs(total, histogram.axes[0].edges, color="black", linewidth=1, label="total")
    axes.set(xlabel=histogram.axes[0].label, ylabel=histogram.label)
    # Interference can make a part negative.
    if shape[0] in _LOGARITHMIC and values.min() >= 0 and values.any():
        axes.set(yscale="log", ylim=(1e-5 * total.max(), 2 * total.max()))
    _add_legend(axes)


def _add_legend(axes: Axes) -> None:
    """One row, in room that is made for it above the curves."""
    low, high = axes.get_ylim()
    is_logarithmic = axes.get_yscale() == "log"
    axes.set_ylim(top=high * (high / low) ** 0.12 if is_logarithmic else high + 0.12 * (high - low))
    axes.legend(loc="upper center", ncols=len(_PARTS) + 1, columnspacing=1.2)


def _map(result: Result, shape: Sequence[str], part: str, axes: Axes) -> None:
    histogram = result.histograms[histogram_name(shape, part)]
    values, *edges = histogram.to_numpy()
    shown = np.where(values == 0, np.nan, values)
    drawn = axes.pcolormesh(*edges, shown.T, rasterized=True)
    if values.any():
        axes.figure.colorbar(drawn, ax=axes, label=histogram.label)
    else:
        axes.text(0.5, 0.5, "zero everywhere", ha="center", transform=axes.transAxes)
    x, y = histogram.axes
    axes.set(xlabel=x.label, ylabel=y.label)
    axes.set_title(_PARTS[part], loc="left")
