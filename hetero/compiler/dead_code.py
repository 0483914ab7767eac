"""Removes what has no effect, and freezes what is left."""

from dataclasses import replace

from hetero.compiler import ir


def remove_dead_code(function: ir.Function) -> ir.Function:
    statements = list(ir.walk(function.body))
    read = _useful_variables(statements)
    results = {variable for s in statements if isinstance(s, ir.Block) for variable in s.results}
    # One backward pass settles a block's results, as they are read after it. Other variables may
    # be read on a loop's next turn, so any useful read keeps them.
    return replace(function, body=_sweep(function.body, read - results))


def _useful_variables(statements: list[ir.Statement]) -> set[ir.Value | ir.Variable]:
    """Those that some effect or branch depends on, unlike one that only adds to itself."""
    assigned: dict[ir.Variable, list[ir.Value]] = {}
    pending: list[ir.Value] = []
    for statement in statements:
        if isinstance(statement, ir.Assign):
            assigned.setdefault(statement.variable, []).append(statement.value)
        elif not isinstance(statement, ir.Value) or ir.writes(statement):
            pending += ir.operands(statement)
    seen: set[ir.Value] = set()
    useful: set[ir.Value | ir.Variable] = set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            pending += value.args
            if value.op == "read" and value.detail not in useful:
                useful.add(value.detail)
                pending += assigned.get(value.detail, ())
    return useful


def _sweep(body: ir.Body, live: set[ir.Value | ir.Variable]) -> ir.Body:
    end = next((k + 1 for k, s in enumerate(body) if type(s) is ir.Exit), len(body))
    kept: list[ir.Statement] = []
    for statement in reversed(body[:end]):
        match statement:
            case ir.Value():
                if statement not in live and not ir.writes(statement):
                    continue
                if statement.op == "read":
                    live.add(statement.detail)
            case ir.Assign(variable) if variable not in live:
                continue
            case ir.If():
                then, otherwise = _sweep(statement.then, live), _sweep(statement.otherwise, live)
                if not then and not otherwise:
                    continue
                statement = replace(statement, then=then, otherwise=otherwise)
            case ir.Block() if _is_idle(statement, live):
                continue
            case ir.Block() | ir.Loop() | ir.Items():
                statement = replace(statement, body=_sweep(statement.body, live))
        live.update(ir.operands(statement))
        kept.append(statement)
    return tuple(reversed(kept))


def _is_idle(block: ir.Block, live: set[ir.Value | ir.Variable]) -> bool:
    """Whether a block does nothing but find its way out."""
    labels = {block.label}
    for statement in ir.walk(block.body):
        match statement:
            case ir.Block(label):
                labels.add(label)
            case ir.Exit(label) if label in labels:
                pass
            case ir.Assign(variable) if variable not in live:
                pass
            case ir.If() | ir.Value() if not ir.writes(statement):
                pass
            case _:
                return False
    return True
