"""The measurements of one run, as they are stored."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

FORMAT = 1


@dataclass(frozen=True)
class Measurement:
    title: str
    what: str
    seconds: dict[str, list[float]]
    """Each entrant's, in each round."""

    @property
    def medians(self) -> dict[str, float]:
        return {name: statistics.median(times) for name, times in self.seconds.items()}


@dataclass(frozen=True)
class Results:
    hardware: str
    date: str
    roles: dict[str, str]
    versions: dict[str, str]
    absent: dict[str, str] = field(default_factory=dict)
    """Why, for each entrant that is."""
    workloads: dict[str, Measurement] = field(default_factory=dict)
    joules_per_billion_events: dict[str, float] = field(default_factory=dict)

    def best(self, role: str, measurement: Measurement) -> str | None:
        """The fastest entrant with a role, if any took part."""
        medians = measurement.medians
        names = [name for name in medians if self.roles[name] == role]
        return min(names, key=medians.__getitem__, default=None)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1, ensure_ascii=False) + "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise SystemExit(f"Can't read {path}: {error}. Run the benchmark first.") from None
        if stored.pop("format", None) != FORMAT:
            raise SystemExit(f"{path} is not in format {FORMAT}. Run the benchmark again.")
        workloads = {name: Measurement(**one) for name, one in stored.pop("workloads").items()}
        return cls(**stored, workloads=workloads)


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    rounded = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if rounded >= 1 else (1e3, "ms") if rounded >= 1e-3 else (1e6, "µs")
    return f"{rounded * scale:#.3g}".rstrip(".") + f" {unit}"
