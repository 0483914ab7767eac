"""Runs a queue's long commands in order on a thread, so that launching them does not block."""

import threading
import time
from collections import deque
from collections.abc import Callable

from hetero.backend import DeviceError

_LINGER_SECONDS = 0.05
"""OpenMP gives this thread a team of its own, and is slower to wake any while there are two."""
_SIGNAL_SECONDS = 0.1
"""Ctrl-C does not end a wait if it comes just before, or to another thread, or on Windows."""
_GRACE_SECONDS = 0.5
"""How long a cancelled command is waited for. One index that never ends can't be stopped."""


class Command:
    """A marker."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.work: Callable[[], object] | None = work
        self.ended = threading.Event()
        self.error: Exception | None = None
        self.span: tuple[float, float] | None = None

    def done(self) -> bool:
        return self.ended.is_set()

    def wait(self) -> None:
        while not self.ended.wait(_SIGNAL_SECONDS):
            pass
        if self.error:
            raise DeviceError(f"The CPU backend failed: {self.error!r}") from self.error

    def times(self) -> tuple[float, float] | None:
        return self.span


class Background:
    def __init__(self) -> None:
        self.busy: deque[Command] = deque()
        """The commands that have not ended; so it is true while there are any."""
        self._changed = threading.Condition()
        self._serving = False

    def submit(self, work: Callable[[], object]) -> Command:
        command = Command(work)
        with self._changed:
            self.busy.append(command)
            if self._serving:
                self._changed.notify()
            else:
                self._serving = True
                threading.Thread(target=self._serve, name="hetero", daemon=True).start()
        return command

    def cancel(self, stop_running: Callable[[], None]) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        for command in tuple(self.busy):
            command.work = None
        while self.busy and time.monotonic() < deadline:
            stop_running()
            time.sleep(0.001)

    def _serve(self) -> None:
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self.busy, _LINGER_SECONDS):
                    self._serving = False
                    return
            self._run(self.busy[0])

    def _run(self, command: Command) -> None:
        start = time.perf_counter()
        try:
            if work := command.work:
                work()
        except Exception as error:
            command.error = error
        command.work, command.span = None, (start, time.perf_counter())
        self.busy.popleft()
        command.ended.set()
