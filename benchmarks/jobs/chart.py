"""The ratios as a picture: a row for each job, and a dot for each of its shapes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

_WIN, _LOSS = "#0b63b6", "#c8452c"
_STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "hetero"}


def draw(hardware: str, ratios: Mapping[str, Sequence[float]], path: Path) -> None:
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(9, 1.2 + 0.25 * len(ratios)), layout="constrained")
        axes = figure.add_subplot(xscale="log", title=f"{hardware}: time over the best peer's")
        axes.axvline(1, color="#444444", linewidth=1)
        for row, values in enumerate(ratios.values()):
            colours = [_WIN if ratio <= 1 else _LOSS for ratio in values]
            axes.scatter(values, [row] * len(values), 18, colours)
        axes.set_yticks(range(len(ratios)), list(ratios))
        axes.invert_yaxis()
        axes.grid(color="#eeeeee")
        axes.set_axisbelow(True)
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=FuncFormatter(lambda ratio, _: f"{ratio:g}×"),
            minor_formatter=NullFormatter(),
        )
        axes.spines[:].set_visible(False)
        figure.savefig(path, metadata={"Date": None})
