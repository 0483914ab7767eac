"""Asynchrony, threads, `fork` and Ctrl-C."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer
from hetero.pool.choosing import one_device
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import Unsupported, case, require

_PATIENCE = 120
"""Seconds after which a process is taken to hang."""
_SIZE = 600


@ht.kernel
def _mirror(i: Integer, step: Integer, source: Array, target: Array) -> None:
    target[i] = source[len(source) - 1 - i] + step


def _relay(device: ht.Device, step: int, rounds: int = 10) -> None:
    """Each launch reads what the last one wrote, and overwrites what it read."""
    a, b = device.array(np.arange(_SIZE)), device.empty(_SIZE, np.int64)
    for _ in range(rounds):
        device.launch(_mirror, _SIZE, step, a, b)
        device.launch(_mirror, _SIZE, step, b, a)
    assert_same_bits(a, np.arange(_SIZE) + 2 * rounds * step, f"after steps of {step}, the array")


@case()
def program_order(device: ht.Device) -> None:
    _relay(device, 1)
    source, targets = device.empty(_SIZE, np.int64), [device.empty(_SIZE, np.int64) for _ in "abc"]
    for k, target in enumerate(targets):
        source.write(np.full(_SIZE, k))
        device.launch(_mirror, _SIZE, 0, source, target)
    assert_same_bits(targets, [np.full(_SIZE, k) for k in range(3)], "between writes, targets")


@case()
def events(device: ht.Device) -> None:
    a, b = device.zeros(_SIZE, np.int64), device.empty(_SIZE, np.int64)
    first, second = device.launch(_mirror, _SIZE, 1, a, b), device.launch(_mirror, _SIZE, 1, b, a)
    second.wait()
    second.wait()
    require(first.done() and second.done(), "an event is not done after a wait on it")


@case()
def dropped_temporaries(device: ht.Device) -> None:
    targets = [device.empty(_SIZE, np.int64) for _ in range(8)]
    for k, target in enumerate(targets):
        device.launch(_mirror, _SIZE, 0, device.array(np.full(_SIZE, k)), target)
        gc.collect(0)
        device.array(np.full(_SIZE, -1))  # would take the memory that the launch still reads
    assert_same_bits(targets, [np.full(_SIZE, k) for k in range(8)], "targets")


@case()
def threads(device: ht.Device) -> None:
    devices = [device, device, device, one_device(device.spec, fast=True)]
    with ThreadPoolExecutor(len(devices)) as pool:
        list(pool.map(_relay, devices, range(1, 5), [5] * 4, timeout=_PATIENCE))


def _relay_or_refuse(device: ht.Device) -> None:
    try:
        _relay(device, 2, rounds=1)
    except ht.HeteroError as error:
        require("fork" in str(error), f"the refusal does not mention fork: {error}")


def _fork(device: ht.Device) -> None:
    _relay(device, 1, rounds=1)
    child = multiprocessing.get_context("fork").Process(target=_relay_or_refuse, args=[device])
    child.start()
    child.join(_PATIENCE / 4)
    status = child.exitcode
    child.kill()
    require(status == 0, f"the child {'hung' if status is None else f'ended with {status}'}")
    _relay(device, 3, rounds=1)


@ht.kernel
def _churn(i: Integer, out: Array) -> None:
    x = i
    for _ in range(100):
        x = (x * x + 1) % 1_000_003
    if x < 0:
        out[0] = x


def _interrupt(device: ht.Device) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    out = device.zeros(1, np.int64)
    device.launch(_churn, 100, out).wait()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        device.launch(_churn, 2**44, out).wait()
    except KeyboardInterrupt:
        return
    raise AssertionError("the launch ended by itself")


def _in_new_process(device: ht.Device, function: str) -> None:
    if os.name != "posix":
        raise Unsupported("The system has neither fork nor signals.")
    code = f"import sys, {__name__} as m; m.{function}(m.ht.device(sys.argv[1]))"
    command = [sys.executable, "-c", code, device.spec]
    try:
        ended = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise AssertionError(f"the process was still running after {_PATIENCE} s") from None
    require(ended.returncode == 0, f"the process ended with {ended.returncode}:\n{ended.stderr}")


@case()
def launch_after_fork_works_or_raises(device: ht.Device) -> None:
    _in_new_process(device, "_fork")


@case()
def ctrl_c_ends_a_long_launch(device: ht.Device) -> None:
    _in_new_process(device, "_interrupt")
