"""A hetero backend: C with OpenMP, through the system's compiler."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from hetero.backend import (
    C_MATH,
    FINISHED,
    Backend,
    Bytes,
    Capabilities,
    DeviceError,
    DeviceInfo,
    DeviceUnavailableError,
    Dialect,
    Marker,
    Program,
    Queue,
    Target,
    cached,
    core_count,
    positive_integer,
    render_c,
)

# The default dialect is standard C. This adds one function, which has the same signature for every
# kernel and shares a slice of the groups among the threads.
DIALECT = Dialect(
    epilogue="""
void run(int first, int stop, int threads, void **memories, const struct scalars *scalars) {{
  #pragma omp parallel for schedule(guided) num_threads(threads) if (stop - first > 1)
  for (int group = first; group < stop; group++) {name}(group, {arguments});
}}
"""
)
FLAGS = ("-O2", "-march=native", "-fopenmp", "-fPIC", "-fno-strict-aliasing", "-fno-math-errno")
# GCC 12's vectoriser fuses the two halves of a complex product even with contraction off.
EXACT = ("-ffp-contract=off", "-fno-tree-vectorize")
FAST = ("-ffp-contract=fast",)
SLICE_SECONDS = 0.1
"""About how long C runs before Python can see a Ctrl-C."""
_LOADED_IN = os.getpid()


def run_compiler(*arguments: str, source: str = "") -> str:
    """What the C compiler prints."""
    try:
        command = [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS, "-xc", "-", *arguments]
        result = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
    except (OSError, ValueError) as error:
        raise DeviceError(f"The C compiler can't be started: {error}.") from error
    if result.returncode:
        raise DeviceError(f"{shlex.join(command)} failed:\n{result.stderr}")
    return result.stdout


@functools.cache
def toolchain() -> str:
    """The compiler's macros. They tell its version and what `-march=native` means here."""
    return "\n".join(sorted(run_compiler("-E", "-dM", source="#include <omp.h>").splitlines()))


class OpenMPQueue(Queue):
    """Memory is a NumPy array of bytes, and every command has ended when its call returns."""

    target = Target(native_math=C_MATH)

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def wrap(self, host: Bytes) -> Bytes:
        return host

    def copy_in(self, memory: Bytes, offset: int, host: Bytes) -> Marker:
        memory[offset : offset + len(host)] = host
        return FINISHED

    def copy_out(self, memory: Bytes, offset: int, host: Bytes) -> Marker:
        host[:] = memory[offset : offset + len(host)]
        return FINISHED

    def source(self, program: Program) -> str:
        return render_c(program, DIALECT)

    def compile(self, program: Program) -> ctypes.CDLL:
        source, rounding = self.source(program), FAST if program.fast else EXACT
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernel.so")

            def build() -> bytes:
                run_compiler(*rounding, "-shared", "-lm", "-o", str(library), source=source)
                return library.read_bytes()

            library.write_bytes(cached([toolchain(), *FLAGS, *rounding, source], build))
            return ctypes.CDLL(str(library))

    def launch(
        self, executable: ctypes.CDLL, groups: int, memories: Sequence[Bytes], scalars: bytes
    ) -> Marker:
        pointers = (ctypes.c_void_p * len(memories))(*(memory.ctypes.data for memory in memories))
        # A forked child has none of OpenMP's threads, and would wait for them for ever.
        threads = self.threads if os.getpid() == _LOADED_IN else 1
        first, length = 0, 4 * threads
        while first < groups:
            stop, started = min(first + length, groups), time.perf_counter()
            executable.run(first, stop, threads, pointers, scalars.ljust(8, b"\0"))
            first = stop
            if time.perf_counter() - started < SLICE_SECONDS / 4:
                length *= 4
        return FINISHED


class OpenMPBackend(Backend):
    """The entry point `openmp`, with one device: the host's cores."""

    contract = 1
    options: ClassVar[Mapping[str, Callable[[str], Any]]] = {"threads": positive_integer}

    def devices(self) -> list[DeviceInfo]:
        try:
            toolchain()
        except DeviceError as error:
            remedy = "Install a C compiler that has OpenMP, such as gcc, or name one in CC."
            raise DeviceUnavailableError(f"{error} {remedy}") from error
        can = Capabilities(float64=True, exact_float32=True, atomics=True, host_memory=True)
        return [DeviceInfo("openmp", "", "C with OpenMP", "cpu", can)]

    def open(self, device: DeviceInfo, **options: Any) -> Queue:
        asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        most = int(asked) if asked.isdecimal() and int(asked) else core_count()
        return OpenMPQueue(min(options.get("threads", most), most))
