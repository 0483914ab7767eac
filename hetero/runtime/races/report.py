"""The words for a race."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hetero.compiler.faults import Fault
from hetero.compiler.races import claims
from hetero.compiler.races.accesses import Kind
from hetero.compiler.races.claims import Ledger, Scale, Site
from hetero.compiler.source import quote
from hetero.errors import RaceError
from hetero.language.groups import Groups
from hetero.runtime.launching.spaces import describe_key
from hetero.runtime.races.overlaps import View

_ADDING = (
    "To add up, return the value and `reduce`, fill `ht.Histograms`, or use `ht.atomic.add`. "
    "Otherwise write to a second array"
)
_COPYING = (
    "Write to a second array, or give each {actor} its own cell. To combine values, use `reduce`, "
    "`ht.Histograms` or `ht.atomic`"
)
_IN_A_GROUP = (
    "Read in one items loop and write in the next, or write to a second array. To combine values, "
    "use `group.reduce` or `ht.atomic`"
)


def race_error(
    kernel: str,
    space: Any,
    arrays: Sequence[tuple[str, View]],
    ledger: Ledger,
    scale: Scale,
    fault: Fault,
) -> RaceError:
    """`arrays` are the kernel's arguments, with their names."""
    offset, number = divmod(fault.limit, len(ledger.sites))
    site, in_groups = ledger.sites[number], isinstance(space, Groups)
    earlier, key = ledger.rival(scale, fault.value, site, fault.key, in_groups)
    actor = "group" if in_groups else "index"
    here = describe_key(space, fault.key)
    there = describe_key(space, key) if key is not None else f"another {actor}"
    remedy = _COPYING.format(actor=actor)
    if in_groups and ledger.is_between_items(scale, fault.value, fault.key):
        there, remedy = there if key is not None else "another item", _IN_A_GROUP
    elif _adds_up(ledger, site, earlier):
        remedy = _ADDING
    name, other_name = (_name(x, arrays, ledger) for x in (site, earlier))
    local = next(x.shape for x in ledger.arrays if x.number == site.array)
    cell = np.unravel_index(offset, local) if local else _cell(arrays[site.array][1], offset)
    problem = (
        f"In the kernel `{kernel}`, at {here}, this {site.verb} cell {[*map(int, cell)]} "
        f"of {name}, which {there} {earlier.verb} too"
        f"{'' if name == other_name else f', as {other_name}'}, "
        f"so the result depends on their order. {remedy}."
    )
    lines = [problem, *([quote(site.span)] if site.span else [])]
    if earlier.span:
        lines += f"{there.capitalize()} {earlier.verb} it here:", quote(earlier.span)
    return RaceError("\n".join(lines))


def _name(site: Site, arrays: Sequence[tuple[str, View]], ledger: Ledger) -> str:
    if site.array < len(arrays):
        return f"`{arrays[site.array][0]}`"
    name = next(x.name for x in ledger.arrays if x.number == site.array)
    return f"`{name}`" if name else "a `group.local` array"


def _adds_up(ledger: Ledger, *sites: Site) -> bool:
    """Whether the two look like `total[k] += x`: one line, which reads its array as well."""
    lines = {(x.array, x.span and x.span[:2]) for x in sites}
    reading = (x for x in ledger.sites if x.verb == claims.READS or x.kind == Kind.ADD)
    return len(lines) == 1 and any((x.array, x.span and x.span[:2]) in lines for x in reading)


def _cell(view: View, offset: int) -> list[int]:
    """The subscripts of the element at an offset; the first, if there are several."""
    cells = view.cells
    order = sorted(range(len(cells.shape)), key=lambda axis: -abs(cells.strides[axis]))

    def search(rest: int, axes: list[int]) -> dict[int, int] | None:
        if not axes:
            return None if rest else {}
        axis, *smaller = axes
        length, stride = cells.shape[axis], abs(cells.strides[axis])
        reach = sum((cells.shape[k] - 1) * abs(cells.strides[k]) for k in smaller)
        steps = range(max(0, -(-(rest - reach) // stride)), rest // stride + 1) if stride else [0]
        for step in (x for x in steps if x < length):
            if (found := search(rest - step * stride, smaller)) is not None:
                return found | {axis: length - 1 - step if cells.strides[axis] < 0 else step}
        return None

    return [position for _, position in sorted((search(offset - cells.low, order) or {}).items())]
