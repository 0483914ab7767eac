"""`hetero devices`"""

from dataclasses import asdict

from hetero.cli.console import print_json, print_table
from hetero.cli.launchers import collective
from hetero.cli.options import JsonOption
from hetero.errors import HeteroError
from hetero.pool.choosing import device
from hetero.selection.choices import DeviceList
from hetero.selection.config import settings
from hetero.selection.opening import survey


@collective
def devices(as_json: JsonOption = False) -> None:
    """List the devices, and say why any can't be used."""
    found = survey()
    if as_json:
        print_json(
            [
                {
                    "spec": info.spec,
                    "backend": info.backend,
                    "name": info.name,
                    "kind": info.kind,
                    "usable": not info.problem,
                    "problem": info.problem or None,
                    "capabilities": asdict(info.capabilities),
                }
                for info in found
            ]
        )
        return
    usable = DeviceList(info for info in found if not info.problem)
    print_table(usable.header, usable.rows(), labels=4)
    print(f"\n{_default()}")
    for info in found:
        if info.problem:
            print(f"\n{info.spec} can't be used: {info.problem}")


def _default() -> str:
    """A sentence on what `ht.device()` gives here."""
    try:
        configured, chosen = settings(), device()
    except HeteroError as error:
        return f"There is no default: {error}"
    source, file = configured.chosen_by, configured.file
    origin = f"from {source}" if source else "since no file or variable names one"
    others = f" Other settings come from {file}." if file not in ("", source) else ""
    return f"The default is {chosen.spec}{':fast' * chosen.fast}, {origin}.{others}"
