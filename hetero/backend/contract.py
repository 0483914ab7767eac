"""What a backend implements."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hetero.compiler.program import Program
from hetero.compiler.target import Target

CONTRACT = 1
"""The version of this contract."""

Bytes: TypeAlias = NDArray[np.uint8]
"""Host memory: a contiguous array of one dimension."""


@dataclass(frozen=True)
class Capabilities:
    """What a device can do. Whatever a backend does not claim, it is taken to lack."""

    float64: bool = False
    """Without it, only kernels that compute in float32 and integers are compiled."""
    exact_float32: bool = False
    """Float32 division and square root are correctly rounded, and denormals are kept."""
    atomics: bool = False
    """Integer atomics of 32 and 64 bits. The default mode reports faults with them."""
    host_memory: bool = False
    """`Queue.wrap` works, so kernels use NumPy arrays where they lie."""
    mapped_memory: bool = False
    """`Queue.allocate_mapped` works: the device can reach some of the host's memory."""


@dataclass(frozen=True)
class DeviceInfo:
    """One device, as its backend lists it."""

    backend: str
    """The name of the backend's entry point."""
    which: str
    """What follows the backend's name in a spec, such as "0"; empty for an only device."""
    name: str
    """The name of the hardware, for people."""
    kind: Literal["cpu", "gpu", "accelerator"]
    capabilities: Capabilities = field(default_factory=Capabilities)
    hardware: str = "host"
    """Equal for all the ways to reach one piece of hardware, and only those: "host", or what
    `pci_hardware` or `uuid_hardware` gives."""
    priority: int = 0
    """`auto` and `all` prefer higher ones, and pass over any below zero if they can."""
    problem: str = ""
    """Why the device can't be used, and the remedy; empty if it can."""

    @property
    def spec(self) -> str:
        """The text that selects this device."""
        return f"{self.backend}:{self.which}" if self.which else self.backend


class Marker(Protocol):
    """The end of one command in a queue. The runtime may drop a marker before it is done."""

    def done(self) -> bool:
        """Whether the command, and so all before it, has ended. Does not block."""

    def wait(self) -> None:
        """Block until it has, without holding the GIL or deferring Ctrl-C."""

    def times(self) -> tuple[float, float] | None:
        """When the ended command started and stopped, on `time.perf_counter`'s scale.

        None will do unless `Queue.timed` was set when the command was queued.
        """


class _Finished:
    def done(self) -> bool:
        return True

    def wait(self) -> None:
        pass

    def times(self) -> None:
        return None


FINISHED: Marker = _Finished()
"""The marker of a command that ended before its call returned. The runtime times such calls."""


class CudaExchange(Protocol):
    """How a queue shares memory with libraries that use CUDA's addresses and streams."""

    ordinal: int
    """The card's number, as DLPack gives it."""
    stream: int
    """The handle of the stream that the queue's commands go to."""

    def address(self, memory: Any) -> int:
        """Where a memory begins."""

    def adopt(self, address: int) -> Any:
        """A memory that begins at `address`, or an `InputError` if that is not on this card."""

    def order(self, first: int, second: int) -> None:
        """Make what is queued on stream `second` from now on wait for what is now on `first`."""


@runtime_checkable
class NativeSource(Protocol):
    """A queue that has these two methods runs kernels in the device's own language."""

    def compile_native(self, source: str, name: str) -> Any:
        """The kernel `name` of a source, or a `KernelError`."""

    def launch_native(
        self, executable: Any, count: Sequence[int], size: Sequence[int], arguments: Sequence[Any]
    ) -> Marker:
        """Run `count` groups of `size` items, x being the first.

        An argument is a memory or a NumPy scalar. Those that don't fit are an `InputError`.
        """


class Launch(NamedTuple):
    """The arguments of one call of `Queue.launch`."""

    executable: Any
    groups: int
    memories: Sequence[Any]
    scalars: bytes


@runtime_checkable
class Replays(Protocol):
    """A queue that has these two methods repeats launches with no Python between them."""

    def record(self, launches: Sequence[Launch]) -> Any:
        """Whatever `replay` needs. The runtime keeps the memories and the executables alive."""

    def replay(self, recorded: Any, times: int) -> Marker:
        """Queue the launches, in order, so many times over: at least once."""


class Queue(ABC):
    """An open device, whose commands take effect in order.

    The runtime makes one call at a time, from any thread, though it may wait on markers meanwhile.
    A failure of the device is a `DeviceError`. Memories and executables are whatever objects the
    backend likes. Further abilities are `NativeSource`, `Replays` and `CudaExchange`.
    """

    target: Target
    """Mandatory: how to lower programs for this device."""
    width: int = 1
    """Optional: how many groups it takes to fill the device."""
    timed: bool = False
    """Set by the runtime while it wants `Marker.times`."""
    tunable: Mapping[str, Sequence[int]] = {}
    """Optional: the fields of `target` that tuning may vary, each with the values worth a try."""
    exchange: CudaExchange | None = None
    """Optional. With `Capabilities.host_memory`, arrays are exchanged without it."""

    def allocate(self, nbytes: int) -> Any:
        """Mandatory without `Capabilities.host_memory`. New memory, or a `DeviceMemoryError`."""
        raise NotImplementedError

    def free(self, memory: Any) -> None:  # noqa: B027
        """Optional. The runtime is done with `memory`, though queued commands may still use it."""

    def wrap(self, host: Bytes) -> Any:
        """Mandatory with `Capabilities.host_memory`. Memory that is `host` itself."""
        raise NotImplementedError

    def allocate_mapped(self, nbytes: int) -> tuple[Any, Bytes]:
        """Mandatory with `Capabilities.mapped_memory`. New memory, and the host's view of it.

        It lasts as long as either is referred to, and is never passed to `free`.
        """
        raise NotImplementedError

    @abstractmethod
    def copy_in(self, memory: Any, offset: int, host: Bytes) -> Marker:
        """Mandatory. Copy `host` to byte `offset`. The caller may change `host` on return."""

    @abstractmethod
    def copy_out(self, memory: Any, offset: int, host: Bytes) -> Marker:
        """Mandatory. Fill `host` from byte `offset`, by the time `wait` on the marker returns."""

    @abstractmethod
    def compile(self, program: Program) -> Any:
        """Mandatory. An executable. Round exactly, with no contraction, unless `program.fast`."""

    def source(self, program: Program) -> str | None:
        """Optional. The code generated for a program, for people to read."""
        return None

    @abstractmethod
    def launch(
        self, executable: Any, groups: int, memories: Sequence[Any], scalars: bytes
    ) -> Marker:
        """Mandatory. Run groups 0 to `groups` − 1, in any order, each as `program.items` threads.

        The kernel's parameters are the `memories` and then `scalars`, one struct passed by value.
        `groups` is from 1 to 2²².
        """

    def sibling(self) -> "Queue | None":
        """Optional. Another queue on the same memories, whose copies overlap this one's kernels."""
        return None

    def interrupt(self) -> None:  # noqa: B027
        """Optional. Abandon the queued launches as soon as possible; may come during a wait."""

    def overtake(self, memory: Any, host: Bytes) -> None:  # noqa: B027
        """Optional. Write the start of `memory` now, ahead of the queue. It cancels launches."""


class Backend(ABC):
    """A family of devices. It is made with no arguments, once in a process."""

    contract: ClassVar[int]
    """Mandatory: the version of the contract that the backend was written for, as a literal."""
    options: ClassVar[Mapping[str, Callable[[str], Any]]] = {}
    """Optional: the KEYs of a spec, each with a parser that raises `ValueError` on a bad VALUE."""

    @abstractmethod
    def devices(self) -> Sequence[DeviceInfo]:
        """Mandatory. The devices; with none, a `DeviceUnavailableError` with cause and remedy."""

    @abstractmethod
    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        """Mandatory. A new queue on one of `devices()`, given the parsed options that were set."""


def positive_integer(text: str) -> int:
    """A parser for `Backend.options`."""
    if not text.isdecimal() or not int(text):
        raise ValueError("it must be a whole number from 1 up")
    return int(text)


def pci_hardware(domain: int, bus: int, device: int, function: int = 0) -> str:
    """The `DeviceInfo.hardware` of the card at a PCI address."""
    return f"pci:{domain:04x}:{bus:02x}:{device:02x}" + (f".{function}" if function else "")


def uuid_hardware(uuid: bytes) -> str:
    """The `DeviceInfo.hardware` of a part of a card, or of one whose address is unknown."""
    return f"uuid:{uuid.hex()}"


def wait_until(done: Callable[[], bool], *, spin_seconds: float) -> None:
    """A `Marker.wait` for drivers whose own would defer Ctrl-C.

    It spins at first, since the shortest sleep outlasts a short kernel, and then oversleeps by at
    most a hundredth of the time waited.
    """
    start = time.perf_counter()
    while not done():
        if (waited := time.perf_counter() - start) > spin_seconds:
            time.sleep(min(waited / 100, 0.001))
