"""`primitives.recall`: what was loaded from a private array, as the constant that was stored."""

from typing import Any

from hetero.compiler import ir
from hetero.compiler.frontend.casts import number, parts
from hetero.compiler.frontend.tracer import Tracer


def recall(t: Tracer, loaded: Any) -> Any:
    load, body = parts(t, loaded)[0], t.ir.body
    if load.op != "load" or load.detail.space != "private" or body[-1] is not load:
        return loaded
    stored = _last_stored(body, load.detail, load.args[0])
    return number(loaded.kind, stored) if stored and stored.op == "constant" else loaded


def _last_stored(body: ir.Body, memory: ir.Memory, offset: ir.Value) -> ir.Value | None:
    """What the body has left in a cell, whichever way it went."""
    for statement in reversed(body):
        if isinstance(statement, ir.Store) and statement.memory is memory:
            if statement.offset is offset:
                return statement.value
            if statement.offset.op == offset.op == "constant":
                continue
        if any(ir.writes(x) and ir.accessed(x) is memory for x in ir.walk((statement,))):
            return None
    return None
