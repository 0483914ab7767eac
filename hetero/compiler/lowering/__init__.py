"""Maps a group's items loops onto a device: to threads, to a plain loop, or to vectors."""

from hetero.compiler import ir
from hetero.compiler.lowering.loops import ItemsAsLoops
from hetero.compiler.lowering.threads import ItemsAsThreads
from hetero.compiler.target import Target
from hetero.language.groups import Shape

__all__ = ["lower"]


def lower(function: ir.Function, size: Shape, target: Target, *, checked: bool) -> ir.Function:
    """The function without `Items` and `Check`. If `checked`, it takes the status and a number."""
    if target.work_items:
        return ItemsAsThreads(function, size, 1).run(checked)
    return ItemsAsLoops(function, size, target.lanes).run(checked)
