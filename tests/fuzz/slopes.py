"""The oracle for gradients: at the first point where a function is smooth, its differences."""

import numpy as np

from .precise import NotSmoothError, slopes_of

TRIED = 3
"""The number of points to try."""


def disagreement(sample, number, outcome):
    """How a device's outcome differs; empty if it does not, and None if no point could tell."""
    source, points = sample.source, sample.arguments["points"].T[:TRIED].tolist()
    for point, (value, *slopes) in zip(points, outcome["out"].T, strict=False):
        try:
            precise = slopes_of(source, f"function{number}", point)
            if not np.isclose(value, precise.value, rtol=1e-4):  # a last digit changed the path
                continue
            errors, allowed = abs(slopes - precise.slopes), 1e-14 * abs(precise.slopes) + 1e-25
            if (errors <= allowed).all() or (errors <= allowed + 100 * precise.rounding()).all():
                return ""
        except NotSmoothError:
            continue
        return f"At {point} the slopes are {slopes}, not {precise.slopes}"
    return None
