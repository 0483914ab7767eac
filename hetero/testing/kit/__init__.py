"""The conformance kit: what every backend must do, as a ladder to climb one rung at a time."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import groupby

import hetero as ht
from hetero.errors import suggestion
from hetero.testing.kit.case import Case, Outcome

__all__ = ["RUNGS", "Case", "Outcome", "cases", "climb"]

RUNGS = (
    "memory",
    "launches",
    "arithmetic",
    "arrays",
    "control",
    "structures",
    "math",
    "derivatives",
    "atomics",
    "groups",
    "reductions",
    "axes",
    "expressions",
    "errors",
    "wraps",
    "races",
    "numbers",
    "recordings",
    "concurrency",
)
"""Each is a module of this package, and relies only on what the ones before it have shown."""


def cases(*names: str) -> list[Case]:
    """The cases in the ladder's order: all, or those of the given `RUNG` or `RUNG/CASE` names."""
    modules = (import_module(f"{__name__}.{rung}") for rung in RUNGS)
    found = [each for module in modules for each in vars(module).values() if isinstance(each, Case)]
    known = [*RUNGS, *(each.name for each in found)]
    for name in names:
        if name not in known:
            hint = suggestion(name, known if "/" in name else RUNGS)
            raise ht.InputError(f"The kit has no rung or case {name!r}. {hint}")
    return [each for each in found if not names or each.rung in names or each.name in names]


def climb(device: ht.Device, cases: Iterable[Case], keep_going: bool = False) -> Iterator[Outcome]:
    """Run cases in turn; unless `keep_going`, stop after the first rung that has a failure."""
    for _, rung in groupby(cases, lambda each: each.rung):
        failed = False
        for each in rung:
            outcome = each.run(device)
            failed |= outcome.status == "failed"
            yield outcome
        if failed and not keep_going:
            return
