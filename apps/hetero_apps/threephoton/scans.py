"""Runs that differ in one parameter."""

import csv
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from msgspec import Meta

from hetero import InputError
from hetero.settings import Setting, checked
from hetero_apps.threephoton.parameters import FIELDS, Parameters, canonical_name, parse
from hetero_apps.threephoton.result import FORMAT, Result

_COUNT = Setting(int, Meta(ge=2, le=1000))


class Scan(NamedTuple):
    """The name of the parameter that varies, and each run's parameters."""

    name: str
    points: tuple[Parameters, ...]


def parse_scan(text: str, base: Parameters) -> Scan:
    """The scan that `NAME=FIRST:LAST:COUNT` describes."""
    parts = re.fullmatch(r"([^=]+)=([^:]+):([^:]+):([^:]+)", text)
    if not parts:
        raise InputError(f"--scan is {text!r}. Write NAME=FIRST:LAST:COUNT, as in energy=88:94:25.")
    name = canonical_name(parts[1])
    if FIELDS[name].kind not in (int, float):
        raise InputError(f"{name} is not a number, so it can't be scanned. Make separate runs.")
    # In decimal, 0.1 to 0.4 passes through 0.3 and not 0.30000000000000004.
    first, last = (Decimal(str(parse(name, end))) for end in (parts[2], parts[3]))
    steps = checked("The scan's count", parts[4], _COUNT) - 1
    values = (first + (last - first) * step / steps for step in range(steps + 1))
    return Scan(name, tuple(base.updated({name: str(value)}) for value in values))


def write_csv(results: Sequence[Result], path: Path, first_column: str = "energy") -> None:
    """A row for each run, with its cross-sections and all its parameters."""
    rows = [dict(_cells(result, first_column)) for result in results]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _cells(result: Result, first_column: str) -> Iterable[tuple[str, object]]:
    document = result.to_json()
    yield first_column, document["parameters"][first_column]
    for key in ("cross_section_pb", "error_pb", "selected"):
        yield key, document[key]
    for name, term in document["terms"].items():
        for key, value in term.items():
            yield f"{name}_{key}", value
    yield from (document["parameters"] | {"sampling": document["sampling"]}).items()
    yield from (("digest", result.digest), ("format", FORMAT))
    yield from ((key, document[key]) for key in ("fast", "short_of_goal"))
