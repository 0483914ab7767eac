"""Pools for tests, with stand-ins for cards, and tasks that wait to be let go."""

import threading
from dataclasses import replace

import numpy as np

import hetero as ht
from hetero.pool.tasks import TaskGraph
from hetero.selection.opening import listed_by_all, open_device
from hetero.selection.plugins import load_backend

PATIENCE = 30
"""The seconds after which a test takes it that a task will never start."""


def _info(backend):
    return next(info for info in listed_by_all() if info.backend == backend)


def worker():
    return open_device(_info("numba"), {"threads": "1"}, fast=False)


def card(capacity=1 << 40, backend="numba"):
    """A CPU that claims a GPU's memory: apart from the host's, limited, and full of rubbish."""
    info = _info(backend)
    queue, sizes = load_backend(backend).open(info), {}

    def allocate(nbytes):
        if sum(sizes.values()) + nbytes > capacity:
            raise ht.DeviceMemoryError(f"The card has no room for {nbytes} bytes.")
        memory = queue.wrap(np.full(nbytes, 0xA5, np.uint8))
        sizes[id(memory)] = nbytes
        return memory

    queue.allocate, queue.free = allocate, lambda memory: sizes.pop(id(memory))
    apart = replace(info, kind="gpu", capabilities=replace(info.capabilities, host_memory=False))
    return ht.Device(apart, queue, spec="card", fast=False)


def pool(*devices):
    return TaskGraph(devices or (worker(), worker()))


def on(kind, work):
    """A task that only one kind of device may run."""
    return ht.alternatives(**{kind: work})


def copies(profile):
    return [(record.name, record.nbytes) for record in profile.records if record.kind == "copy"]


class Gate:
    """Its tasks run until the `with` block ends."""

    def __init__(self):
        self.entered, self._open = threading.Event(), threading.Event()

        @ht.host_task(x="inout")
        def increment(x):
            self._pass()
            x += 1

        @ht.host_task(x="in", y="out")
        def copy(x, y):
            self._pass()
            y[...] = x

        self.increment, self.copy = increment, copy

    def _pass(self):
        self.entered.set()
        assert self._open.wait(PATIENCE), "the gate was never opened"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._open.set()


@ht.kernel
def add(index, amount, x):
    x[index] += amount


@ht.kernel
def fill(index, value, x):
    x[index] = value


@ht.kernel
def assign(index, source, target):
    target[index] = source[index]
