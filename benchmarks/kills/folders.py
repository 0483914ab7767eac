"""What a run's folder holds, and how that differs from an undisturbed run's."""

import hashlib
import json
import xml.etree.ElementTree as ET
from pathlib import Path

from hetero.runtime.reductions import packing

CHECKPOINT = "saved"
_INPUTS = {"blast.nml": "nstepmax=120, noutput=30, nx=256, ny=192, dx=0.05, testcase=1\n"}
_TIMINGS = "devices", "ns_per_event", "compile_seconds"
_FIRST_OUTPUTS = "result.json", "map.json", "end.npz"

PHASES = "start-up", "work", "outputs"


def prepare(folder: Path) -> None:
    for name, text in _INPUTS.items():
        (folder / name).write_text(text)


def phase(folder: Path) -> str:
    """Work counts from the first save, and outputs from the first one's scratch file."""
    names = [path.name for path in folder.iterdir()]
    if any(name.endswith(_FIRST_OUTPUTS) for name in names):
        return "outputs"
    return "work" if CHECKPOINT in names else "start-up"


def contents(folder: Path) -> dict[str, str]:
    """A hash of each file, but for what may differ between two runs."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return {str(path.relative_to(folder)): _fingerprint(path) for path in files}


def require_whole(folder: Path, expected: dict[str, str], *, allow_hidden: bool) -> None:
    """Of a run that was cut short: any file may be missing, but none may be half written.

    A lock, which is empty, may always stay until the next run.
    """
    for name, found in contents(folder).items():
        if (path := folder / name).name.startswith("."):
            assert allow_hidden or not path.stat().st_size, f"{name} is left behind."
        elif path.suffix == ".pvd":
            listed = ET.parse(path).iter("DataSet") if path.stat().st_size else ()
            assert all((folder / x.attrib["file"]).exists() for x in listed), f"{name} is wrong."
        else:
            assert found == expected.get(name), f"{name} is not whole."


def require_same(folder: Path, expected: dict[str, str]) -> None:
    found = contents(folder)
    wrong = sorted({name for name, _ in found.items() ^ expected.items()})
    assert not wrong, f"These are stray, missing or different: {', '.join(wrong)}."


def _fingerprint(path: Path) -> str:
    try:
        return hashlib.sha256(_lasting(path)).hexdigest()
    except (ValueError, OSError, LookupError):
        return "damaged"


def _lasting(path: Path) -> bytes:
    if path.name == CHECKPOINT:
        packing.unpack(path.read_bytes())
        return b""
    if path.name == "result.json":
        return _untimed(path.read_text())
    if path.name == "spectra.root":  # its keys have dates
        import uproot

        with uproot.open(path) as file:
            spectra = [file[key] for key in file.keys(cycle=False) if key != "result"]
            bins = [x.values(flow=True).tobytes() + x.variances().tobytes() for x in spectra]
            return b"".join([_untimed(str(file["result"])), *bins])
    return path.read_bytes()


def _untimed(text: str) -> bytes:
    return json.dumps(json.loads(text) | dict.fromkeys(_TIMINGS)).encode()
