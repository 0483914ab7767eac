"""The line of the user's program that launched a task, for errors that are raised later."""

import linecache
import sys
from types import CodeType, FrameType
from typing import TypeAlias

Origin: TypeAlias = tuple[CodeType, int] | None
"""A function's code and an offset in it, which is cheaper to take than a line number."""

_HEADING = "\nLaunched at "
_OURS = ("hetero.runtime.", "hetero.pool.", "hetero.clusters.", "threading")
_RELAY = "hetero.pool.tasks.runners"
"""It launches for a pool, which has the real origin and puts that in any error."""


def origin() -> Origin:
    """The innermost caller outside the runtime."""
    frame: FrameType | None = sys._getframe(2)
    while frame and (module := frame.f_globals.get("__name__", "")).startswith(_OURS):
        frame = None if module == _RELAY else frame.f_back
    return (frame.f_code, frame.f_lasti) if frame else None


def file_and_line(place: tuple[CodeType, int]) -> tuple[str, int]:
    code, offset = place
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return code.co_filename, next(lines, None) or code.co_firstlineno


def blame(error: BaseException, place: Origin) -> None:
    """End an error's message with the line that launched its task, in place of any earlier one."""
    if place:
        file, line = file_and_line(place)
        text = f"{_HEADING}{file}:{line}\n    {linecache.getline(file, line).strip()}"
        error.args = (str(error).partition(_HEADING)[0] + text.rstrip(),)
