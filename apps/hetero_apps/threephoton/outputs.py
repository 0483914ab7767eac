"""The files that the command writes: checked before the run, and replaced whole after it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetero.errors import InputError
from hetero.host.files import replacing
from hetero_apps.checks import require_ending, require_own_files, require_plot_extra
from hetero_apps.threephoton.resdat import res_dat
from hetero_apps.threephoton.result import FORMAT, Result
from hetero_apps.threephoton.scans import write_csv

_EVENT_ENDINGS = ".lhe", ".lhe.gz"


@dataclass(frozen=True)
class Outputs:
    """What was asked for, by --output, --histograms and --plot."""

    files: Sequence[Path]
    histograms: Path | None
    plot: Path | None
    scanned: str | None
    """The name of the parameter that is scanned, if one is."""

    @property
    def event_files(self) -> list[Path]:
        """Those that are for unweighted events."""
        return [path for path in self.files if path.name.lower().endswith(_EVENT_ENDINGS)]

    @property
    def need_distributions(self) -> bool:
        """Whether the run must fill histograms."""
        return not self.scanned and bool(self.histograms or self.plot)

    def check(self, unweighted: bool, checkpoint: Path | None) -> None:
        """Refuse what could not be written, before any work is spent."""
        if self.scanned and (unweighted or self.histograms):
            raise InputError("--unweighted and --histograms are for one run, not for a scan.")
        if len(self.event_files) != unweighted:
            raise InputError(
                "Give --unweighted N together with one --output events.lhe or events.lhe.gz."
            )
        endings = (".json", ".csv") if self.scanned else (".json", ".csv", ".dat", *_EVENT_ENDINGS)
        for path in self.files:
            require_ending("--output", path, *endings)
        if self.histograms:
            require_ending("--histograms", self.histograms, ".root", ".json")
            require_plot_extra("--histograms", "hist", "uhi", "uproot")
        if self.plot:
            require_ending("--plot", self.plot, ".pdf", ".png")
            require_plot_extra("--plot", "hist", "matplotlib", "mplhep")
        require_own_files([*self.files, self.histograms, self.plot, checkpoint])

    def document(self, results: Sequence[Result]) -> dict[str, Any]:
        """The JSON of one run, or of a scan."""
        points = [result.to_json() for result in results]
        return (
            {"format": FORMAT, "scan": self.scanned, "points": points}
            if self.scanned
            else points[0]
        )

    def write(self, results: Sequence[Result]) -> None:
        """Write all but the events."""
        for path in self.files:
            if path not in self.event_files:
                with replacing(path) as scratch:
                    self._write_results(results, scratch, path.suffix.lower())
        if self.histograms:
            from hetero_apps.threephoton.histogram_files import write_histograms

            write_histograms(results[0], self.histograms)
        if self.plot:
            from hetero_apps.threephoton import plots

            if self.scanned:
                plots.plot_scan(self.scanned, results, self.plot)
            else:
                plots.plot_distributions(results[0], self.plot)

    def _write_results(self, results: Sequence[Result], path: Path, suffix: str) -> None:
        if suffix == ".csv":
            write_csv(results, path, self.scanned or "energy")
        elif suffix == ".dat":
            path.write_text(res_dat(results[0]), encoding="ascii")
        else:
            path.write_text(json.dumps(self.document(results), indent=2) + "\n", encoding="ascii")
