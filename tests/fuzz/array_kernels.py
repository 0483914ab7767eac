"""Random kernels that compute with rows and matrices.

Most of the arithmetic is on integers, which wrap, so NumPy's result is exact in any order. What is
tried is which names share cells, and when each cell is read.
"""

import re

import numpy as np

from .sample import Sample

SHORT, LONG = (3, 3, 4, 4, 5, 9, 16), (17, 17, 20, 31, 33, 48, 70, 129, 140, 300, 4097, 9000)
ALONE = re.compile(r"cum|sort|median|enumerate|zip|% n\] \+?= \{V|\{M\}.*\.(sum|all|argmax)\(\)")
"""Forms with which no team would take a kernel."""
VECTORS, MATRICES = ("u", "v", "w"), ("p", "q")

PREAMBLE = """\
import numpy as np

import hetero as ht

TABLE = np.array([5, -3, 8, 1, 0, 7, -9])


def either(a, b):
    if a[0] & 1:
        return a
    return b + 1


def bump(a, by):
    a += by
    return a


def settled(a):
    while a[-1] & 3:
        a = a + 1
    return a
"""

# In these, each {V}, {M} and {S} becomes a vector, a matrix and a number, and {F} a vector of
# floats that add up exactly; {v} and {m} become names.
VECTOR = """
    {V} + {V}; {V} - {S}; {V} * {V}; {S} * {V}; -{V}; {V} ^ {V}; {V} >> 3; {V} % 11; abs({V})
    {V}[::-1]; {V}[...]; {V}.copy(); np.roll({V}, {S} % 5); np.cumsum({V}); np.maximum({V}, {S})
    np.where({V} > {V}, {V}, {S}); {V}[{V} % n]; TABLE[{V} % 7]; np.arange(n); np.full(n, {S})
    np.zeros_like({V}); {M}[{S} % k]; {M}[-1]; {M}.sum(0); {M}.max(axis=0); {M}.T[:, 0]
    {M} @ {V} @ {M}; {M}.argmin(0); {V} if {S} & 1 else {V}; either({V}, {V}); settled({V})
    np.concatenate(({V}[1:], [{S}])); {V}.astype(np.int8).astype(int); {V}[None][0]
    ({V} + {V}[:1]); ({V} % 9 * 0.5 * ({V} % 5)).astype(int); ({V} % 5 * 1j).imag.astype(int)
    ({V}, {V})[{S} & 1]; np.sort({V}); np.argsort({V}, kind="stable"); np.flip({V}); np.cumprod({V})
    np.clip({V}, -9, 30); np.take({V}, {V} % n); np.append(np.diff({V}), {S}); np.tile({V}, 2)[1::2]
    np.repeat({V}, 2)[1 : n + 1]; np.array([j * s for j in range(n)]); np.asarray({V}); np.sign({V})
    np.full_like({V}, {S}); np.searchsorted(np.sort(TABLE), {V}); np.polyval(TABLE[:3], {V})
    np.einsum("ij,ij->j", {M}, {M}); np.add.reduce({M}); np.ptp({M}, axis=0)
    {M}.ravel()[n - 1 :: -1]
    np.select([{V} > 9, {V} < 0], [{V}, {V}], 4); np.squeeze(np.expand_dims({V}, 0), 0); {V} // {V}
    np.fmax({F} * 4, -99).astype(int); np.hstack(({V}[2:], {V}[:2])); np.tensordot({V}[:k], {M}, 1)
    np.linspace(0, n - 1, n).round().astype(int); {M}.prod(0); np.minimum({V}, {V})
"""
FLOATS = """
    {V} % 9 * 0.5; ({V} % 64).astype(np.float32) * 1.0 + np.zeros(n); {F} - {F}; np.floor({F} / 2)
    np.where({V} & 3, {F}, np.nan); np.maximum({F}, {F}); np.sort({F}); np.cumsum({V} % 3 * 0.25)
    np.sqrt(np.square({F})); (({V} % 5 + 2j) * ({V} % 3 - 1j)).conj().real; np.fmin({F}, 2.0)
"""
MATRIX = """
    {M} + {V}; {M} * {M}; {M} - {M}[:, :1]; {M}[::-1]; {M}[:, ::-1]; {M}.copy(); {M}.T.T
    np.outer({M}[:, 0], {V}); {M} @ {M}.T @ {M}; {M} - {M}.min(1, keepdims=True)
    {M}[:, {V} % n]; {M} if {S} & 2 else {M}; np.cumsum({M}, axis=1); {M}.flatten().reshape(k, n)
    np.triu({M}); np.tril({M}, 1); np.sort({M}, axis=0); np.sort({M}); np.roll({M}, 1, axis=1)
    np.eye(k, dtype=int) @ {M}; np.diag({V}[:k]) @ {M}; np.stack(({V}, {V}, {V}))[:k]
    np.vstack(({M}[1:], {V})); np.column_stack(({V}, {V}, {V})).T[:k]; np.swapaxes({M}.T, 0, 1)
    np.broadcast_to({V}, (k, n)) + 0; np.ascontiguousarray({M}); np.add.outer({V}[:k], {V})
    np.linalg.matrix_power({M}[:, :k], 3) @ {M}; np.moveaxis({M}[None], 0, 2)[..., 0]
"""
NUMBER = """
    {V}[0]; {V}[-1]; {V}[{S} % n]; {M}[0, i % n]; {V}.sum(); {V} @ {V}; {V}.min(); {V}.argmax()
    {V}[{S} % n :].max(); {V}[: {S} % n].sum(); {V}[i::-2].prod(); {M}.sum(); {M}.trace()
    np.count_nonzero({V} & 1); ({V} > {S}).any() + np.int64(0); np.int64(({M} % 7 * 1.0).sum())
    np.int64(len({V}[{S} % 9 - 4 : {S} % 9 : i % 3 + 1])); np.int64(({V} % 9).mean() * n + 0.5)
    np.int64(np.nansum({F}) * 4); np.int64(np.fmax({F}.max(), -1) * 4); {F}.argmin(); np.ptp({V})
    np.int64(np.median({V} % 99) * 2); np.vdot({V}, {V}); np.cross({V}[:3], {V}[-3:])[1]
    np.int64(s in {V}); np.int64(np.array_equal({V} & 1, {V} & 1)); np.diagonal({M}).sum()
    np.int64(np.linalg.norm({V} % 9) ** 2 + 0.5); np.int64(({V} % 9).var() * n * n + 0.5)
    np.int64({V}[:1].item()); np.int64(({M} != {S}).all()); {M}.argmax(); np.int64(max({V}[:3]))
"""
FOLD = "{V}.sum(); {V} @ {V}; {V}.max(); {V}.argmin(); {V}[{S} % n :].sum(); {V}[i::2].sum()"
STATEMENT = """
    {v} = {V}; {v} = {V}; {v} = {V}; {v} = {v}; {m} = {M}; {m} = {m}; s = {S}; {v}, {v} = {V}, {V}
    {v} += {V}; {v} ^= {S}; {m} -= {V}; {v}[:] = {V}; {v}[{S} % n] = {S}; {v}[0] += {S}
    {v}[1:] = {V}[:-1]; {v}[:-2] += {V}[2:]; {v}[::2] = {S}; {v}[i:] = {V}[i:]; {m}[0] = {V}
    {m}[:] = {M}; {m}[:, -1] += {M}[:, 0]; {v}[{V} % n] = {V}; {v}[{V} % n] += {V}
    {v}[{V} > {S}] = {S}; {m}[{M} < 0] *= 3; bump({v}, {V}); x[i] = {V}; x[i, 0] = {S}; y[i] += {V}
    z[i, 0] = {V}; near[0, i] = np.sum(1 / ({V} % 9 + 1)); {v}.fill({S}); {v}[[0, 2]] = {S}
    np.add({V}, {V}, out={v}); np.fill_diagonal({m}[:, :k], {S}); {m}.T[1] = {S}; s, _ = {V}[:2]
"""
HEADERS = """
    if {S} & 1:; if {S} > {S}:; for _ in range(i % 3):; for _ in range(2):; for s in {V}[: i % 3]:
    for {v} in {M}:; for _, s in enumerate({V}[:3]):; for {v}, s in zip({M}, {V}):
"""


def _forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split(";")]


class _Writer:
    """`fuel` is how many more forms it may use."""

    def __init__(self, random, fuel, for_teams):
        self.random, self.fuel, self.for_teams, self.depth = random, fuel, for_teams, 0

    def filled(self, forms):
        self.fuel, self.depth = self.fuel - 1, self.depth + 1
        allowed = [x for x in _forms(forms) if not (self.for_teams and ALONE.search(x))]
        text = self.random.choice(allowed).format_map(self)
        self.depth -= 1
        return text

    def __getitem__(self, hole):
        forms, leaves = {
            "V": (VECTOR, (*VECTORS, *VECTORS, "x[i]", "y[i]")),
            "M": (MATRIX, (*MATRICES, "z[i]")),
            "F": (FLOATS, ("(x[i] % 7 * 0.5)", "(u % 5 - 2.0)")),
            "S": (NUMBER, ("s", "np.int64(i)", "np.int64(3)")),
            "v": ("", VECTORS),
            "m": ("", MATRICES),
        }[hole]
        if forms and self.fuel > 0 and self.random.random() < 0.7 / self.depth:
            return f"({self.filled(forms)})"
        return self.random.choice(leaves)

    def block(self, indent, in_loop=False):
        lines = []
        while not lines or (self.fuel > 0 and (indent == 1 or self.random.random() < 0.6)):
            if indent < 3 and self.random.random() < 0.25:
                lines.append(header := self.filled(HEADERS))
                body = self.block(indent + 1, in_loop or header.startswith("for"))
                lines += [f"    {line}" for line in body]
                if header.startswith("if") and self.random.random() < 0.4:
                    lines += ["else:", *(f"    {line}" for line in self.block(indent + 1, in_loop))]
            elif in_loop and self.random.random() < 0.1:
                lines += ["if s & 4:", f"    {self.random.choice(['break', 'continue'])}"]
            else:
                lines.append(self.filled(STATEMENT))
        return lines


def _kernel(random, number, size, for_teams):
    starts = "x[i]", "y[i]", "x[i] + y[i]", "y[i].copy()", "np.arange(n)"
    writer = _Writer(random, size, for_teams)
    lines = [f"s += {writer.filled(FOLD)}"] if for_teams else []
    lines += writer.block(1)
    used = set(re.findall(r"\w+", " ".join(lines)))
    first = {name: random.choice(starts) for name in VECTORS} | {"p": "z[i]", "q": "z[i] * 2"}
    last = {"p": "p.sum(0)", "q": "q[0] + q[-1] * 3"}
    lines = [
        "k, n, s = z.shape[1], x.shape[1], x[i, 1]",
        *(f"{name} = {value}" for name, value in first.items() if name in used),
        *lines,
        *(f"out[i, {k}] = {last.get(name, name)}" for k, name in enumerate(first) if name in used),
        "out[i, 0, 0] += s",
    ]
    return "\n    ".join([f"def kernel{number}(i, x, y, z, out, near):", *lines])


def random_array_sample(random, count, size, for_teams=False):
    lengths = LONG if for_teams else random.choice([SHORT, LONG])
    n, k, rows = random.choice(lengths), random.choice([2, 3]), random.choice([3, 5, 11, 35])
    rows = min(rows, max(2, 1500 // n))
    rng = np.random.default_rng(random.getrandbits(32))
    shapes = {"x": (n,), "y": (n,), "z": (k, n), "out": (5, n)}
    arguments = {name: rng.integers(-50, 50, (rows, *shape)) for name, shape in shapes.items()}
    return Sample(
        "teams" if for_teams else "arrays",
        PREAMBLE,
        {number: _kernel(random, number, size, for_teams) for number in range(count)},
        space=range(rows),
        arguments=arguments | {"near": np.zeros((2, rows))},
        layout=None if for_teams and random.randrange(4) else random.getrandbits(32),
    )
