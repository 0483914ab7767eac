"""The oracle: a sample's own function under CPython and NumPy, with nothing of hetero between."""

import itertools
import math
import warnings

import numpy as np

import hetero as ht
from hetero.testing import first_difference

ACCUMULATORS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
TOLERANCES = 4e-15, 2e-6
"""For the two rows of `near`, which take the inexact functions of float64 and of float32."""


class Group:
    def __init__(self, index, size):
        self.index, self.size = index, size

    def items(self):
        return range(self.size)

    def local(self, shape, dtype):
        return np.zeros(shape, dtype)

    def private(self, dtype):
        return np.zeros(self.size, dtype)

    def reduce(self, values, op="sum"):
        return self.scan(values, op)[-1]

    def scan(self, values, op="sum"):
        if isinstance(op, str):
            return ACCUMULATORS[op].accumulate(values)
        return np.array(list(itertools.accumulate(values, op)))

    def broadcast(self, values, source):
        return values[source]

    any, all = staticmethod(np.any), staticmethod(np.all)


def indices(space):
    if isinstance(space, type(ht.groups(1, 1))):
        return (Group(number, space.size) for number in range(space.count))
    return space if isinstance(space, range) else np.ndindex(space)


def disagreement(module, sample, number, arguments, outcome):
    """How a device's outcome, which is no error, differs from Python's; empty if it does not."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            for k in sample.launches(number):
                function, values = module[f"kernel{k}"], arguments.values()
                terms = [function(index, *values) for index in indices(sample.space)]
    except (ArithmeticError, AssertionError, IndexError, ValueError) as error:
        return f"Python raises {error!r}"
    for found, expected, rtol in zip(outcome["near"], arguments["near"], TOLERANCES, strict=True):
        is_same = np.array_equal(found, expected)
        if not (is_same or np.allclose(found, expected, rtol, 0, equal_nan=True)):
            return difference({"near": found}, {"near": expected})
    if sample.results:
        for found, column in zip(outcome["the sum"], zip(*terms, strict=True), strict=True):
            if not _is_sum(found, column):
                return f"the sum is {found!r}, of {column}"
    return difference({k: x for k, x in outcome.items() if k not in ("near", "the sum")}, arguments)


def difference(found, expected):
    """Between the arrays or sums of the same name; empty if there is none."""
    for name, value in found.items():
        other = expected[name]
        if isinstance(value, np.ndarray) and value.dtype.names:
            fields = ({f"{name}.{k}": x[k] for k in x.dtype.names} for x in (value, other))
            text = difference(*fields)
        elif isinstance(value, np.ndarray) and value.tobytes() == other.tobytes():
            continue
        else:
            text = first_difference({name: value}, {name: other})
        if text:
            return str(text)
    return ""


def _is_sum(found, terms):
    if isinstance(found, np.complexfloating):
        parts = (found.real, np.real(terms)), (found.imag, np.imag(terms))
        return all(itertools.starmap(_is_sum, parts))
    if isinstance(found, np.integer):
        error = int(found) - sum(map(int, terms))
        return error == 0 if isinstance(terms[0], int) else error % 2**64 == 0
    limits, size = np.finfo(type(found)), sum(abs(float(term)) for term in terms)
    if not size < float(limits.max):  # whether it overflows depends on the order
        return not np.isfinite(found) or bool(np.isfinite(terms).all())
    return abs(float(found) - math.fsum(terms)) <= 16 * float(limits.eps) * size
