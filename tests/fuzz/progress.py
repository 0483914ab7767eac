"""What a long run has done so far, kept in a file from which it can go on."""

import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .differential import AS_PYTHON, MISMATCH, UNDECIDED
from .reach import unreached_ir


@dataclass
class Progress:
    settings: dict
    """All that decides which kernels the seeds stand for."""
    next_seed: int
    unfinished: list = field(default_factory=list)
    """The only seeds before `next_seed` that are not done."""
    counts: Counter = field(default_factory=Counter)
    failures: dict = field(default_factory=dict)

    @classmethod
    def read(cls, path):
        try:
            progress = cls(**json.loads(path.read_text()))
        except (OSError, TypeError, ValueError):
            sys.exit(f"{path} is not the state of a run. Name another file.")
        progress.counts = Counter(progress.counts)
        return progress

    @classmethod
    def resumed(cls, path, settings):
        if not (path and path.exists()):
            return cls(settings, settings["seed"])
        if (progress := cls.read(path)).settings != settings:
            sys.exit(f"{path} is of a run with {progress.settings}. Give those, or another file.")
        return progress

    @property
    def first_seed(self):
        return self.settings["seed"]

    def save(self, path):
        if path:
            (draft := path.with_name(f"{path.name}.new")).write_text(
                json.dumps(vars(self), indent=1)
            )
            draft.replace(path)

    def seeds(self):
        """Those that are left, each noted as begun."""
        yield from list(self.unfinished)
        while True:
            self.unfinished.append(self.next_seed)
            self.next_seed += 1
            yield self.next_seed - 1

    def add(self, seed, counts, complaint):
        self.unfinished.remove(seed)
        self.counts.update(counts, seeds=1)
        if complaint:
            self.failures[str(seed)] = complaint

    @property
    def kernels(self):
        return sum(n for key, n in self.counts.items() if key.startswith("family"))

    def summary(self):
        return (
            f"{self.kernels} kernels of {self.counts['seeds']} seeds, {len(self.failures)} failed"
        )

    def table(self):
        rows, errors = defaultdict(Counter), Counter()
        for key, count in sorted(self.counts.items()):
            row, is_ending, ending = key.partition(": ")
            if is_ending:
                column = ending if ending in (AS_PYTHON, UNDECIDED, MISMATCH) else "same error"
                rows[row].update({column: count, "kernels": count})
                errors[ending] += count * (column == "same error" and row.startswith("family"))
        columns = "kernels", AS_PYTHON, "same error", UNDECIDED, MISMATCH
        width = max(map(len, rows), default=0)
        lines = [" " * width + "".join(f"  {x}" for x in columns)]
        for row, counts in rows.items():
            lines += [row.ljust(width) + "".join(f"  {counts[x]:{len(x)}}" for x in columns)]
        lines += [f"errors: {', '.join(f'{n} {x}' for x, n in (+errors).most_common()) or 'none'}"]
        keys = "statements", "operations", "seconds"
        means = (self.counts[key] / max(self.kernels, 1) for key in keys)
        lines += ["a kernel: {:.1f} statements, {:.1f} operations, {:.3f} CPU s".format(*means)]
        lines += [unreached_ir(self.counts)]
        lines += [f"failing seeds: {' '.join(self.failures)}"] * bool(self.failures)
        return "\n".join([*lines, self.summary()])
