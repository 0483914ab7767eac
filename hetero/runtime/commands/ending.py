"""The end of a program: queued work finishes, and an error that nobody waited for is reported."""

import atexit
import sys
import threading
import traceback
import weakref
from contextlib import suppress
from typing import Any, Protocol, TextIO

from hetero.errors import HeteroError
from hetero.host.forks import after_fork

_LASTING = "A buffer that it was to write gives this error until it is overwritten, as by `write`."


class Busy(Protocol):
    def finish(self) -> None:
        """Let the queued work end, without raising its errors."""

    def abandon(self) -> None: ...


busy: weakref.WeakKeyDictionary[Busy, int] = weakref.WeakKeyDictionary()
"""All that queues work. Those of higher rank feed the others, and so finish first."""
unreported: dict[BaseException, None] = {}
"""The errors that have not been raised yet."""

after_fork(busy.clear)
after_fork(unreported.clear)


class Failures(dict[threading.Thread, tuple[int, BaseException]]):
    """For each thread, the error of its first launch that failed, with that launch's number."""

    def note(self, thread: threading.Thread, number: int, error: BaseException) -> None:
        first, earlier = self.get(thread, (0, None))
        if earlier in unreported:
            if first <= number:
                return
            del unreported[earlier]
        self[thread], unreported[error] = (number, error), None

    def take(self, own: BaseException | None, *, of_all: bool) -> BaseException | None:
        """What a wait must raise, given the error of the work that it waited for.

        A wait for all, in the main thread, also takes over the errors of threads that have ended.
        """
        current = threading.current_thread()
        inherits = of_all and current is threading.main_thread()
        for thread in current, *(x for x in self if inherits and not x.is_alive()):
            if (error := self.pop(thread, (0, None))[1]) in unreported:
                own = error
                break
        if own:
            unreported.pop(own, None)
            if (waits := vars(own).get("_waits", 0)) == 1:
                own.add_note(_LASTING)
            vars(own)["_waits"] = waits + 1
        return own


class _FailingStream:
    """Standard error, but for its last flush.

    An exit handler can't set the status, and `os._exit` would lose what open files still hold. But
    Python ends with status 120, after its whole clean-up, if it can't flush this stream.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def flush(self) -> None:
        self._stream.flush()
        if sys.is_finalizing():
            raise OSError


@atexit.register
def _finish() -> None:
    was_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    for each in sorted(busy, key=busy.__getitem__, reverse=True):
        try:
            each.abandon() if was_interrupted else each.finish()
        except HeteroError as error:
            unreported[error] = None
        except KeyboardInterrupt as error:
            unreported[error], was_interrupted = None, True
    if unreported:
        with suppress(OSError, ValueError):
            print("The program has ended with an error that nothing waited for:", file=sys.stderr)
            for failure in unreported:
                traceback.print_exception(failure)
        sys.stderr = _FailingStream(sys.stderr)
