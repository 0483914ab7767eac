"""Whether a launch's integer arguments tell how long its loops are."""

from collections.abc import Iterator

from hetero.compiler import ir


def is_steady(function: ir.Function) -> bool:
    """Whether each loop runs through a whole range that depends on no cell and on no float."""
    unsteady: set[ir.Value | ir.Variable] = set()
    known = -1
    while known < len(unsteady):
        known = len(unsteady)
        _spread(function.body, unsteady, guarded=False)
    return all(_runs_through(loop, unsteady) for loop in _usual_loops(function.body))


def _spread(body: ir.Body, unsteady: set[ir.Value | ir.Variable], *, guarded: bool) -> None:
    """Add what depends on data. `guarded` says that data decides whether the body runs."""
    for statement in body:
        depends = any(x in unsteady or x.type.kind == "f" for x in ir.operands(statement))
        if isinstance(statement, ir.Value):
            is_read = statement.op == "read" and statement.detail in unsteady
            if depends or is_read or ir.accessed(statement):
                unsteady.add(statement)
        elif isinstance(statement, ir.Assign) and (depends or guarded):
            unsteady.add(statement.variable)
        for inner in ir.bodies(statement):
            # A loop under a branch is as long whenever it runs.
            is_loop = isinstance(statement, ir.Loop)
            _spread(inner, unsteady, guarded=not is_loop and (guarded or depends))


def _usual_loops(body: ir.Body) -> Iterator[ir.Loop]:
    """The rare branches are those of the math library, whose loops are short."""
    for statement in body:
        if isinstance(statement, ir.Loop):
            yield statement
        is_rare = isinstance(statement, ir.If) and statement.rare
        for inner in ir.bodies(statement)[is_rare:]:
            yield from _usual_loops(inner)


def _runs_through(loop: ir.Loop, unsteady: set[ir.Value | ir.Variable]) -> bool:
    statements = list(ir.walk(loop.body))
    inner = {x.label for x in statements if isinstance(x, ir.Block)}
    branches = (x for x in statements if isinstance(x, ir.If) and x.condition in unsteady)
    exits = (x for branch in branches for x in ir.walk([branch]) if isinstance(x, ir.Exit))
    return loop.counter is not None and all(x.label in inner for x in exits)
