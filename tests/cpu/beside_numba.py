"""A program that uses numba and hetero together. It prints what it saw, as JSON."""

import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import threadpoolctl

import hetero as ht

SIZE = 1 << 16
seen = {"imported_early": "numba" in sys.modules}


def ramp(i, step, out):
    out[i] += step * i


def churn(i, out):
    x = i
    while x < i + 20_000:
        x += 1 + out[0]
    out[1 + i % 2] = 0


def meet(group, patience, arrived, together):
    """Counts the groups that have begun while the first is running."""
    ht.atomic.add(arrived, 0, 1)
    turns = 0
    while group.index == 0 and turns < patience and ht.atomic.add(arrived, 0, 0) < 2:
        turns += 1
    if group.index == 0:
        together[0] = ht.atomic.add(arrived, 0, 0) > 1


def is_shared(device, patience=10**7):
    arrived, together = np.zeros(1, np.int64), np.zeros(1, bool)
    device.launch(meet, ht.groups(2, 1), patience, arrived, together)
    return bool(together[0])


def ramps(step):
    device = ht.device("numba:threads=64")
    out = device.zeros(SIZE, np.int64)
    for _ in range(50):
        device.launch(ramp, SIZE, step, out)
    return np.array_equal(out.numpy(), 50 * step * np.arange(SIZE))


def in_child(check):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1]


device = ht.device("numba")
import numba  # noqa: E402

seen["layer"] = numba.threading_layer()
seen["start_method"] = multiprocessing.get_start_method(allow_none=True)
seen["shared"] = is_shared(device, 10**10)
numba.set_num_threads(1)
seen["shared_when_masked"] = is_shared(device)
numba.set_num_threads(3)
with threadpoolctl.threadpool_limits(1):
    seen["shared_when_limited"] = seen["layer"] == "omp" and is_shared(device)
is_shared(ht.device("numba:threads=2"), 10**10)
seen["mask"] = numba.get_num_threads()


@numba.njit(parallel=True)
def theirs(x):
    for i in numba.prange(len(x)):
        x[i] += 1
    return True


x, out = np.zeros(SIZE), device.zeros(3, np.int64)
theirs(x)
device.launch(churn, 2000, out)
for _ in range(20):
    theirs(x)
device.wait()
seen["beside"] = bool((x == 21).all())

with ThreadPoolExecutor(2) as pool:
    launching = [pool.submit(ramps, step) for step in (1, 2)]
    for _ in range(200):
        theirs(x)
    seen["threads"] = ramps(3) and all(each.result() for each in launching)

time.sleep(0.1)
seen["fork"] = in_child(lambda: ramps(4) and is_shared(ht.device("numba"), 10**10) and theirs(x))

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    device.launch(churn, 2**32, out).wait()
except KeyboardInterrupt:
    seen["after_ctrl_c"] = ramps(5) and theirs(x) and is_shared(device, 10**10)
print(json.dumps(seen))
