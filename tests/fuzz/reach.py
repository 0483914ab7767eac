"""What the random kernels never tried: parts of the IR, and branches of the front end."""

import ast
import json
import re
import typing
from pathlib import Path

import hetero
from hetero.compiler import ir, program

PACKAGE = Path(hetero.__file__).parent
FRONT_END = "compiler/frontend", "language/arrays", "language/derivatives"
REACHED = "reached "

found = set()
"""The parts of the IR that this process has made."""


def watch_ir():
    verified = program.verified

    def noting(function, stage):
        if stage in ("the front end", "in_teams", "lowering"):
            found.add(stage)
            for statement in ir.walk(function.body):
                found.update(_parts(statement))
        return verified(function, stage)

    program.verified = noting


def _parts(statement):
    yield statement.op if type(statement) is ir.Value else type(statement).__name__
    yield from (x.op for x in ir.operands(statement))
    if memory := ir.accessed(statement):
        yield f"{memory.space} memory"


def unreached_ir(counts):
    """Of the table in the IR's documentation, its statements, its kinds of memory, and teams."""
    parts = []
    for row in re.findall(r"(?m)^\| (.*?) \|", ir.__doc__)[1:]:
        parts += row.replace(" _", " atomic_").split(", ")
    parts += [x.__name__ for x in typing.get_args(ir.Statement) if x is not ir.Value]
    parts += [f"{x} memory" for x in typing.get_args(typing.get_type_hints(ir.Memory)["space"])]
    parts += ["in_teams"]
    missed = [x for x in parts if not counts[REACHED + x]]
    return f"never reached, of the IR's {len(parts)} parts: {', '.join(missed) or 'none'}"


def tracker(folder, **options):
    import coverage  # only `--reach` needs it

    files = [f"{PACKAGE / x}/*" for x in FRONT_END]
    data = Path(folder, "coverage")
    return coverage.Coverage(data, branch=True, include=files, config_file=False, **options)


def unreached_branches(folder):
    """A line for each file, from what the trackers left in the folder."""
    combined, report = tracker(folder), Path(folder, "report.json")
    combined.combine()
    combined.json_report(outfile=str(report))
    lines, taken, missed, refusing = [], 0, 0, 0
    for name, file in sorted(json.loads(report.read_text())["files"].items()):
        path = Path(name).resolve()
        raises = {x.lineno for x in ast.walk(ast.parse(path.read_text())) if type(x) is ast.Raise}
        others = [f"{start}>{end}" for start, end in file["missing_branches"] if end not in raises]
        taken, missed = taken + len(file["executed_branches"]), missed + len(others)
        refusing += len(file["missing_branches"]) - len(others)
        functions = file["functions"].items()
        idle = [k for k, x in functions if k and x["missing_lines"] and not x["executed_lines"]]
        if others or idle:
            branches = re.sub(r">-\d+", ">end", " ".join(others))
            lines += [f"{path.relative_to(PACKAGE)}: {branches}"]
            lines += [f"    never called: {', '.join(idle)}"] * bool(idle)
    total = (
        f"front end: {taken} branches taken; not taken: {refusing} that raise, and these {missed}"
    )
    return "\n".join([*lines, total])
