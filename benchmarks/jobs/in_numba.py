"""The peers' loops on the CPU."""

import numba
import numpy as np
from numba import prange

parallel = numba.njit(parallel=True, fastmath=True, cache=True)


@parallel
def row_sums(a, out):
    for i in prange(len(a)):
        total = a.dtype.type(0)
        for j in range(a.shape[1]):
            total += a[i, j]
        out[i] = total


@parallel
def row_norms(a, out):
    for i in prange(len(a)):
        total = a.dtype.type(0)
        for j in range(a.shape[1]):
            total += a[i, j] * a[i, j]
        out[i] = np.sqrt(total)


@parallel
def column_sums(a, threads, out):
    """Each thread sums a band of rows, since a loop over columns would stride through memory."""
    sums = np.empty((threads, a.shape[1] + 32), a.dtype)
    for band in prange(threads):
        own = sums[band]
        own[:] = 0
        for i in range(band * len(a) // threads, (band + 1) * len(a) // threads):
            for j in range(a.shape[1]):
                own[j] += a[i, j]
    for j in prange(a.shape[1]):
        out[j] = sums[:, j].sum()


@parallel
def softmax(a, out):
    for i in prange(len(a)):
        top, total = a[i, 0], a.dtype.type(0)
        for j in range(a.shape[1]):
            top = max(top, a[i, j])
        for j in range(a.shape[1]):
            out[i, j] = np.exp(a[i, j] - top)
            total += out[i, j]
        for j in range(a.shape[1]):
            out[i, j] /= total


@parallel
def product(a, x, out):
    for i in prange(len(a)):
        total = a.dtype.type(0)
        for j in range(a.shape[1]):
            total += a[i, j] * x[j]
        out[i] = total


@parallel
def sparse_product(start, column, value, x, out):
    for i in prange(len(out)):
        total = x.dtype.type(0)
        for k in range(start[i], start[i + 1]):
            total += value[k] * x[column[k]]
        out[i] = total


@parallel
def formula(x, y, out):
    one = x.dtype.type(1)
    for i in prange(len(x)):
        out[i] = np.exp(-x[i] * x[i]) * np.sin(y[i]) + np.sqrt(one + x[i] * x[i] + y[i] * y[i])
