"""The parameters of a run: their meanings, defaults and ranges."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from hetero import InputError
from hetero.settings import check_fields, checked, declared, suggestion

MAX_EVENTS = 2**47
_MAX_SEED = 2**64 - 1
_HIGHEST_FLAT_PEAK = 300
"""Of √s/(E sin²θ), whose square the QED term peaks as. It is 105 at the default cuts."""


def _within(low: float, high: float, meaning: str, unit: str | None = None) -> Meta:
    return Meta(ge=low, le=high, description=meaning, extra={"unit": unit})


def _gev(meaning: str, low: float = 1e-6) -> Meta:
    return _within(low, 1e6, f"{meaning} in GeV", r"GeV(?:/c\^?[2²])?")


@dataclass(frozen=True)
class Parameters:
    """All that a result depends on. A value may be given as text; a bad one is an `InputError`."""

    events: Annotated[int, _within(1, MAX_EVENTS, "events to generate")] = 10_000_000
    energy: Annotated[float, _gev("√s")] = 91.187
    beam_cut: Annotated[float, _within(0, 1, "largest |cos| between a photon and the beam")] = 0.9
    pair_cut: Annotated[float, _within(-1, 1, "largest cos between two photons")] = 0.9396
    min_energy: Annotated[float, _gev("smallest photon energy", low=0)] = 4.559
    plane_cut: Annotated[
        float, _within(0, 1, "smallest |cos| between the beam and the plane's normal")
    ] = 0.0
    alpha: Annotated[float, _within(0, 1, "fine-structure constant")] = 7.297353079644818e-3
    alpha_z: Annotated[float, _within(0, 1, "fine-structure constant at the Z peak")] = 7.8125e-3
    gev2_to_pb: Annotated[
        float, _within(1e-15, 1e15, "(ħc)² in pb·GeV²", r"(?:pb\W*)?GeV\^?-?[2²]")
    ] = 0.38937966e9
    z_mass: Annotated[float, _gev("mass of the Z")] = 91.187
    z_width: Annotated[float, _gev("width of the Z")] = 2.49
    sin2_weinberg: Annotated[float, _within(0.001, 0.999, "sin² of the weak mixing angle")] = 0.2319
    z_branching: Annotated[float, _within(0, 1, "BR(Z → e⁺e⁻), which is only recorded")] = 0.03367
    beta_plus: Annotated[float, _within(-1e9, 1e9, "anomalous coupling β₊")] = 1.0
    beta_minus: Annotated[float, _within(-1e9, 1e9, "anomalous coupling β₋")] = 1.0
    bins: Annotated[int, _within(1, 10_000, "bins of each 1D histogram")] = 200
    seed: Annotated[int, Meta(ge=0, description="seed of the random numbers")] = 1
    legacy: Annotated[
        bool, Meta(description="reproduce the original program, with its random numbers")
    ] = False
    sampling: Annotated[
        Literal["auto", "flat", "adapted"],
        Meta(description="flat, adapted to the QED peaks, or auto: adapted if the cuts need it"),
    ] = "auto"

    def __post_init__(self) -> None:
        check_fields(self)
        if self.seed > _MAX_SEED:  # msgspec's bounds end at 2**63
            raise InputError(f"seed is {self.seed}. It must be at most {_MAX_SEED}.")
        if self.legacy and self.seed != Parameters.seed:
            raise InputError("legacy has one stream of random numbers, so it takes no seed.")
        if self.sampling == "adapted" and self.legacy:
            raise InputError("legacy has the original's flat sampling. Unset one of the two.")
        if self.sampling == "adapted" and not (self.min_energy and self.least_sine2):
            raise InputError(
                "Adapted sampling follows the QED peaks up to the cuts, and there are none. "
                "Keep beam_cut below 1 and min_energy above 0."
            )

    @property
    def least_sine2(self) -> float:
        """sin² of the least angle to the beam. A photon lies in the plane, so its cut counts."""
        return max((1 - self.beam_cut) * (1 + self.beam_cut), self.plane_cut * self.plane_cut)

    @property
    def is_peaked(self) -> bool:
        """Whether the cuts let in QED peaks too high for flat sampling's error to be trusted."""
        softest = self.min_energy * self.least_sine2
        return self.alpha > 0 and 0 < softest * _HIGHEST_FLAT_PEAK < self.energy

    @property
    def sampled(self) -> str:
        """How events are drawn: `flat` or `adapted`."""
        if self.sampling != "auto":
            return self.sampling
        return "adapted" if self.is_peaked and not self.legacy else "flat"

    def updated(self, values: Mapping[str, Any]) -> "Parameters":
        """A copy with other values, by names as users spell them."""
        changes = {canonical_name(name): value for name, value in values.items()}
        if len(changes) < len(values):
            raise InputError(f"A parameter is given twice among {', '.join(values)}. Remove one.")
        return replace(self, **changes)


FIELDS = declared(Parameters)


def require_finite_cuts(p: Parameters) -> None:
    """Refuse cuts that let in a pole of the QED term."""
    # A photon along the beam puts the beam in the photons' plane, which plane_cut excludes.
    if p.alpha and (p.min_energy == 0 or (p.beam_cut == 1 and p.plane_cut == 0)):
        raise InputError(
            "The QED term diverges with these cuts, so σ is infinite. Keep beam_cut below 1 and "
            "min_energy above 0, or set alpha to 0 for the anomalous terms alone."
        )


def canonical_name(spelled: str) -> str:
    """A parameter's name, from a spelling in any case and with hyphens or underscores."""
    name = spelled.strip().lower().replace("-", "_")
    if name not in FIELDS:
        raise InputError(f"Unknown parameter {spelled!r}. {suggestion(name, FIELDS)}")
    return name


def parse(name: str, value: object) -> Any:
    """A parameter's value in its own type, from a number or from text."""
    return checked(name, value, FIELDS[name])
