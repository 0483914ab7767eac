"""What a long run is to do, and what it does for one seed."""

import ast
from collections import Counter
from contextlib import nullcontext
from random import Random
from typing import NamedTuple

import hetero as ht

from . import thrift
from .differential import verdicts
from .families import sample_for
from .shrinking import shrunk

SHRINKING_SECONDS = 120


class Campaign(NamedTuple):
    specs: list
    """Each is `SPEC` or `SPEC@N`."""
    families: list
    size: int
    batch: int | None = None
    shrink: bool = False
    unoptimised: int = 0
    """The percentage of seeds for which numba leaves out LLVM's optimiser."""
    coverage: str | None = None
    """A folder for the branches that the front end takes."""

    def sample(self, seed):
        return sample_for(seed, self.families, self.size, self.batch)

    def devices(self, seed=None):
        """Those for a seed, or all. Each `@N` begins a seed later, so N of them take turns."""
        chosen = []
        for place, (spec, _, period) in enumerate(x.partition("@") for x in self.specs):
            if seed is None or (seed - place) % int(period or 1) == 0:
                chosen.append(spec)
        return {spec: ht.device(spec) for spec in chosen or ["serial"]}

    def outcome(self, seed):
        """Counts, by the heading and the row under which they are shown, and a complaint."""
        is_unoptimised = Random(f"optimiser {seed}").randrange(100) < self.unoptimised
        with thrift.unoptimised() if is_unoptimised else nullcontext():
            return self._outcome(seed, " unoptimised" * is_unoptimised)

    def _outcome(self, seed, manner):
        sample, devices, counts = self.sample(seed), self.devices(seed), Counter()
        found = verdicts(sample, devices)
        for k, verdict in found.items():
            rows = [f"device {x}{manner * x.startswith('numba')}" for x in verdict.specs or devices]
            rows += [f"family {sample.family}"]
            counts.update(f"{row}: {verdict.ending}" for row in rows)
            counts.update(_sizes(sample.kernels[k]))
        if not (failed := [k for k in found if found[k].complaint]):
            return counts, ""
        number, complaint = failed[0], found[failed[0]].complaint
        heading = f"kernel{number} of {sample.family} over {sample.space}{manner}"
        if self.shrink:
            sample, complaint = shrunk(sample, number, devices, SHRINKING_SECONDS)
            complaint += "".join(f"\n{x}" for x in sample.replays.values()) + f"\n{sample.source}"
        else:
            complaint += f"\n{sample.kernels[number]}"
        return counts, f"{heading}: {complaint}"


def _sizes(text):
    nodes = list(ast.walk(ast.parse(text)))
    operations = ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.AugAssign
    return {
        "statements": sum(isinstance(x, ast.stmt) for x in nodes),
        "operations": sum(isinstance(x, operations) for x in nodes),
    }
