"""Pictures of the gas. This module needs the extra `plot`."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from hetero_apps.hydro.gas import GAMMA
from hetero_apps.hydro.simulation import FIELDS

_MOST_CELLS = 1024
"""Along an axis of a map. Larger meshes are sampled."""
_PANEL_INCHES = 4.8


def plot(fields: Mapping[str, NDArray[Any]], dx: float, title: str, ending: str) -> bytes:
    """Density, speed and pressure: as maps, or as profiles if nothing varies along y."""
    ny, nx = fields["density"].shape
    is_planar = all((values == values[0]).all() for values in fields.values())
    shown = (0,) if is_planar else tuple(slice(0, n, -(-n // _MOST_CELLS)) for n in (ny, nx))
    density, momentum_x, momentum_y, energy = (fields[name][shown] for name in FIELDS)
    speed = np.hypot(momentum_x, momentum_y) / density
    pressure = (GAMMA - 1) * (energy - 0.5 * density * speed**2)
    panels = {"density": density, "speed": speed, "pressure": pressure}

    height = 0.75 if is_planar else min(max(0.75 * ny / nx, 0.3), 1.5) + 0.15
    figure = Figure((len(panels) * _PANEL_INCHES, height * _PANEL_INCHES), layout="constrained")
    figure.suptitle(title)
    for axes, (name, values) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.set(title=name, xlabel="x")
        if is_planar:
            axes.plot((np.arange(nx) + 0.5) * dx, values, ".-", markersize=3, linewidth=0.8)
        else:
            image = axes.imshow(values, "inferno", origin="lower", extent=(0, nx * dx, 0, ny * dx))
            axes.set(ylabel="y")
            figure.colorbar(image, ax=axes, shrink=0.85)
    file = BytesIO()  # matplotlib does not recover from a write that fails
    figure.savefig(file, format=ending, dpi=120)
    return file.getvalue()
