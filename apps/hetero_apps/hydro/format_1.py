"""Reads Hydro's checkpoints of format 1: a line of JSON, and then little-endian doubles."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import hetero as ht
from hetero_apps.hydro.simulation import FIELDS, Simulation

_START = b'{"kind": "hetero hydro checkpoint", "format": 1,'
_LONGEST_HEADER = 1 << 26
_REMEDY = "Give --checkpoint another name, or delete the file to start again."


def is_one(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_START)) == _START
    return False


def load(path: Path, job: Mapping[str, Any], simulation: Simulation) -> Any:
    """Put the saved state in place, and return what else was saved."""
    with path.open("rb") as file:
        line = file.readline(_LONGEST_HEADER)
    other = ""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        contents = (header := json.loads(line))["contents"]
        if differing := [key for key in job if contents["job"][key] != job[key]]:
            key = differing[0]
            other = f"of a run with {key} = {contents['job'][key]!r}, not {job[key]!r}"
        else:
            shape = len(FIELDS), *simulation.grid.shape
            simulation.state = simulation.grid.array(np.memmap(path, "<f8", "r", len(line), shape))
            sealed = json.dumps(contents) + simulation.digest()
            if header["seal"] == hashlib.sha256(sealed.encode()).hexdigest():
                return contents
    raise ht.InputError(f"{path} is {other or 'damaged'}. {_REMEDY}")
