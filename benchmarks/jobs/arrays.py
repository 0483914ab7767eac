"""Jobs on whole arrays, against the best library for each."""

import importlib
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numba
import numpy as np

import hetero_kernels
from jobs import in_numba
from jobs.stage import Case, Stage, Work, called, launched, tolerance_for


def element(index, a):
    return a[index]


def row_sum(i, a, out):
    out[i] = a[i].sum()


def row_norm(i, a, out):
    out[i] = np.linalg.norm(a[i])


def column_sum(j, a, out):
    out[j] = a[:, j].sum()


def softmax_row(i, a, out):
    e = np.exp(a[i] - a[i].max())
    out[i] = e / e.sum()


def row_product(i, a, x, out):
    out[i] = a[i] @ x


def row_term(index, a, x):
    return a[index] * x[index[1]]


def column_term(index, a, x):
    return a[index] * x[index[0]]


def sparse_row(i, start, column, value, x, out):
    lo, hi = start[i], start[i + 1]
    out[i] = value[lo:hi] @ x[column[lo:hi]]


def formula(x, y):
    return np.exp(-x * x) * np.sin(y) + np.sqrt(1 + x * x + y * y)


def _peers(
    stage: Stage, library: Work, loop: Work | None, torch: Callable[..., Any], *arrays: Any
) -> dict[str, Work]:
    """`torch` is given PyTorch, and tensors that share the memory of the `arrays`."""
    peers = {stage.library: library}
    if stage.torch:
        peers["PyTorch"] = partial(torch, stage.torch, *map(stage.torch.from_dlpack, arrays))
    return peers | ({"numba": loop} if loop and not stage.on_gpu else {})


def sums(stage: Stage, axis: int, *, in_kernel: bool) -> Iterator[Case]:
    for label, shape, dtype in stage.matrices():
        (ours, a), count = stage.numbers(shape, dtype), shape[1 - axis]
        out, theirs = stage.device.empty(count, dtype), stage.xp.empty(count, dtype)
        work = partial(stage.device.reduce, element, shape, ours, axis=axis, out=out)
        if in_kernel:
            work = launched(stage.device, (column_sum, row_sum)[axis], count, ours, out)
        loop = called(in_numba.row_sums, a, theirs)
        if axis == 0:
            loop = called(in_numba.column_sums, a, numba.get_num_threads(), theirs)
        library = partial(a.sum, axis, out=theirs)
        peers = _peers(stage, library, loop, lambda _, a: a.sum(axis), a)
        yield Case(label, work, peers, tolerance_for(dtype))


def norms(stage: Stage) -> Iterator[Case]:
    for label, shape, dtype in stage.matrices():
        ours, a = stage.numbers(shape, dtype)
        out, theirs = stage.device.empty(len(a), dtype), stage.xp.empty(len(a), dtype)
        library, loop = partial(stage.xp.linalg.norm, a, axis=1), in_numba.row_norms
        peers = _peers(
            stage, library, called(loop, a, theirs), lambda t, a: t.linalg.vector_norm(a, dim=1), a
        )
        work = launched(stage.device, row_norm, len(a), ours, out)
        yield Case(label, work, peers, tolerance_for(dtype))


def softmax(stage: Stage) -> Iterator[Case]:
    def library(a: Any, out: Any) -> None:
        stage.xp.subtract(a, a.max(1, keepdims=True), out=out)
        stage.xp.exp(out, out=out)
        out /= out.sum(1, keepdims=True)

    for label, shape, dtype in stage.matrices():
        (ours, a), (out, theirs) = stage.numbers(shape, dtype), stage.numbers(shape, dtype, 2)
        loop = called(in_numba.softmax, a, theirs)
        peers = _peers(stage, called(library, a, theirs), loop, lambda _, a: a.softmax(1), a)
        work = launched(stage.device, softmax_row, len(a), ours, out)
        yield Case(label, work, peers, tolerance_for(dtype))


def products(stage: Stage, axis: int, *, in_kernel: bool) -> Iterator[Case]:
    """`A @ x` along the axis 1, and `A.T @ x` along the axis 0."""
    for label, shape, dtype in stage.matrices():
        (ours, a), count = stage.numbers(shape, dtype), shape[1 - axis]
        vector, x = stage.numbers((shape[axis],), dtype, 1)
        out, theirs = stage.device.empty(count, dtype), stage.xp.empty(count, dtype)
        term, matrix = (column_term, row_term)[axis], (a.T, a)[axis]
        work = partial(stage.device.reduce, term, shape, ours, vector, axis=axis, out=out)
        if in_kernel:
            work = launched(stage.device, row_product, count, (ours.T, ours)[axis], vector, out)
        loop = called(in_numba.product, a, x, theirs) if axis else None
        library = partial(stage.xp.dot, matrix, x, out=theirs)
        peers = _peers(stage, library, loop, lambda _, a, x: a @ x, matrix, x)
        yield Case(label, work, peers, tolerance_for(dtype))


def sparse_products(stage: Stage) -> Iterator[Case]:
    sparse = importlib.import_module("cupyx.scipy.sparse" if stage.on_gpu else "scipy.sparse")
    random, count = np.random.default_rng(0), stage.size // 4
    mixtures = {
        "rows of 1 to 30": random.integers(1, 31, count // 16 + 1),
        "rows of 4 to 10⁴, mostly short": (4 + 8 * random.pareto(1.3, count // 28 + 1)).clip(
            0, 1e4
        ),
    }
    for name, lengths in mixtures.items():
        lengths = lengths.astype(np.int32).clip(0, len(lengths))
        start, rows = np.concatenate([[0], lengths.cumsum()]).astype(np.int32), len(lengths)
        # A row's columns rise, and lie a few apart about the diagonal.
        row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
        place = np.arange(start[-1], dtype=np.int32) - start[row]
        column = row + 4 * place + random.integers(0, 4, len(row), np.int32)
        (our_start, start), (our_column, column) = stage.both(start), stage.both(column)
        width = rows + 4 * int(lengths.max())
        for dtype in stage.dtypes:
            values, value = stage.numbers((len(row),), dtype)
            vector, x = stage.numbers((width,), dtype, 1)
            matrix = sparse.csr_matrix((value, column, start), (rows, width))
            out, theirs = stage.device.empty(rows, dtype), stage.xp.empty(rows, dtype)
            peers = {"CuPy" if stage.on_gpu else "SciPy": partial(matrix.dot, x)}
            if not stage.on_gpu:
                peers["numba"] = called(in_numba.sparse_product, start, column, value, x, theirs)
            if stage.torch:
                *parts, tensor = map(stage.torch.from_dlpack, (start, column, value, x))
                with warnings.catch_warnings(action="ignore"):  # that the format is new
                    peers["PyTorch"] = partial(
                        stage.torch.sparse_csr_tensor(*parts, (rows, width)).mv, tensor
                    )
            arguments = our_start, our_column, values, vector, out
            work = launched(stage.device, sparse_row, rows, *arguments)
            yield Case(f"{rows:,} {name}, {dtype}", work, peers, tolerance_for(dtype))


def maps(stage: Stage) -> Iterator[Case]:
    def library(xp: Any, x: Any, y: Any) -> Any:
        return xp.exp(-x * x) * xp.sin(y) + xp.sqrt(1 + x * x + y * y)

    for dtype in stage.dtypes:
        for count in (stage.size // 64 + 1, stage.size // 2 + 1):
            ours, (x, y, theirs) = zip(
                *[stage.numbers((count,), dtype, pool) for pool in range(3)], strict=True
            )
            work = partial(stage.device.map, formula, *ours[:2], out=ours[2])
            loop = called(in_numba.formula, x, y, theirs)
            peers = _peers(stage, partial(library, stage.xp, x, y), loop, library, x, y)
            yield Case(f"{count:,}, {dtype}", work, peers, 1e-5 if dtype == "float32" else 1e-13)


def sorts(stage: Stage, name: str) -> Iterator[Case]:
    """The order must be the stable one, as ours is. The keys alone may be sorted in any way."""

    def in_torch(_: Any, x: Any) -> Any:
        return x.sort(stable=True)[name == "argsort"]

    for dtype in stage.dtypes:
        for count in (stage.size // 80 + 1, stage.size // (4 if stage.on_gpu else 20) + 1):
            ours, x = stage.numbers((count,), dtype)
            kind = "stable" if name == "argsort" else None
            library = partial(getattr(stage.xp, name), x, kind=kind)
            work = partial(getattr(hetero_kernels, name), stage.device, ours)
            yield Case(f"{count:,}, {dtype}", work, _peers(stage, library, None, in_torch, x), 0)
