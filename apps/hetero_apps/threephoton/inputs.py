"""Reading parameters: from TOML, from a stored result, or from the original program's `valeurs`."""

import json
import os
import re
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetero.errors import InputError
from hetero_apps.threephoton.parameters import FIELDS, Parameters, parse, parse_logical
from hetero_apps.threephoton.result import FORMAT
from hetero_apps.threephoton.scans import Scan

_MAX_CHARACTERS = 10**7
_VALEURS_NUMBERS = list(FIELDS)[:16]
_VALEURS_SWITCHES = {
    "the switch to print events": "use --unweighted N --output events.lhe",
    "the switch to fill histograms": "use --histograms FILE or --plot FILE",
}
# Fortran would read 0,9 as 0, 1/137 as 1 and 10 000 as 10. Those stay whole here, to be refused.
_FIRST_ITEM = re.compile(r"""(?:[^\s,/;'"!#]|[,/'](?=\d)|(?<=\d)[^\S\t](?=\d{3}(?![\d.])))*""")


def read_parameters(path: str | os.PathLike[str]) -> Parameters:
    """The parameters in a `.toml` file, a `.json` result or, by any other name, a `valeurs`."""
    found = read_input(Path(path))
    if isinstance(found, Scan):
        raise InputError(f"{path} holds a scan, not one run. Give it to `hetero threephoton`.")
    return found


def read_input(path: Path) -> Parameters | Scan:
    """The same, or the scan in a stored result."""
    reader = {".toml": _toml, ".json": _stored}.get(path.suffix.lower(), _valeurs)
    try:
        # Only comments are ever outside ASCII, so their encoding does not matter.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the file's name.") from None
    with _located(str(path)):
        if len(text) > _MAX_CHARACTERS:
            raise InputError("it is over 10 MB, too large for a file of parameters.")
        if "\0" in text:
            raise InputError("it is not plain text. Save it as UTF-8.")
        return reader(text)


@contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _toml(text: str) -> Parameters:
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        culprit = " in " + repr(text.split("\n")[int(line[1]) - 1].strip()[:60]) if line else ""
        raise InputError(
            f"{error}{culprit}. Write each line as in `beam_cut = 0.9`, with a decimal point."
        ) from None
    if not values:
        warnings.warn("The file sets no parameter, so the defaults hold.", stacklevel=1)
    return Parameters().updated(values)


def _stored(text: str) -> Parameters | Scan:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON ({error}). Give a file that --json wrote.") from None
    match document:
        case {"format": int(version)} if version > FORMAT:
            raise InputError(f"it has format {version}, and this is {FORMAT}. Upgrade hetero.")
        case {"scan": str(name), "points": [_, *_] as points} if name in FIELDS:
            return Scan(name, tuple(map(_stored_parameters, points)))
    return _stored_parameters(document)


def _stored_parameters(document: Any) -> Parameters:
    match document:
        case {"format": int(), "parameters": dict(values)}:
            parameters = Parameters().updated(values)
        case _:
            raise InputError("it has no format and parameters. Give a file that --json wrote.")
    for name in ("seed", "events"):
        if name in document and parse(name, document[name]) != getattr(parameters, name):
            raise InputError(f"it has two values of {name}. To change it, use --{name}.")
    return parameters


def _valeurs(text: str) -> Parameters:
    names = [*_VALEURS_NUMBERS, *_VALEURS_SWITCHES]
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    values = {}
    for name, (number, line) in zip(names, lines, strict=False):
        item = line[: len(_FIRST_ITEM.findall(line[:200])[0])] or line
        with _located(f"line {number}"):
            if re.match(r"[\w-]+\s*=", line):
                raise InputError("this looks like TOML. Give the file a name that ends in .toml.")
            if name in FIELDS:
                values[name] = parse(name, item)
            elif parse_logical(name, item):
                remedy = _VALEURS_SWITCHES[name]
                warnings.warn(f"Line {number}, {name}, does nothing here: {remedy}.", stacklevel=1)
    if len(lines) < len(names):
        raise InputError(
            f"it has {len(lines)} values, and a valeurs file needs {len(names)}, one to a line. "
            f"The first that is missing is {names[len(lines)]}."
        )
    return Parameters(**values)
