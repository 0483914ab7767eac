"""The line of the user's program that launched a task, for errors that are raised later."""

import linecache
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType
from typing import TypeAlias

Origin: TypeAlias = tuple[CodeType, int] | None
"""A function's code and an offset in it, which is cheaper to take than a line number."""

_HEADING = "\nLaunched at "
_PACKAGE = Path(__file__).parents[2]


class _UsersFiles(dict[str, bool]):
    def __missing__(self, file: str) -> bool:
        is_ours = _PACKAGE in Path(file).parents and _PACKAGE / "testing" not in Path(file).parents
        return self.setdefault(file, not is_ours and file != threading.__file__)


_is_the_users = _UsersFiles()


def origin(depth: int = 2) -> Origin:
    """The innermost caller outside hetero, which is known to be at least `depth` frames away."""
    frame: FrameType | None = sys._getframe(depth)
    while frame and not _is_the_users[frame.f_code.co_filename]:
        frame = frame.f_back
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
