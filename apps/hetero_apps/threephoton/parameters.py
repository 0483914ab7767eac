"""The parameters of a run: their meanings, defaults and ranges, and how values are spelled."""

import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal, InvalidOperation
from typing import Any

from hetero.errors import InputError, suggestion

MAX_EVENTS = 2**47
_GEV = 1e-6, 1e6


def _parameter(default: Any, meaning: str, low: float = 0, high: float = 1) -> Any:
    return field(default=default, metadata={"meaning": meaning, "range": (low, high)})


@dataclass(frozen=True)
class Parameters:
    """All that a result depends on. A value may be given as text; a bad one is an `InputError`."""

    events: int = _parameter(10_000_000, "events to generate", 1, MAX_EVENTS)
    energy: float = _parameter(91.187, "√s in GeV", *_GEV)
    beam_cut: float = _parameter(0.9, "largest |cos| between a photon and the beam")
    pair_cut: float = _parameter(0.9396, "largest cos between two photons", -1, 1)
    min_energy: float = _parameter(4.559, "smallest photon energy in GeV", 0, _GEV[1])
    plane_cut: float = _parameter(0.0, "smallest |cos| between the beam and the plane's normal")
    alpha: float = _parameter(7.297353079644818e-3, "fine-structure constant")
    alpha_z: float = _parameter(7.8125e-3, "fine-structure constant at the Z peak")
    gev2_to_pb: float = _parameter(0.38937966e9, "(ħc)² in pb·GeV²", 1e-15, 1e15)
    z_mass: float = _parameter(91.187, "mass of the Z in GeV", *_GEV)
    z_width: float = _parameter(2.49, "width of the Z in GeV", *_GEV)
    sin2_weinberg: float = _parameter(0.2319, "sin² of the weak mixing angle", 0.001, 0.999)
    z_branching: float = _parameter(0.03367, "BR(Z → e⁺e⁻), which is only recorded")
    beta_plus: float = _parameter(1.0, "anomalous coupling β₊", -1e9, 1e9)
    beta_minus: float = _parameter(1.0, "anomalous coupling β₋", -1e9, 1e9)
    bins: int = _parameter(200, "bins of each 1D histogram", 1, 10_000)
    seed: int = _parameter(1, "seed of the random numbers", 0, 2**64 - 1)
    legacy: bool = _parameter(False, "reproduce the original program, with its random numbers")

    def __post_init__(self) -> None:
        for name in FIELDS:
            object.__setattr__(self, name, parse(name, getattr(self, name)))
        if self.legacy and self.seed != Parameters.seed:
            raise InputError("legacy has one stream of random numbers, so it takes no seed.")

    def updated(self, values: Mapping[str, Any]) -> "Parameters":
        """A copy with other values, by names as users spell them."""
        changes = {canonical_name(name): value for name, value in values.items()}
        if len(changes) < len(values):
            raise InputError(f"A parameter is given twice among {', '.join(values)}. Remove one.")
        return replace(self, **changes)

    @property
    def diverges(self) -> bool:
        """Whether the cuts let in a pole of the QED term."""
        # A photon along the beam puts the beam in the photons' plane, which plane_cut excludes.
        return self.min_energy == 0 or (self.beam_cut == 1 and self.plane_cut == 0)


FIELDS = {parameter.name: parameter for parameter in fields(Parameters)}


def divergence(consequence: str) -> str:
    """The message about cuts that let in a pole."""
    return (
        f"The QED term diverges with these cuts, so {consequence}. "
        "Keep beam_cut below 1 and min_energy above 0."
    )


def require_finite_cuts(parameters: Parameters, consequence: str) -> None:
    """Refuse cuts that let in a pole."""
    if parameters.diverges:
        raise InputError(divergence(consequence))


def canonical_name(spelled: str) -> str:
    """A parameter's name, from a spelling in any case and with hyphens or underscores."""
    name = spelled.strip().lower().replace("-", "_")
    if name not in FIELDS:
        raise InputError(f"Unknown parameter {spelled!r}. {suggestion(name, FIELDS)}")
    return name


def parse(name: str, value: object) -> Any:
    """A parameter's value in its own type, from a number or from text."""
    kind = FIELDS[name].type
    if kind is bool:
        return parse_logical(name, value)
    return parse_number(name, value, *FIELDS[name].metadata["range"], whole=kind is int)


def parse_number(name: str, value: object, low: float, high: float, *, whole: bool = False) -> Any:
    """A float, or an int if `whole`, from `low` to `high`. Text may have Fortran's D exponent."""
    shown = f"{name} is {str(value)[:40]!r}" if isinstance(value, str) else f"{name} is {value}"
    try:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise InvalidOperation
        # Decimal keeps every digit of a seed, and can compare 1e999999999 without expanding it.
        number = Decimal(str(value).lower().replace("d", "e").replace("−", "-"))
    except InvalidOperation:
        grouped = re.search(r"\d[,\s']\d", str(value))
        remedy = "Use a decimal point, and no separators" if grouped else "Write a plain one"
        example = "1000 or 1e6" if whole else "0.9 or 9e-1"
        raise InputError(f"{shown}, which is not a number. {remedy}, as in {example}.") from None
    in_range = number.is_finite() and Decimal(str(low)) <= number <= Decimal(str(high))
    if not in_range or (whole and number != number.to_integral_value()):
        limits = (
            f"whole number from {low} to {high}" if whole else f"number from {low:g} to {high:g}"
        )
        raise InputError(f"{shown}. It must be a {limits}.")
    return int(number) if whole else float(number)


def parse_logical(name: str, value: object) -> bool:
    """A bool, from itself or from `true`, `F`, `.FALSE.` and the like."""
    word = str(value).lower().strip(".")
    if word not in ("true", "t", "false", "f"):
        raise InputError(f"{name} is {str(value)[:40]!r}. It must be true or false.")
    return word.startswith("t")
