"""How a signal ends the process."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

SIGNAL_SECONDS = 0.1
"""The longest that the main thread should wait on a lock at a time. Ctrl-C does not end the wait if
it comes just before, or to another thread, or on Windows."""

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def terminable() -> Iterator[None]:
    """Turn an unhandled SIGTERM or SIGHUP into `SystemExit`, so that `finally` runs."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [x for x in _ENDINGS if is_main and signal.getsignal(x) == signal.SIG_DFL]

    def leave(number: int, _: object) -> NoReturn:
        for each in taken:
            signal.signal(each, signal.SIG_IGN)  # a launcher may pass on a second one
        raise SystemExit(128 + number)

    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def interruptible_at_once() -> Iterator[None]:
    """Let Ctrl-C end the process on the spot: an import that is interrupted ends in a traceback."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
