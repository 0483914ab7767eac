"""SciPy's BLAS and LAPACK as host tasks, in place of the Cholesky kernels.

`scipy.linalg.blas` holds the GIL and copies views. So these call the routines that SciPy exports
for Cython. To Fortran a tile is its own transpose, and our upper triangle the lower.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_blas, cython_lapack

import hetero as ht
from hetero.language.types import Array


@ht.host_task(a="inout")
def potrf(a: Array) -> None:
    failed_at = ctypes.c_int()
    _call(cython_lapack, "dpotrf", b"L", len(a), a, failed_at)
    if failed_at.value:
        raise np.linalg.LinAlgError("the matrix is not positive definite")


@ht.host_task(upper="in", x="inout")
def trsm(upper: Array, x: Array) -> None:
    _call(cython_blas, "dtrsm", b"R", b"L", b"T", b"N", x.shape[1], len(x), 1.0, upper, x)


@ht.host_task(a="in", b="in", c="inout")
def gemm(a: Array, b: Array, c: Array) -> None:
    _call(cython_blas, "dgemm", b"N", b"T", c.shape[1], len(c), len(a), -1.0, b, a, 1.0, c)


@ht.host_task(a="in", same="in", c="inout")
def syrk(a: Array, same: Array, c: Array) -> None:
    _call(cython_blas, "dsyrk", b"L", b"N", len(c), len(a), -1.0, a, 1.0, c)


def _call(module: Any, name: str, *arguments: Any) -> None:
    """Everything goes by reference, and a matrix is followed by its leading dimension."""
    _routine(module, name)(*(pointer for x in arguments for pointer in _pointers(x)))


def _pointers(value: Any) -> list[Any]:
    match value:
        case np.ndarray():
            return [ctypes.c_void_p(value.ctypes.data), *_pointers(value.strides[0] // 8)]
        case int():
            return [ctypes.byref(ctypes.c_int(value))]
        case float():
            return [ctypes.byref(ctypes.c_double(value))]
        case bytes():
            return [value]
    return [ctypes.byref(value)]


@cache
def _routine(module: Any, name: str) -> Any:
    exported = LowLevelCallable.from_cython(module, name)
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address_in = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return ctypes.CFUNCTYPE(None)(address_in(exported.function, exported.signature.encode()))
