"""The driver API's status codes as exceptions, its contexts as `with` blocks, and its events."""

import functools
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from cuda.bindings import driver as cu

from hetero.backend import DeviceError, wait_until

_SPIN_SECONDS = 5e-3
_UNTIMED = int(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)
_NOT_READY = cu.CUresult.CUDA_ERROR_NOT_READY


def check(result: tuple[Any, ...]) -> Any:
    """What a driver call returned after its status."""
    if result[0]:
        raise DeviceError(f"CUDA failed: {explain(result[0])}.")
    return result[1] if len(result) == 2 else result[1:]


def explain(status: Any) -> str:
    failed, text = cu.cuGetErrorString(status)
    return str(status.name) if failed else f"{text.decode()} ({status.name})"


def attribute(ordinal: int, name: str) -> int:
    """A card's CU_DEVICE_ATTRIBUTE_`name`."""
    which = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(check(cu.cuDeviceGetAttribute(which, ordinal)))


def architecture(ordinal: int) -> int:
    """A card's compute capability, such as 90."""
    major, minor = (attribute(ordinal, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    return 10 * major + minor


@functools.cache
def context_of(ordinal: int) -> "Context":
    return Context(ordinal)


class Context:
    """A card's primary context, which other libraries share.

    It is current only inside `with`, so that their current card stays what it was.
    """

    def __init__(self, ordinal: int) -> None:
        self._handle = check(cu.cuDevicePrimaryCtxRetain(ordinal))
        self.spare_events: tuple[list[Any], list[Any]] = [], []
        """Those without a timer and those with one. They are reused, never destroyed."""

    def __enter__(self) -> None:
        check(cu.cuCtxPushCurrent(self._handle))

    def __exit__(self, *exception: object) -> None:
        cu.cuCtxPopCurrent()


def release(context: Context, how: Callable[[Any], object], handle: Any) -> None:
    """Give something back once the card has finished with it."""
    with suppress(DeviceError), context:  # a broken or forked context has nothing to give back
        cu.cuCtxSynchronize()
        how(handle)


def release_with(
    owner: object, context: Context, how: Callable[[Any], object], handle: Any
) -> None:
    weakref.finalize(owner, release, context, how, handle).atexit = False


@contextmanager
def side_stream() -> Iterator[Any]:
    """A stream that waits for no other. Its commands have ended when the block has."""
    stream = check(cu.cuStreamCreate(int(cu.CUstream_flags.CU_STREAM_NON_BLOCKING)))
    try:
        yield stream
        check(cu.cuStreamSynchronize(stream))
    finally:
        cu.cuStreamDestroy(stream)


class Event:
    """A point in a stream. Unless that is a default stream, no context need be current."""

    __slots__ = ("_done", "_spares", "handle")

    def __init__(self, context: Context, stream: Any, *, timed: bool = False) -> None:
        spares = context.spare_events[timed]
        try:
            handle = spares.pop()
        except IndexError:
            with context:
                handle = check(cu.cuEventCreate(0 if timed else _UNTIMED))
        self.handle, self._spares, self._done = handle, spares, False
        check(cu.cuEventRecord(handle, stream))

    def __del__(self) -> None:
        if hasattr(self, "_spares"):
            self._spares.append(self.handle)

    def done(self) -> bool:
        result = cu.cuEventQuery(self.handle)
        if result[0] == _NOT_READY:
            return False
        check(result)
        self._done = True
        return True

    def wait(self) -> None:
        if not (self._done or self.done()):
            wait_until(self.done, spin_seconds=_SPIN_SECONDS)

    def times(self) -> tuple[float, float] | None:
        return None

    def seconds_since(self, earlier: "Event") -> float:
        return 1e-3 * float(check(cu.cuEventElapsedTime(earlier.handle, self.handle)))


class Batch:
    """The marker of a run of short launches, which share one event since it costs as much."""

    def __init__(self, context: Context, stream: Any) -> None:
        self.is_open = True
        """Whether a launch that was just made is sure to come before the event."""
        self._place = context, stream
        self._event: Event | None = None

    def close(self) -> Event:
        if self._event is None:
            self.is_open = False
            self._event = Event(*self._place)
        return self._event

    def done(self) -> bool:
        return self.close().done()

    def wait(self) -> None:
        self.close().wait()

    def times(self) -> None:
        return None


class Clock(NamedTuple):
    """One moment on both the host's clock and the card's."""

    host: float
    event: Event

    @staticmethod
    def now(context: Context) -> "Clock":
        with side_stream() as idle:
            event = Event(context, idle, timed=True)
        return Clock(time.perf_counter(), event)


class TimedEvent(Event):
    """The end of a command that began at `start`."""

    def __init__(self, context: Context, stream: Any, start: Event, clock: Clock) -> None:
        super().__init__(context, stream, timed=True)
        self._start = start
        self._clock = clock

    def times(self) -> tuple[float, float]:
        start = self._clock.host + self._start.seconds_since(self._clock.event)
        return start, start + self.seconds_since(self._start)
