"""A slice is a view, an expression is a value, and a store reads its right side first."""

import numpy as np
import pytest

DEVICES = "serial", "numba:lanes=1"
"""Vectors take longer to compile. The random kernels and the conformance kit have them."""

# Each works on the rows `x` and `y` and the square `m`, and may leave a result in `r`.
PROGRAMS = {
    "overlapping stores": """
        x[1:] = x[:-1]
        y[:-1] += y[1:]
        m[:] = m @ m / 10
        m[:] = m.T
        r[:] = y[::-1]
        r[:] = r[::-1] - r.mean()
        m[0], m[1] = m[1], m[0]
    """,
    "views and values": """
        view, value = x[1:], y + 0
        view[0] = value[0] = 9
        before = x * 2
        x[0] = 0
        same, other = value, value
        same += 1
        other = other + 1
        r[:] = before + value + other
        m.T[0] = r
        m.reshape(-1)[1] = 5
    """,
    "a store in a loop spoils what it was made of": """
        d = x - y
        for k in range(i + 2):
            r += d
            x[k] = 100
    """,
    "a chain of values": """
        d = x * 2
        e = d + 1
        d[0] = 5
        f = e * d
        d[1] = 6
        r[:] = f + d + e
    """,
    "values across loops and branches": """
        v = x
        for _ in range(i):
            v = v + 0.5 * np.roll(v, 1)
            if v[0] > 0:
                v = -v
        r[:] = v
        y[:] = v if i == 1 else 2 * y
    """,
    "a view on one path is still a view": """
        v = x
        for _ in range(i):
            v = v * 2
        v[0] = 7
        x[1] = 8
        r[:] = v
        w = y if i % 2 else y * 3
        y[0] = 50
        m[0] = w
    """,
    "either of two arguments": """
        v = x if i % 2 else y[::-1]
        v[0] += 1
        r[:] = v
        (x, y)[i % 2][1] = 4
    """,
    "buffers that swap": """
        old, new = x.copy(), np.empty_like(x)
        for _ in range(i + 1):
            new[1:] = old[:-1] + old[1:]
            new[0] = old[-1]
            old, new = new, old
        r[:] = old - new
    """,
    "earlier turns stay as they were": """
        a, b = x + 0, y + 0
        for _ in range(i + 1):
            c = a + b
            c[0] = a[1]
            a, b = b, c
            b[1] += 1
        r[:] = a * b
    """,
    "two names for one array across a loop": """
        a = b = x + 1
        for k in range(i + 1):
            a[k] += 1
            r += b
            a = b = b * 2
    """,
    "helpers take and return arrays": """
        def scale(v, by):
            v *= by
        def smaller(v):
            if v[0] > 0:
                return v
            while v @ v > 1:
                v = v / 2
            return v
        scale(x, 3)
        scale(smaller(x), 2)
        r[:] = smaller(y)
    """,
    "subscripts that are arrays or masks": """
        order = (np.arange(len(x)) * 2 + i) % 3
        x[order] = y
        y[order] += 1
        r[[2, 0]] = 1.5, 2.5
        m[m > 0] = 0
        m[:, x > 0] -= 1
        order[0] = 1
        r += x[order]
    """,
    "rows of a value": """
        for k, row in enumerate(m * 2):
            r += k * row
        for row in m:
            row[0] = row.sum()
        first, second = m[:2, :2] + 1
        x[:2] = first * second
        np.add(x, y, out=y)
        if 0 in x[:1] * 0:
            x.fill(2)
    """,
    "arrays that shrink": """
        v = x * 1
        while len(v) > 1 + i:
            v = v[1:] - v[:-1] / 2
        r[: len(v)] = v
    """,
    "complex parts": """
        z = x + 1j * y
        z.imag[0] = 3
        part = z.real
        z[1] = 2j
        r[:] = part + z.imag
    """,
    "sizes from a loop, and shapes that are wrong where nothing runs": """
        for k in range(len(x) - 2, len(x)):
            r[:k] += np.arange(k)
        np.fill_diagonal(m, r)
        if i > 5:
            r[:] = np.zeros(2) + np.zeros(3) + x[::0] + x[:0].min()
    """,
    "comprehensions": """
        r[:] = np.array([x[k] if k % 2 else 0 for k in range(len(x))])
        x[0] = np.sum([p * (m[0] * q).max() for p, q in zip(x, y * 2)])
    """,
    "private arrays": """
        p = ht.private(len(x), np.float64)
        p[i] = 1
        q = ht.private((2, 2), np.int32)
        q[i % 2] = 3
        r[:] = p + q.sum()
    """,
}


@pytest.mark.parametrize("length", [4, 18], ids=["short", "long"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(written, like_numpy, name, length):
    body = "        x, y, m, r = a[i], b[i], c[i], out[i]" + PROGRAMS[name]
    rng = np.random.default_rng(5)
    a, b, c = (rng.normal(size=(3, *[length] * axes)) for axes in (1, 1, 2))
    like_numpy(written("i, a, b, c, out", body), 3, a, b, c, np.zeros_like(a), devices=DEVICES)
