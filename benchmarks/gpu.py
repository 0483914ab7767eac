"""Streaming, copies and launch latency on an NVIDIA card, with checks on, against CuPy.

Times are the host's, from the call until the result is there. threephoton.py times the generator.
"""

import argparse

import cupy
import numpy as np
from bandwidth import FACTOR, element, in_hetero, triad
from harness import DEVICES, Contender, Sample, race, report, timed

import hetero as ht
from hetero.language.types import Array

LAUNCHES = 1000


def in_cupy(host_b: Array, host_c: Array) -> dict[str, Contender]:
    a, b, c = cupy.zeros(len(host_b)), cupy.asarray(host_b), cupy.asarray(host_c)
    fused = cupy.ElementwiseKernel("T b, T c, T factor", "T a", "a = b + factor * c", "triad")
    few, sums = [array[:256] for array in (b, c, a)], []
    wait = cupy.cuda.get_current_stream().synchronize

    def launches() -> None:
        for _ in range(LAUNCHES):
            fused(few[0], few[1], FACTOR, few[2])
        wait()

    return {
        "triad": timed(lambda: (fused(b, c, FACTOR, a), wait()), lambda: [float(a.sum())]),
        "sum": timed(lambda: sums.append(float(b.sum())), lambda: sums[-1:]),
        "sum, device time": lambda: sum_on_cupys_device(b),
        "to device": timed(lambda: (a.set(host_c), wait()), lambda: [float(a.sum())]),
        "to host": timed(lambda: sums.append(b.get()[-1]), lambda: sums[-1:]),
        "launch": timed(launches, lambda: [float(few[2].sum())]),
    }


def on_device(device: ht.Device, host_b: Array, host_c: Array) -> dict[str, Contender]:
    run_triad, run_sum = in_hetero(device, host_b, host_c)
    copied, last = device.array(host_c), []
    few = [device.array(array[:256]) for array in (host_b, host_b, host_c)]
    source = device.array(host_b)

    def launches() -> None:
        for _ in range(LAUNCHES):
            device.launch(triad, 256, *few, FACTOR)
        device.wait()

    return {
        "triad": run_triad,
        "sum": run_sum,
        "sum, device time": sum_on_device(device, host_b),
        "to device": timed(
            lambda: (copied.write(host_c), copied[:1].numpy()),
            lambda: [device.reduce(element, len(copied), copied)],
        ),
        "to host": timed(lambda: last.append(source.numpy()[-1]), lambda: last[-1:]),
        "launch": timed(launches, lambda: [few[0].numpy().sum()]),
    }


def warmed(contender: Contender) -> Contender:
    """The best of a few calls, since the first after another's turn pays for switching contexts."""
    return lambda: min((contender() for _ in range(3)), key=lambda sample: sample.seconds)


def sum_on_device(device: ht.Device, host: Array) -> Contender:
    """The sum by the device's own timers, which leave out the Python around its kernels."""
    array = device.array(host)

    def run() -> Sample:
        with ht.profile() as profile:
            total = device.reduce(element, len(array), array)
        return Sample(sum(record.seconds for record in profile.records), [total])

    return run


def sum_on_cupys_device(array: Array) -> Sample:
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    array.sum()  # keeps the card busy while the timed one is queued
    start.record()
    total = array.sum()
    stop.record()
    stop.synchronize()
    return Sample(1e-3 * cupy.cuda.get_elapsed_time(start, stop), [float(total)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=DEVICES["gpu"], help="specs")
    parser.add_argument("--size", type=float, default=2**28, help="float64 elements in each array")
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()

    b, c = np.random.default_rng(1).random((2, int(options.size)))
    contenders = {"CuPy": in_cupy(b, c)}
    contenders |= {spec: on_device(ht.device(spec), b, c) for spec in options.devices}

    def measure(job: str, rounds: int) -> dict[str, list[float]]:
        return race({name: warmed(jobs[job]) for name, jobs in contenders.items()}, rounds)

    gigabytes = 1e-9 * b.nbytes
    report("triad", measure("triad", options.rounds), "GB/s", lambda time: 3 * gigabytes / time)
    for job in ("sum", "sum, device time"):
        report(job, measure(job, options.rounds), "GB/s", lambda time: gigabytes / time)
    for job in ("to device", "to host"):
        report(job, measure(job, 1), "GB/s", lambda time: gigabytes / time)
    report("small launch", measure("launch", 5), "µs", lambda time: 1e6 * time / LAUNCHES)


if __name__ == "__main__":
    main()
