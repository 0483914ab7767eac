"""The distributions as ROOT or UHI JSON. This module needs the extra `plot`."""

import json
from pathlib import Path

import uhi.io.json
import uproot

from hetero_apps.threephoton.result import Result


def write_histograms(result: Result, path: Path, ending: str) -> None:
    """Write a run's histograms by their names. A ROOT file also gets its JSON, as `result`."""
    if ending == "json":
        path.write_text(json.dumps(dict(result.histograms), default=uhi.io.json.default))
        return
    # As an open file, since uproot would read a colon in a name as part of a URL.
    with path.open("w+b") as file, uproot.recreate(file) as root:
        root.update({"result": json.dumps(result.to_json()), **result.histograms})
