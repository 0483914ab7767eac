"""The reference backend: the user's own function under CPython, one index after another.

It shares the checker and the math library with the other backends, and none of their lowering.
`print`, `breakpoint()` and tracebacks work in it.
"""

from collections.abc import Sequence
from typing import Any

from hetero.backend import (
    FINISHED,
    Backend,
    Bytes,
    Capabilities,
    DeviceInfo,
    Marker,
    Program,
    Queue,
    Target,
)
from hetero_serial.interpreter import Interpreter

__all__ = ["SerialBackend"]


class SerialBackend(Backend):
    contract = 1

    def devices(self) -> Sequence[DeviceInfo]:
        can = Capabilities(float64=True, exact_float32=True, atomics=True, host_memory=True)
        return [DeviceInfo("serial", "", "Python, one index at a time", "cpu", can, priority=-1)]

    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        return SerialQueue()


class SerialQueue(Queue):
    target = Target()

    def wrap(self, host: Bytes) -> Bytes:
        return host

    def copy_in(self, memory: Bytes, offset: int, host: Bytes) -> Marker:
        memory[offset : offset + len(host)] = host
        return FINISHED

    def copy_out(self, memory: Bytes, offset: int, host: Bytes) -> Marker:
        host[:] = memory[offset : offset + len(host)]
        return FINISHED

    def compile(self, program: Program) -> Interpreter:
        return Interpreter(program)

    def launch(
        self, executable: Interpreter, groups: int, memories: Sequence[Bytes], scalars: bytes
    ) -> Marker:
        executable.run(groups, memories, scalars)
        return FINISHED
