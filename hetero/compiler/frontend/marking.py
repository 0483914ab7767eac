"""Leaves the marks of `hetero.compiler.exactness`, and the notes that go with them."""

from hetero.compiler import faults, ir
from hetero.compiler.exactness import marks
from hetero.compiler.exactness.checks import unwrapped
from hetero.compiler.frontend import expansions
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.notes import Meeting, Note, Path
from hetero.compiler.source import position
from hetero.language.kernel import is_plain


def is_checked(t: Tracer) -> bool:
    """Whether marks count here. The runtime's code and the math library are trusted."""
    return t.checked and _is_for_user(t)


def _is_for_user(t: Tracer) -> bool:
    return t.user_frame is not None and not is_plain(t.frame.function)


def within(
    t: Tracer, value: ir.Value, low: int, high: int, site: faults.Site, when: ir.Value | None = None
) -> None:
    """Stop the index unless a value is from `low` to `high`, or `when` is false."""
    if is_checked(t) and not (value.op == "constant" and low <= int(value.detail) <= high):
        detail = marks.Within(low, high, _number(t, site._replace(bias=low)))
        marks.place(t.ir, detail, t.key, when or t.ir.constant(True, ir.BOOL), value)


def holds(t: Tracer, condition: ir.Value, site: faults.Site) -> None:
    """Like `Tracer.require`, but the branch around it may still become a select."""
    within(t, condition, 1, 1, site)


def fits(t: Tracer, op: str, site: faults.Site, result: ir.Value, *operands: ir.Value) -> ir.Value:
    """The result, which must not have wrapped unless only its low bits are used."""
    if not _is_for_user(t):
        return result
    if result.op == "constant" or result in operands:
        if op != "never" and _is_unwrapped(op, result, operands):
            return result
        result = t.ir.effect("cast", result.type, result)  # a value of its own, to be followed
    detail = marks.Fits(op, _number(t, site) if t.checked else None, _place(t))
    marks.place(t.ir, detail, t.key, t.ir.constant(True, ir.BOOL), result, *operands)
    return result


def _is_unwrapped(op: str, result: ir.Value, operands: tuple[ir.Value, ...]) -> bool:
    if any(x.op != "constant" for x in operands):
        return op != "shl" or result in operands  # it was simplified, as `x * 0` is
    exact = unwrapped(op, [(int(x.detail), int(x.detail)) for x in operands])
    return exact is not None and exact[0] == int(result.detail)


def needed(t: Tracer, value: ir.Value) -> None:
    if value.op != "constant":
        marks.place(t.ir, marks.Needed(), value)


def known(t: Tracer, value: ir.Value, low: int, high: int) -> None:
    if value.op != "constant":
        marks.place(t.ir, marks.Known(low, high), value)


def note(t: Tracer, name: str) -> None:
    """Tell an interpreter that the operator here is special; `Notes` lists the names."""
    if t.frames and t.frame.node:
        t.notes.append(Note(*_place(t), name, True))


def _number(t: Tracer, site: faults.Site) -> int:
    return t.sites.setdefault(site._replace(span=t.ir.span), len(t.sites))


def _place(t: Tracer) -> tuple[Path, Meeting]:
    """The operator that an interpreter runs here. It has no need of expansions."""
    frame = next(x for x in reversed(t.frames) if x.function.__globals__ is not vars(expansions))
    assert frame.node
    return frame.path, (position(frame.node), "integers")
