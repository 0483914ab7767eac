"""The results as a picture: a panel of bars for each workload."""

from collections.abc import Callable, Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from peers.results import Results, duration

COLOURS = {
    "hetero": "#0b63b6",
    "hetero, fast": "#8dbde8",
    "closed form": "#5aa58c",
    "yardstick": "#444444",
    "peer": "#b8b8b8",
}
_COLUMNS = 2
_STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "hetero"}


def draw(results: Results, path: Path) -> None:
    panels = [(one.title, one.medians, duration) for one in results.workloads.values()]
    if joules := results.joules_per_billion_events:
        panels.append(("γγγ, energy per 10⁹ events", joules, "{:.1f} J".format))
    rows, bars = -(-len(panels) // _COLUMNS), max(len(values) for _, values, _ in panels)
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(9, 0.4 + rows * (0.6 + 0.2 * bars)), layout="constrained")
        figure.get_layout_engine().set(h_pad=0.1, w_pad=0.1)
        figure.suptitle(f"{results.hardware}: shorter is better")
        for number, (title, values, label) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, _COLUMNS, number)
            axes.set_title(title, loc="left", fontweight="bold")
            axes.set_ylim(bars - 0.5, -0.5)  # so that bars are as thick in every panel
            _bars(axes, values, label, results.roles)
        figure.savefig(path, metadata={"Date": None})


def _bars(
    axes: Axes, values: Mapping[str, float], label: Callable[[float], str], roles: Mapping[str, str]
) -> None:
    names, lengths = zip(*sorted(values.items(), key=lambda item: item[1]), strict=True)
    bars = axes.barh(names, lengths, color=[COLOURS[roles[name]] for name in names])
    axes.bar_label(bars, [label(length) for length in lengths], padding=3)
    axes.set(xlim=(0, 1.2 * lengths[-1]), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
