"""Les Houches event files (Alwall et al., hep-ph/0609017), of events with equal weights."""

import gzip
import json
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hetero_apps.threephoton.result import FORMAT, Result

_ELECTRON, _PHOTON = 11, 22


def write_lhe(
    path: Path,
    result: Result,
    unweighting: object,
    batches: Iterable[NDArray[np.float64]],
    *,
    compressed: bool,
) -> None:
    """Write batches of shape (events, 3, 4), with `unweighting` recorded in the header.

    Nothing in the file tells when or where it was made.
    """
    template = _event_template(result.parameters.energy, result.parameters.alpha)
    with path.open("wb") as plain:
        opened = gzip.GzipFile("", "wb", 1, plain, mtime=0) if compressed else nullcontext(plain)
        with opened as file:
            file.write(_header(result, unweighting).encode())
            for batch in batches:
                file.writelines(template % tuple(row.tolist()) for row in batch.reshape(-1, 12))
            file.write(b"</LesHouchesEvents>\n")


def _header(result: Result, unweighting: object) -> str:
    beam, (sigma, error) = result.parameters.energy / 2, result.cross_section
    record = {"format": FORMAT, "parameters": asdict(result.parameters), "unweighting": unweighting}
    return (
        '<LesHouchesEvents version="3.0">\n'
        f"<header>\n<threephoton>\n{json.dumps(record, indent=2)}\n</threephoton>\n</header>\n"
        "<init>\n"
        # No parton densities; weighting strategy 3, in which all weights are 1; one process.
        f"{_ELECTRON} {-_ELECTRON} {beam:.16e} {beam:.16e} 0 0 0 0 3 1\n"
        f"{sigma:.16e} {error:.16e} 1.0 1\n"
        '<generator name="hetero threephoton"></generator>\n'
        "</init>\n"
    )


def _event_template(energy: float, alpha: float) -> bytes:
    """An event, with a placeholder for each component of each photon."""
    # A particle is: code, status, two mothers, two colours, x, y, z, E, mass, lifetime and spin.
    return (
        f"<event>\n5 1 1.0 {energy!r} {alpha!r} 0.0\n"
        f"{_ELECTRON} -1 0 0 0 0 0.0 0.0 {energy / 2!r} {energy / 2!r} 0.0 0.0 9.0\n"
        f"{-_ELECTRON} -1 0 0 0 0 0.0 0.0 {-energy / 2!r} {energy / 2!r} 0.0 0.0 9.0\n"
        + f"{_PHOTON} 1 1 2 0 0 %+.13e %+.13e %+.13e %+.13e 0.0 0.0 9.0\n" * 3
        + "</event>\n"
    ).encode()
