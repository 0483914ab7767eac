"""The files that the command writes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hetero import InputError
from hetero.cli import Files
from hetero_apps.checks import require_extra
from hetero_apps.threephoton.resdat import res_dat
from hetero_apps.threephoton.result import FORMAT, Result
from hetero_apps.threephoton.scans import write_csv

_EVENT_ENDINGS = ".lhe", ".lhe.gz"


@dataclass(frozen=True)
class Outputs:
    """What was asked for, by --output, --histograms and --plot."""

    files: Files
    paths: Sequence[Path]
    histograms: Path | None
    plot: Path | None
    scanned: str | None
    """The name of the parameter that is scanned, if one is."""

    @property
    def event_files(self) -> list[Path]:
        """Those that are for unweighted events."""
        return [path for path in self.paths if path.name.lower().endswith(_EVENT_ENDINGS)]

    @property
    def need_distributions(self) -> bool:
        """Whether the run must fill histograms."""
        return not self.scanned and bool(self.histograms or self.plot)

    def declare(self, unweighted: bool) -> None:
        """Refuse what could not be written, before any work is spent."""
        if self.scanned and (unweighted or self.histograms):
            raise InputError("--unweighted and --histograms are for one run, not for a scan.")
        if len(self.event_files) != unweighted:
            raise InputError(
                "Give --unweighted N together with one --output events.lhe or events.lhe.gz."
            )
        endings = (".json", ".csv") if self.scanned else (".json", ".csv", ".dat", *_EVENT_ENDINGS)
        for path in self.paths:
            self.files.writes("--output", path, *endings)
        self.files.writes("--histograms", self.histograms, ".root", ".json")
        self.files.writes("--plot", self.plot, ".pdf", ".png")
        if self.histograms:
            require_extra("plot", "--histograms", "hist", "uhi", "uproot")
        if self.plot:
            require_extra("plot", "--plot", "hist", "matplotlib", "mplhep")

    def document(self, results: Sequence[Result]) -> dict[str, Any]:
        """The JSON of one run, or of a scan."""
        points = [result.to_json() for result in results]
        return (
            {"format": FORMAT, "scan": self.scanned, "points": points}
            if self.scanned
            else points[0]
        )

    def write_results(self, results: Sequence[Result]) -> None:
        """Write the files of --output, but for the events."""
        for path in self.paths:
            if path not in self.event_files:
                self.files.write(path, partial(self._write, results, _ending(path)))

    def write_distributions(self, results: Sequence[Result]) -> None:
        """Write the histograms and the plot, whose libraries are slow to load."""

        def histograms(ending: str, scratch: Path) -> None:
            from hetero_apps.threephoton.histogram_files import write_histograms

            write_histograms(results[0], scratch, ending)

        def plot(ending: str, scratch: Path) -> None:
            from hetero_apps.threephoton.plots import plot_distributions, plot_scan

            scratch.write_bytes(
                plot_scan(self.scanned, results, ending)
                if self.scanned
                else plot_distributions(results[0], ending)
            )

        for path, writer in (self.histograms, histograms), (self.plot, plot):
            if path:
                self.files.write(path, partial(writer, _ending(path)))

    def _write(self, results: Sequence[Result], ending: str, path: Path) -> None:
        if ending == "csv":
            write_csv(results, path, self.scanned or "energy")
        elif ending == "dat":
            path.write_text(res_dat(results[0]), encoding="ascii")
        else:
            path.write_text(json.dumps(self.document(results), indent=2) + "\n", encoding="ascii")


def _ending(path: Path) -> str:
    """That of the name which the user gave: a link may lead to a file with another."""
    return path.name.lower().rpartition(".")[2]
