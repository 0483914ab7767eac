"""A job's identity, by which checkpoints, partial results and MPI ranks know each other.

It maps places to words for what is there. Comments, layout, docstrings and files' names play no
part, and neither does the inside of hetero, so that a later release still resumes a checkpoint.
"""

import ast
import functools
from collections.abc import Mapping
from typing import TypeAlias

from hetero.compiler.identity.account import Account, Read
from hetero.compiler.identity.texts import KNOWN_BY_NAME, hashed
from hetero.compiler.source import Definition, definition, stripped

Identity: TypeAlias = Mapping[str, str]

SUMMARY = "an argument"
"""The place of a hash of all the arguments, whatever the parameters are called."""

_RELEASED_TOGETHER = ("hetero", "hetero_apps", "hetero_kernels")
_CODE = "the code of "
_MOST_DIFFERENCES = 3


def identity_of(account: Account) -> dict[str, str]:
    """That of a kernel, without its arguments."""
    reads = {
        read.place: _syntax_hash(definition(read.owner)) if read.how == "code" else read.text
        for read in account.reads
        if not _is_inside_hetero(read)
    }
    return reads | {
        f"the class {account.catalogue.label(cls)}": f"#{build}"
        for cls, build in account.catalogue.builds.items()
        if cls.__module__.partition(".")[0] not in KNOWN_BY_NAME.union(_RELEASED_TOGETHER)
    }


def without_sources(identity: Identity) -> dict[str, str]:
    """What is left to compare when edits are excused. A lambda has no name but its code."""
    return {
        place: text
        for place, text in identity.items()
        if not place.startswith(_CODE) or place.startswith(_CODE + "<lambda>")
    }


def homes_of(account: Account) -> dict[str, str]:
    """Where each function is defined, which tells namesakes apart when edits are excused."""
    return {
        f"the home of {account.catalogue.label(x)}": f"{x.__module__}.{x.__qualname__}"
        for x in (y.owner for y in account.reads if y.how == "code" and not _is_inside_hetero(y))
    }


def differences(mine: Identity, theirs: Identity, there: str) -> str:
    """Words for what differs, or "" for one job. `there` says where `theirs` is from.

    Two kernels read the same places until they find different values, so the places that both have
    tell all.
    """
    places = [place for place in mine if theirs.get(place, mine[place]) != mine[place]]

    def words(place: str) -> str:
        if place == SUMMARY or place.startswith(_CODE) or "#" in mine[place][-33:]:
            return f"{place} differs"
        return f"{place} is {mine[place]}, and {theirs[place]} {there}"

    named = [place for place in places if place != SUMMARY] or places
    return "; ".join(map(words, named[:_MOST_DIFFERENCES]))


def _is_inside_hetero(read: Read) -> bool:
    if read.how == "has":
        return read.owner.__module__.partition(".")[0] in _RELEASED_TOGETHER
    if read.how not in ("code", "global", "default"):
        return False
    return read.owner.__globals__.get("__name__", "").partition(".")[0] in _RELEASED_TOGETHER


@functools.lru_cache(256)
def _syntax_hash(tree: Definition) -> str:
    return hashed(ast.unparse(stripped(tree)))
