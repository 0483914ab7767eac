"""Ending on a signal as on an exception, so that `finally` runs."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def terminable() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit`, unless the program handles them itself."""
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
