"""A result in the layout of the original program's `res.dat`, for scripts that read that."""

import math
import time
from collections.abc import Iterator

from hetero_apps.threephoton.result import Result

_RULE = " " + "-" * 45
_UNUSED_TERMS = [(0.0, math.nan, math.nan)] * 3  # the original has room for eight


def res_dat(result: Result) -> str:
    """The file's text."""
    lines = [time.strftime(" %d-%b-%y   %H:%M:%S"), "", *_summary(result), ""]
    for number, terms in enumerate(result.helicities.values(), 1):
        # The relative error is the helicity sum's, which stays defined where its factor is zero.
        means = result.helicity_sums
        rows = [(*terms[name], means[name].relative_error) for name in terms]
        lines += [*_block(f"{number:3}", rows), ""]
    lines += _block("   ", [(*term, term.relative_error) for term in result.terms.values()])
    return "\n".join(lines) + "\n"


def _summary(result: Result) -> Iterator[str]:
    p, total = result.parameters, result.cross_section
    plus, minus = result.significances.values()
    yield from _entries(
        ("Nombre d'evenements", p.events),
        ("... apres coupure", result.selected),
        ("energie dans le CdM      (GeV)", p.energy),
        ("coupure / cos(photon,faisceau)", p.beam_cut),
        ("coupure / cos(photon,photon)", p.pair_cut),
        ("coupure / sin(normale,faisceau)", p.plane_cut),
        ("coupure sur l'energie    (GeV)", p.min_energy),
        ("1/(constante de structure fine)", 1 / p.alpha if p.alpha else math.inf),
        ("1/(structure fine au pic)", 1 / p.alpha_z if p.alpha_z else math.inf),
        ("facteur de conversion GeV-2/pb", p.gev2_to_pb),
        ("Masse du Z0              (GeV)", p.z_mass),
        ("Largeur du Z0            (GeV)", p.z_width),
        ("Sinus^2 Theta Weinberg", p.sin2_weinberg),
        ("Taux de branchement Z--->e+e-", p.z_branching),
        ("Beta plus", p.beta_plus),
        ("Beta moins", p.beta_minus),
    )
    yield _RULE
    yield from _entries(
        ("Section Efficace          (pb)", total.value),
        ("Ecart-Type                (pb)", total.error),
        ("Precision Relative", total.relative_error),
    )
    yield _RULE
    yield from _entries(
        ("Beta minimum", result.beta_min),
        ("Stat. Significance  B+(pb-1/2)", plus.value),
        ("Incert. Stat. Sign. B+(pb-1/2)", plus.error),
        ("Stat. Significance  B-(pb-1/2)", minus.value),
        ("Incert. Stat. Sign. B+(pb-1/2)", minus.error),  # so labelled in the original
        ("Temps ecoule", ""),
        ("Temps ecoule utilisateur", f"{result.seconds:.3g}"),
        ("Temps ecoule systeme", ""),
        ("Temps ecoule par evenement", f"{result.ns_per_event * 1e-9:.3g}"),
    )


def _entries(*entries: tuple[str, float | str]) -> Iterator[str]:
    for label, value in entries:
        yield f" {label:31}: {value:{'.14g' if isinstance(value, float) else ''}}"


def _block(prefix: str, rows: list[tuple[float, float, float]]) -> Iterator[str]:
    for number, row in enumerate(rows + _UNUSED_TERMS, 1):
        cells = ("-nan" if math.isnan(cell) else f"{cell:.7e}" for cell in row)
        yield f"{prefix}{number:3}" + "".join(f"{cell:>15}" for cell in cells)
