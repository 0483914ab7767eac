"""Where weak values change type, for backends that interpret a kernel's Python.

Where paths meet, a weak value takes the type that the other path has. An interpreter takes one path
only, so the checker leaves it these notes. They differ from call to call of one helper, and from
iteration to iteration of an unrolled loop, so they form a tree.

At "integers", notes say how an operator differs from the plain one:

| name | means |
|---|---|
| constant | its operands are constants, so its result is exact whatever its size |
| checked | it must not wrap, though it is on NumPy's integers |
| signed | it gives an `int`, though an operand is a `LargeInt` |
| wraps | it may wrap, unless one of the `exactness.marks.Mask`s in the form lets high bits pass |
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

Position: TypeAlias = tuple[int, int, int, int]
Step: TypeAlias = tuple[Position, int | None]
"""A call and None, or the iterable of a loop and a turn's number."""
Path: TypeAlias = tuple[Step, ...]
Role: TypeAlias = Literal["method", "store", "convert"]
Meeting: TypeAlias = tuple[
    Position, Literal["after", "head", "continue", "break", "integers"] | Role
]

METHOD: Role = "method"
STORE: Role = "store"
CONVERT: Role = "convert"
ROLES = METHOD, STORE, CONVERT
"""Such a note's form is a function, for one of the user's own types. It takes the place of the
operation there, or of a store to the subscript, or it is applied to the expression's value."""

EVERY_TURN = -1
"""The turn's number in a loop that was not unrolled."""
ITEM = "item"
"""The name, at `CONVERT`, of the form in which the items of a subscripted tuple meet."""
RESULT = ""
"""The name under which the value of an expression or of a call is noted."""


class Note(NamedTuple):
    path: Path
    meeting: Meeting
    name: str
    form: Any
    """A number's kind, a `signature.TupleType` of forms, or else something that needs no change."""


@dataclass
class Notes:
    """The notes for one call or iteration, and those for the calls and iterations within it."""

    forms: dict[Meeting, dict[str, Any]] = field(default_factory=dict)
    within: dict[Step, "Notes"] = field(default_factory=dict)

    @staticmethod
    def gather(notes: Iterable[Note]) -> "Notes":
        root = Notes()
        for path, meeting, name, form in notes:
            node = root
            for step in path:
                node = node.within.setdefault(step, Notes())
            node.forms.setdefault(meeting, {})[name] = form
        return root
