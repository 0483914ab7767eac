"""Kernels whose sums change with the order of addition, and ways to make a device misbehave."""

import hashlib
import itertools
import math

import numpy as np

import hetero as ht


def term(i, seed):
    return ((i * 2654435761 + seed) % 1000003 - 500001) / 7.0 * (1 + i % 5) ** 8


@ht.kernel
def noise(i, seed):
    return term(i, seed), 1


@ht.kernel
def cell(index, seed):
    row, column = index
    return term(row * 100_000 + column, seed)


@ht.kernel
def lookup(i, table):
    return table[i // 1000]


@ht.kernel
def collect(i, spectrum, rare):
    spectrum.fill(i % 1000 / 1000, weight=term(i, 1))
    if i % 10_007 == 0:
        rare.emit(i)
    return 1


def collectors():
    return ht.Histograms(ht.Bins(1000, 0, 1), max_weight=1e11), ht.Records(np.int64, capacity=10**5)


def collected(partial):
    """A hash of what `collect` gathered."""
    arrays = partial.histograms[0].sums, partial.histograms[0].squares, partial.records[0]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def exact_noise(indices, seed):
    """The correctly rounded sum, and how far a sum in another order may be from it."""
    terms = term(np.arange(indices.start, indices.stop, indices.step), seed)
    return math.fsum(terms), 1e-15 * np.abs(terms).sum()


def before_launch(device, number, action):
    """What to put in place of a queue's `launch`, so that `action` precedes one of its calls."""
    launch, calls = device.stream.queue.launch, itertools.count(1)

    def replacement(*arguments):
        if next(calls) == number:
            action()
        return launch(*arguments)

    return replacement


def fall_off_the_bus():
    raise ht.DeviceError("The card has fallen off the bus.")
