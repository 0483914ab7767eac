"""Les Houches event files (Alwall et al., hep-ph/0609017), of events with weights of ±1."""

import gzip
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Integer, Real
from hetero_kernels.vectors import Momentum

_MASSLESS = 1e-11
"""A squared mass below this share of the squared energy is rounding."""


class Particle(NamedTuple):
    """A line of an event. Particles are numbered from 1, the incoming ones first."""

    code: Integer
    """The PDG's."""
    momentum: Momentum
    status: Integer = 1
    """−1 if it comes in, 1 if it goes out, 2 if it decays."""
    mothers: tuple[Integer, Integer] = (0, 0)
    """The first and the last; by default, the incoming particles."""
    colours: tuple[Integer, Integer] = (0, 0)
    """The tags of its colour line and its anticolour line; 0 for none."""
    mass: Real = math.nan
    """By default, that of the momentum."""
    spin: Real = 9.0
    """Its helicity; 9 if that is unknown."""


class Batch(NamedTuple):
    """Some events. Each number in `particles` is an array, [event, particle]."""

    signs: NDArray[np.float64]
    """Each event's weight, 1 or −1."""
    particles: Particle


def header(
    beams: Any,
    cross_section: tuple[float, float],
    is_signed: bool,
    generator: tuple[str, str],
    notes: Mapping[str, Any],
) -> str:
    """Each of the `notes` becomes an element that holds JSON."""
    try:
        (first, first_energy), (second, second_energy) = beams
        line = f"{first:d} {second:d} {first_energy:.16e} {second_energy:.16e}"
    except (TypeError, ValueError):
        raise ht.InputError(
            f"`beams` is {beams!r:.60}. Give each one's PDG code and energy in GeV, "
            "as in [(11, 45.6), (-11, 45.6)]."
        ) from None
    elements = ""
    for tag, note in notes.items():
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", tag, re.ASCII):
            raise ht.InputError(f"{tag!r} can't name an element of XML. Use letters and digits.")
        elements += f"<{tag}>\n{escape(json.dumps(note, indent=2))}\n</{tag}>\n"
    name, version = map(quoteattr, generator)
    return (
        f'<LesHouchesEvents version="3.0">\n<header>\n{elements}</header>\n<init>\n'
        # No parton densities; weighting strategy ±3, in which all weights are ±1; one process.
        f"{line} 0 0 0 0 {-3 if is_signed else 3} 1\n"
        f"{cross_section[0]:.16e} {cross_section[1]:.16e} 1.0 1\n"
        f"<generator name={name} version={version}></generator>\n</init>\n"
    )


def write(path: Path, compressed: bool, start: str, events: Iterable[bytes]) -> None:
    """Nothing in the file tells when or where it was made."""
    with path.open("wb") as plain:
        opened = gzip.GzipFile("", "wb", 1, plain, mtime=0) if compressed else nullcontext(plain)
        with opened as file:
            file.write(start.encode())
            file.writelines(events)
            file.write(b"</LesHouchesEvents>\n")


def formatted(batch: Batch, scale: float | None, couplings: tuple[float, float]) -> Iterator[bytes]:
    """The text of each event. Without a `scale`, it is the mass of what comes in."""
    if not len(batch.signs):
        return
    code, p, status, mothers, colours, mass, spin = batch.particles
    comes_in = status == -1
    is_orphan = ~comes_in & (mothers[0] == 0)
    first = np.where(is_orphan, comes_in.any(axis=1, keepdims=True), mothers[0])
    last = np.where(is_orphan, comes_in.sum(axis=1, keepdims=True), mothers[1])
    own_mass = np.where(abs(p.mass2) > _MASSLESS * p.e * p.e, p.mass, 0.0)
    mass = np.where(np.isnan(mass), own_mass, mass)
    scales = Momentum(*[(x * comes_in).sum(axis=1) for x in p]).mass if scale is None else scale

    fields: list[tuple[str, Any]] = [(f"<event>\n{code.shape[1]} 1 %.1f", batch.signs)]
    fields += [(" %.13g", x) for x in (scales, *couplings)]
    for k in range(code.shape[1]):
        fields += [
            ("\n%d", code[:, k]),
            *((" %d", x[:, k]) for x in (status, first, last, *colours)),
        ]
        fields += [(" %+.13e", x[:, k]) for x in (p.x, p.y, p.z, p.e)]
        fields += [(" %.13g", mass[:, k]), (" 0.0 %g", spin[:, k])]

    # Most numbers are the same in every event, and are turned into text only once.
    template, columns = "", [batch.signs]
    for form, values in fields[1:]:
        bits = np.asarray(values, np.float64).reshape(-1).view(np.uint64)
        if (bits == bits[0]).all():
            template += form % np.ravel(values)[0]
        else:
            template += form
            columns.append(values)
    whole = f"{fields[0][0]}{template}\n</event>\n".encode()
    yield from (whole % tuple(row.tolist()) for row in np.stack(columns, axis=1))
