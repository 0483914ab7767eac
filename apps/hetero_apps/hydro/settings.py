"""What defines a run. The names and defaults are those of the original's input files."""

import math
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from hetero.errors import InputError, suggestion
from hetero_apps.hydro.initial import SOD
from hetero_apps.hydro.trace import SCHEMES

_MOST_CELLS = 2**24
"""Along one axis."""
_LARGEST_INT = 2**63 - 1
_TINY = 1e-300


def _number(default: float, least: float, most: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/hydro.md explains each."""

    tend: float = _number(0.0, 0)
    nstepmax: int = _number(2**31 - 1, 0, _LARGEST_INT)
    noutput: int = _number(0, 0, _LARGEST_INT)
    dtoutput: float = _number(0.0, 0)

    nx: int = _number(20, 1, _MOST_CELLS)
    ny: int = _number(20, 1, _MOST_CELLS)
    dx: float = _number(1.0, _TINY)
    testcase: int = _number(0, -math.inf, SOD)
    boundary_left: int = _number(1, 1)
    boundary_right: int = _number(1, 1)
    boundary_down: int = _number(1, 1)
    boundary_up: int = _number(1, 1)

    courant_factor: float = _number(0.5, _TINY)
    niter_riemann: int = _number(10, 0, 1000)
    iorder: int = _number(2, 1, 2)
    slope_type: float = _number(1.0, 0)
    scheme: str = "muscl"
    smallr: float = _number(1e-10, _TINY)
    smallc: float = _number(1e-10, _TINY)

    def __post_init__(self) -> None:
        for key in KEYS:
            object.__setattr__(self, key, checked(key, getattr(self, key)))


KEYS = {entry.name: entry for entry in fields(Settings)}


def checked(key: str, value: object) -> Any:
    """A setting's value in its proper type, or an `InputError`."""
    if key == "scheme":
        if not isinstance(value, str) or value not in SCHEMES:
            raise InputError(f"Unknown scheme {value!r}. {suggestion(str(value), SCHEMES)}")
        return value
    if key == "testcase" and value == "sod":
        return SOD
    whole, (least, most) = KEYS[key].type is int, KEYS[key].metadata["range"]
    number: Any = value if isinstance(value, Real) else math.nan
    if not (least <= number <= most and abs(number) < 1e308) or (whole and number != int(number)):
        kind = "a whole number" if whole else "a finite number"
        raise InputError(f"{key} must be {kind} {_span(least, most)}, not {value!r}.")
    return int(number) if whole else float(number)


def _span(least: float, most: float) -> str:
    if least == _TINY:
        return "above 0"
    if least == -math.inf:
        return f"up to {most}"
    return f"from {least} up" if most == math.inf else f"from {least} to {most}"
