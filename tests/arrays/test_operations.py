"""Each operation gives NumPy's values, shape and type. The library is the same on all devices."""

import numpy as np
import pytest

# v and w are vectors, m is a matrix with as many columns, z is complex, k holds small integers.
OPERATIONS = {
    "slices": """
        v[1:]; v[:-1]; v[::2]; v[::-1]; v[3::-2]; v[4:1]; v[-99:99]; v[i:]; v[-i - 1 :]; v[:i:-1]
        v[i : i + 2]; v[:: i + 1]; v[:: -i - 1]; m[:, 1]; m[1:, ::-2]; m[..., -1]; m[None, 0, ...]
        m[:, None, 1:3]; m.T[1]; m[1:][:, i][::-1]; v[...]; m[-1, 1:-1]; v[k[0] :: 2]
    """,
    "gathers": """
        v[k]; m[:, k]; m[k % 2, k]; m[[1, 0]]; m[k[:2, None] % 2, k]; m[1, k]; m[None][:, 0, k]
        m[None][0, :, k]; PRIMES[k]; TABLE[i]; TABLE[:, k % 4].sum(0); PRIMES[i]; TABLE.T[1, 2]
    """,
    "operators": """
        v + w; 2 * v - 1; m / w; m[:, :1] * v; -v; abs(z); v**2; 2.0**k; k // 2; k % 3; ~k; k << 1
        v > w; (v > 0) & (w < 0); z * z + v; k / 2; k * 0.5; v.astype(np.float32) * 0.1; z == z
        v[:3] * (1, 2, 3); [1.0, 2.0] - v[:2]; v[i : i + 1] + w; k.astype(np.uint8) + np.uint8(255)
    """,
    "ufuncs": """
        np.exp(v); np.hypot(v, w); np.maximum(v, 0); np.where(v > 0, v, w); np.clip(v, -0.5, w**2)
        np.sqrt(k); np.sign(v); np.floor(m); np.isnan(v); np.angle(z); np.logical_not(k); z.conj()
        z.real; z.imag; np.real(v); v.imag; v.clip(0); np.round(v, 1); np.float32(v)
        np.divmod(k, 2)[1]
    """,
    "sums": """
        v.sum(); np.sum(m); m.sum(0); m.sum(axis=-1, keepdims=True); m.sum((1, 0)); m.sum(())
        k.sum(); (v > 0).sum(); k.astype(np.uint8).sum(); z.sum(); v.prod(); z.prod(); v[:0].sum()
        v[:i].sum(); v[i:].prod(); v.cumsum(); m.cumsum(0); np.cumprod(k + 1); np.sum((1, 2.5))
        np.count_nonzero(k); np.count_nonzero(m > 0, axis=0); k.any(); (m > -1).all(1); sum(v)
    """,
    "extremes": """
        v.min(); np.max(m); m.min(0); m.max(1, keepdims=True); k.max(); v.argmin(); np.argmax(m)
        m.argmax(0); k.argmax(); (v > 0).argmax(); np.ptp(v); v[:i].max(initial=-1); max(v); min(k)
    """,
    "moments": """
        v.mean(); m.mean(0); k.mean(); z.mean(); v.var(); m.std(1); v.std(ddof=1); z.var()
        np.linalg.norm(v); np.linalg.norm(z); np.linalg.norm(m); np.linalg.norm(m, axis=1)
        np.linalg.norm(v, 1); np.linalg.norm(v, np.inf); np.linalg.norm(m, 1); np.linalg.norm(k, 3)
    """,
    "gaps": """
        np.nanmax(np.sqrt(v)); np.nanmin(np.sqrt(m), 0); np.nanmax(k); np.nanvar(np.sqrt(m), 1)
        np.nanstd(np.sqrt(v), ddof=1); np.array_equal(v[:i], v[:1]); np.array_equal(m, v)
        np.select([k > 2, k > 0], [v, 2.5]); sum(m[p, q] * p for p, q in np.ndindex(2, 3))
    """,
    "products": """
        v @ w; m @ v; m[:, 0] @ m; m @ m.T; np.dot(m, z); v.dot(w); np.vdot(z, v + 1j); k @ k
        np.outer(v[:2], w); np.inner(m, m); np.cross(v[:3], w[:3]); np.cross(m[:, :3], v[:3])
        m.trace(); np.trace(m, 1); v[:i] @ w[:i]; (m[None] @ m.T)[0]; np.einsum("ij,j->i", m, v)
        np.einsum("ii", m[:2, :2]); np.tensordot(m, m); np.dot(2, v)
    """,
    "shapes": """
        m.T; m.reshape(-1); m.ravel()[1:]; m.T.flatten(); m.T.reshape(-1); v[:4].reshape(2, 2).T
        m.reshape(m.shape[1], -1); np.diag(m); np.diag(v[:2], 1); np.flip(m, 1); np.roll(v, i - 1)
        np.roll(m, 1); np.diff(v); np.concatenate((v, k, [1.0])); np.stack((v, w), 1); np.triu(m)
        np.vstack((m, v)); m.swapaxes(0, 1); np.broadcast_to(v, (2, len(v))); m.size; v[:1].item()
    """,
    "repeats": """
        np.add.reduce(m); np.ascontiguousarray(m.T); np.array(range(3)); np.sum(range(len(v)))
        np.tile(v[:2], 2); np.tile(v[:3], (2, 1)); np.repeat(v[:2], 3); m[:, :2].repeat(2, axis=0)
        np.take(m, k); m.take(1, axis=0); m[:1].squeeze(0); np.append(v, 1); np.column_stack((v, w))
        np.add.outer(v[:2], w); np.allclose(v, w); v.astype(float, copy=False); np.tile(v[:0], 2)
    """,
    "samples": """
        np.quantile(v, 0.3); np.percentile(m, 50, axis=0); np.percentile(k, [0, 40, 100]); np.cov(m)
        np.quantile(np.sqrt(m), 1, -1); np.quantile(np.float32(v), 0.9); np.cov(v); np.cov(z, k)
        np.cov(m[:, :3], rowvar=False, ddof=0); np.corrcoef(v, w); np.corrcoef(m); np.isin(i, k)
        np.isin(k, [1, 3]); np.maximum.accumulate(v); np.minimum.accumulate(m, axis=1)
    """,
    "signals": """
        np.convolve(v, w); np.convolve(v, [1, 2], "same"); np.convolve(k[:2], k, "valid")
        np.convolve(v[:2], z, "same"); np.correlate(v, z[:3]); np.correlate(v[:2], z, "same")
        np.correlate(v, w, "same"); np.correlate(k[:3], w, "full"); np.gradient(k)
        np.gradient(m, 0.5)[0]; np.gradient(m, axis=-1); np.diff(k, prepend=0); np.flipud(m)
        np.diff(m, 2, 0, append=m[:1]); np.fliplr(m); np.meshgrid(v[:2], k[:3])[0]
        np.meshgrid(v[:2], k[:3], w[:1], indexing="ij")[1]; np.unravel_index(m.argmax(), m.shape)
        np.unravel_index(k, (2, 2))[1]; v[slice(i, None)]; np.floor(v[0]).astype(int); z[0].conj()
        k + ord("A"); np.einsum("i,i", v, w, optimize=True)
    """,
    "sizes": """
        np.arange(2 ** len(m)).cumsum(); np.ones(len(v) % 5 + 1).cumsum()
        np.median(m, 1, keepdims=True)
        np.sort(np.ones(1 << len(m))[: i + 1]); np.ones(math.ceil(len(v) / 3)).cumsum()
        v[: math.isqrt(len(v)) ** 2].reshape(math.isqrt(len(v)), -1).cumsum(0)
        np.trapezoid(m, m[:, 0], axis=0); np.trapezoid(m, m * m, axis=0); sum([x * x for x in v])
        min([x * y for x, y in zip(v, w)]); min(range(len(v)), key=lambda j: abs(v[j]))
        max(((x, j) for j, x in enumerate(v)), default=(0.0, 0))[1]; max(k, key=np.cos)
        np.dot(w, [x * x for x in v]); np.median([x + 1 for x in k]); np.exp([-x for x in v])
    """,
    "making": """
        np.array([1, 2]); np.array([[v[0], 1], [2, i]]); np.array([v, w]); np.array(v, np.float32)
        np.zeros(len(v)); np.ones((2, m.shape[0]), np.int8); np.full(3, i); np.zeros_like(z)
        np.full_like(k, 2.5); np.eye(len(v))[1]; np.eye(2, 3, 1); np.arange(len(v)); np.asarray(k)
        np.arange(i, i + 6, 2); np.arange(0, 1, 0.25); np.linspace(0, v[0], 5); np.ones_like(v[i:])
    """,
}

RECORD = """
def record(out, start, value):
    value = np.asarray(value)
    cells = np.ravel(value)
    out[start] = value.dtype.num + 100 * value.ndim + 1000 * (value.shape + (0,))[0]
    out[start + 1 : start + 1 + len(cells)] = cells
"""


def arguments(rows, columns):
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(2, 3, columns))
    return a, b, rng.normal(size=(3, rows, columns)), a + 1j * b, rng.integers(0, 4, a.shape)


@pytest.mark.parametrize(
    "family, rows, columns, device",
    [
        *((family, 2, 4, "serial") for family in OPERATIONS),
        ("slices", 2, 4, "numba:lanes=1"),
        ("gathers", 3, 23, "numba:lanes=1"),
        ("samples", 3, 23, "serial"),
        ("signals", 3, 23, "numba:lanes=1"),
        ("sizes", 3, 23, "numba:lanes=1"),
        ("extremes", 3, 23, "numba:lanes=1"),
    ],
)
@pytest.mark.filterwarnings("ignore:All-NaN|Degrees of freedom")
def test_operations(written, like_numpy, family, rows, columns, device):
    expressions = [x.strip() for x in OPERATIONS[family].strip().replace("\n", ";").split(";")]
    lines = [f"record(out[i, {n}], 0, {expression})" for n, expression in enumerate(expressions)]
    body = "\n".join(["v, w, m, z, k = a[i], b[i], c[i], d[i], e[i]", *lines])
    kernel = written("i, a, b, c, d, e, out", body, RECORD)
    out = np.zeros((3, len(expressions), 100), complex)
    like_numpy(kernel, 3, *arguments(rows, columns), out, devices={"serial", device})
