"""Standard streams whose failure does not cost a command its files."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO


class _Unbreakable:
    """A stream that discards its text once a write has failed."""

    def __init__(self, stream: TextIO, title: str) -> None:
        self._stream, self._title = stream, title
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._discarding_if_broken():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discarding_if_broken():
            self._stream.flush()

    @contextmanager
    def _discarding_if_broken(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or the exit would fail again
            if not isinstance(error, BrokenPipeError):  # `head` has read all that it wanted
                self.failure = OSError(error.errno, error.strerror, self._title)


@contextmanager
def outliving_failures(*, silent: bool) -> Iterator[None]:
    """Put off a stream's error until the block has ended well. If `silent`, discard all text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every encoding has Greek letters
    with ExitStack() as stack:
        nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
        out, err = (
            _Unbreakable(stream if stream and not silent else nowhere, title)
            for stream, title in [(sys.stdout, "standard output"), (sys.stderr, "standard error")]
        )
        stack.callback(stack.enter_context(redirect_stdout(out)).flush)
        stack.callback(stack.enter_context(redirect_stderr(err)).flush)
        yield
    if failure := out.failure or err.failure:
        raise failure
