"""What defines a run. The names and defaults are those of the original's input files."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta

from hetero import InputError
from hetero.settings import check_fields, checked, declared
from hetero_apps.hydro.initial import SOD
from hetero_apps.hydro.sweep import Boundary

_ENDLESS = 2**31 - 1
_SIDES = ("boundary_left", "boundary_right"), ("boundary_down", "boundary_up")

_Time: TypeAlias = Annotated[float, Meta(ge=0, extra={"unit": "s"})]
_Steps: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Cells: TypeAlias = Annotated[int, Meta(ge=1, le=2**24, extra={"unit": "cells?"})]
_Side: TypeAlias = Annotated[int, Meta(ge=1)]
_Positive: TypeAlias = Annotated[float, Meta(ge=1e-300)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a run computes. The fields are the keys of an input file, which the manual explains."""

    tend: _Time | None = None
    nstepmax: _Steps = _ENDLESS
    noutput: _Steps = 0
    dtoutput: _Time = 0.0

    nx: _Cells = 20
    ny: _Cells = 20
    dx: Annotated[float, Meta(ge=1e-300, extra={"unit": "(?-i:m)"})] = 1.0
    testcase: Annotated[int, Meta(le=SOD)] = 0
    boundary_left: _Side = 1
    boundary_right: _Side = 1
    boundary_down: _Side = 1
    boundary_up: _Side = 1

    courant_factor: _Positive = 0.5
    niter_riemann: Annotated[int, Meta(ge=0, le=1000)] = 10
    iorder: Annotated[int, Meta(ge=1, le=2)] = 2
    slope_type: Annotated[float, Meta(ge=0, le=2)] = 1.0
    scheme: Literal["muscl", "plmde", "collela"] = "muscl"
    smallr: _Positive = 1e-10
    smallc: _Positive = 1e-10

    def __post_init__(self) -> None:
        object.__setattr__(self, "testcase", parse("testcase", self.testcase))
        check_fields(self)
        for pair in _SIDES:
            other, periodic = sorted(pair, key=lambda side: getattr(self, side))
            if getattr(self, other) < Boundary.PERIODIC <= getattr(self, periodic):
                raise InputError(
                    f"{periodic} is periodic and {other} is not. Periodic sides come in pairs: "
                    "set both to 3, or neither."
                )

    @property
    def has_end(self) -> bool:
        """Whether a time or a number of steps was given. With neither, no step is taken."""
        return self.tend is not None or self.nstepmax != _ENDLESS

    @property
    def end_time(self) -> float:
        """`tend`, or no limit where `nstepmax` alone is given."""
        if self.tend is not None:
            return self.tend
        return math.inf if self.has_end else 0.0


KEYS = declared(Settings)


def parse(key: str, value: object) -> Any:
    """A setting's value in its own type, from a number or from text."""
    return SOD if (key, value) == ("testcase", "sod") else checked(key, value, KEYS[key])
