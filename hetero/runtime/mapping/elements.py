"""The kernel of `map`. It is not built in, so that its stores are checked."""

from typing import Any

from hetero.language.kernel import static
from hetero.language.trees import leaves
from hetero.language.types import Function, Index

OWN, LACKING, WHOLE = "x", "-", "="


def apply(index: Index, function: Function, pattern: str, *operands: Any) -> None:
    """The arrays of the result come last.

    The `pattern` has a word for each operand: WHOLE, or a letter for each axis of the space.
    """
    words, positions = _words(pattern), leaves(index)
    values = [
        x if word is None else x[tuple([positions[k] for k in word]) if len(word) else 0]
        for x, word in zip(operands, words, strict=False)
    ]
    for field, value in zip(operands[len(words) :], leaves(function(*values)), strict=True):
        field[index] = value


def sample(group: Any, function: Function, operands: Any) -> Any:
    """Never run: the compiler is asked what type it returns."""
    return function(*operands)


@static
def _words(pattern: str) -> tuple[tuple[int, ...] | None, ...]:
    return tuple(
        None if word == WHOLE else tuple(k for k, letter in enumerate(word) if letter == OWN)
        for word in pattern.split()
    )
