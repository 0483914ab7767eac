"""Reading parameters: from TOML, from a stored result, or from the original program's `valeurs`."""

import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hetero import InputError
from hetero.settings import Setting, checked, located, parse_toml, read_text
from hetero_apps.remarks import remark_after
from hetero_apps.threephoton.parameters import FIELDS, Parameters, canonical_name, parse
from hetero_apps.threephoton.result import FORMAT

_VALEURS_NUMBERS = list(FIELDS)[:16]
_VALEURS_SWITCHES = {
    "the switch to print events": "use --unweighted N --output events.lhe",
    "the switch to fill histograms": "use --histograms FILE or --plot FILE",
}
_FIRST_ITEM = re.compile(r"""(?:[^\s,/;'"!#]|[,/'](?=\d))*+""")
_ADVICE = "Give a file that --json wrote."


class Input(NamedTuple):
    """What a file asks for."""

    points: tuple[Parameters, ...] = (Parameters(),)
    scanned: str | None = None
    """The parameter that varies among the points, if the file holds a scan."""
    fast: bool | None = None
    """The mode of a stored result, if it tells."""
    digests: tuple[object, ...] = ()
    """Those that a stored result has for the points."""


def read_parameters(path: str | os.PathLike[str]) -> Parameters:
    """The parameters in a `.toml` file, a `.json` result or, by any other name, a `valeurs`."""
    found = read_input(Path(path))
    if found.scanned:
        raise InputError(f"{path} holds a scan, not one run. Give it to `hetero threephoton`.")
    return found.points[0]


def read_input(path: Path) -> Input:
    """The same, with what else a stored result holds."""
    reader = {".toml": _toml, ".json": _stored}.get(path.suffix.lower(), _valeurs)
    text = read_text(path)
    with located(path):
        return reader(text)


def _toml(text: str) -> Input:
    values = parse_toml(text, "beam_cut = 0.9")
    if not values:
        warnings.warn("The file sets no parameter, so the defaults hold.", stacklevel=1)
    return Input((_parameters(values, text),))


def _parameters(values: Mapping[str, Any], text: str) -> Parameters:
    """The parameters that a parser found in `text`. A bad one is refused with its line."""
    known: dict[str, Any] = {}
    for spelled, value in values.items():
        try:
            if (name := canonical_name(spelled)) in known:
                raise InputError(f"{name} is given twice. Remove one.")
            known[name] = parse(name, value)
        except InputError as error:
            raise _at_key(spelled, text, str(error)) from None
    return Parameters(**known)


def _at_key(key: str, text: str, problem: str) -> InputError:
    """Neither parser tells where a key stood. Of several lines, as in a scan, all are named."""
    pattern = re.compile(rf"""(?:^|[{{,\[])\s*["']?{re.escape(key)}["']?\s*[=:.\]]""")
    lines = enumerate(text.split("\n"), 1)
    found = [str(n) for n, line in lines if pattern.search(line.partition("#")[0])]
    return InputError(f"line {' or '.join(found[:5])}: {problem}" if found else problem)


def _stored(text: str) -> Input:
    def table(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in pairs:
            if values.setdefault(key, value) is not value:
                raise _at_key(key, text, f"{key} is given twice. Remove one.")
        return values

    try:
        document = json.loads(text, object_pairs_hook=table)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        place = f"line {error.lineno}: " if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{place}it is not JSON ({error}). {_ADVICE}") from None
    scanned, runs = None, [document]
    match document:
        case {"format": version} if checked("format", version, Setting(int)) > FORMAT:
            raise InputError(f"it has format {version}, and this is {FORMAT}. Upgrade hetero.")
        case {"scan": str(name), "points": [_, *_] as points} if name in FIELDS:
            scanned, runs = name, points
    parameters = tuple(_stored_parameters(run, text) for run in runs)
    fast = checked("fast", runs[0]["fast"], Setting(bool)) if "fast" in runs[0] else None
    return Input(parameters, scanned, fast, tuple(run.get("digest") for run in runs))


def _stored_parameters(document: Any, text: str) -> Parameters:
    match document:
        case {"format": _, "parameters": dict(values)}:
            parameters = _parameters(values, text)
        case _:
            raise InputError(f"it has no format and parameters. {_ADVICE}")
    # The run is repeated as it was sampled, which was flat before files told.
    recorded = parse("sampling", document.get("sampling", "flat"))
    if parameters.sampling == "auto" and parameters.sampled != recorded:
        parameters = parameters.updated({"sampling": recorded})
    for name in [name for name in FIELDS if name != "sampling"]:
        if name in document and parse(name, document[name]) != getattr(parameters, name):
            flag = name.replace("_", "-")
            raise _at_key(name, text, f"it has two values of {name}. To change it, use --{flag}.")
    return parameters


def _valeurs(text: str) -> Input:
    names = [*_VALEURS_NUMBERS, *_VALEURS_SWITCHES]
    stripped = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(number, line) for number, line in stripped if line and line[0] not in "#!"]
    values = {}
    for name, (number, line) in zip(names, lines, strict=False):
        with located(f"line {number}"):
            if re.match(r"[^\W\d][\w-]*+\s*=", line):
                raise InputError("this looks like TOML. Give the file a name that ends in .toml.")
            setting, item = FIELDS.get(name, Setting(bool)), _FIRST_ITEM.findall(line[:200])[0]
            value = checked(name, item or line, setting)
            remark_after(name, item, line[len(item) :], (setting.meta.extra or {}).get("unit"))
        if name in FIELDS:
            values[name] = value
        elif value:
            remedy = _VALEURS_SWITCHES[name]
            warnings.warn(f"Line {number}, {name}, does nothing here: {remedy}.", stacklevel=1)
    if len(lines) < len(names):
        raise InputError(
            f"it has {len(lines)} values, and a valeurs file needs {len(names)}, one to a line. "
            f"The first that is missing is {names[len(lines)]}."
        )
    return Input((Parameters(**values),))
