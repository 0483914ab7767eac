"""Backends that are broken on purpose. Each patches a sound one, so needs a process to itself."""

from dataclasses import replace
from typing import ClassVar

import hetero_openmp
import numpy as np
from hetero_openmp import OpenMPBackend, OpenMPQueue

import hetero.backend


def contraction():
    hetero_openmp.EXACT = hetero_openmp.FAST
    return OpenMPQueue(1)


def truncation():
    """With no remainder to go by, a quotient is never corrected downwards."""
    hetero_openmp.DIALECT = replace(hetero_openmp.DIALECT, operations={"rem": "0"})
    return OpenMPQueue(1)


def lost_tail():
    class Queue(OpenMPQueue):
        def launch(self, executable, groups, memories, scalars):
            return super().launch(executable, max(groups - 1, 1), memories, scalars)

    return Queue(1)


def no_barrier():
    sound = hetero.backend.render_c
    hetero.backend.render_c = lambda code, dialect, **_: sound(code, replace(dialect, barrier=""))
    from hetero_opencl import OpenCLBackend

    backend = OpenCLBackend()
    return backend.open(next(d for d in backend.devices() if d.kind == "cpu"), work_items=True)


def aliased_download():
    class Queue(OpenMPQueue):
        """Hands its memory over to a download, and goes on using it."""

        def allocate(self, nbytes):
            return [np.empty(nbytes, np.uint8)]

        def copy_in(self, memory, offset, host):
            return super().copy_in(memory[0], offset, host)

        def copy_out(self, memory, offset, host):
            marker = super().copy_out(memory[0], offset, host)
            if len(host) == 800:
                memory[0] = host
            return marker

        def launch(self, executable, groups, memories, scalars):
            return super().launch(executable, groups, [memory[0] for memory in memories], scalars)

    return Queue(1)


class FlawedBackend(OpenMPBackend):
    options: ClassVar = {"flaw": globals().__getitem__}

    def devices(self):
        (sound,) = super().devices()
        remote = replace(sound.capabilities, host_memory=False)
        inexact = replace(sound.capabilities, exact_float32=False)
        return [
            replace(sound, backend="flawed", which="host"),
            replace(sound, backend="flawed", which="remote", capabilities=remote),
            replace(sound, backend="flawed", which="inexact", capabilities=inexact),
        ]

    def open(self, device, flaw=lambda: OpenMPQueue(1)):
        return flaw()
