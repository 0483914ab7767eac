"""What a program takes for granted about the values of its arguments.

Types alone select most programs. For array expressions the front end may ask more: whether an axis
is short enough for registers, how much room a copy needs, or whether a store can reach another
argument. The program is then good for every launch that gives the same answers.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from hetero.language.arrays.engine import SHORT

MAX_SCRATCH_BYTES = 1 << 24
"""For the arrays that one index keeps."""


class Question(NamedTuple):
    """Its numbers count back from the last of a launch's scalars, or of its arrays.

    | about | the answer |
    |---|---|
    | length | `short_length` of a scalar that is the length of an axis |
    | capacity | `capacity` of an integer scalar |
    | value | an integer scalar itself |
    | contiguous | whether an array is contiguous in C's order |
    | overlap | whether two arrays may share memory |
    """

    about: Literal["length", "capacity", "value", "contiguous", "overlap"]
    first: int
    second: int = 0


Oracle: TypeAlias = Callable[[Question], int]
Premises: TypeAlias = tuple[tuple[Question, int], ...]


def short_length(length: int) -> int:
    """All lengths above `SHORT` are alike."""
    return min(length, SHORT + 1)


def capacity(number: int) -> int:
    """A power of two that is no less than a number's magnitude."""
    return max(SHORT, 1 << (abs(number) - 1).bit_length())


def for_any_launch(question: Question) -> int:
    """The oracle for code that will not be run, as when only its types are wanted."""
    return {"length": SHORT + 1, "capacity": 2 * SHORT}.get(question.about, 1)


def hold(premises: Premises, oracle: Oracle) -> bool:
    return all(oracle(question) == answer for question, answer in premises)
