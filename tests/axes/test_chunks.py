"""Reductions along axes on pools and clusters, and with checkpoints."""

import random

import numpy as np
import pytest

import hetero as ht
from hetero.runtime.reductions import running
from hetero.runtime.reductions.axes.lines import Along
from hetero.runtime.reductions.axes.running import RunningAxes
from hetero.testing import assert_same_bits
from hetero.testing.kit.axes import ordered_sums

from ..dispatch.launching import mpiexec
from ..outside import python
from .test_reduce import cell, normal

SHAPES = [
    ((1000, 17), (1,)),
    ((3, 6 * ht.BLOCK + 1), (1,)),
    ((2 * ht.BLOCK + 9, 300), (0,)),
    ((3, 2, 2 * ht.BLOCK + 5), (0, 2)),
]


@pytest.mark.parametrize(("shape", "axes"), SHAPES, ids=str)
def test_any_chunks_merge_in_any_order(shape, axes):
    a, chance = normal(shape), random.Random(0)
    lines = Along(cell, tuple(map(range, shape)), axes, (a,), "sum", None).lines()
    job = RunningAxes(lines, ht.device("numba"))
    for _ in range(5):
        cuts = [0, *sorted(chance.sample(lines.units[1:], 3)), len(lines.units)]
        total = job.nothing()
        for units in chance.sample([*map(range, cuts, cuts[1:])], 4):
            total = total.merge(total.restored(job.submit(units).result().to_bytes()))
        assert total.count == a.size
        assert_same_bits(total.value, ordered_sums(a, axes))


def test_a_pool_takes_its_own_buffers():
    pool, a = ht.device("numba,numba:lanes=2"), normal((300, 2000))
    buffer, out = pool.array(a), pool.empty(2000, a.dtype)
    assert_same_bits(pool.reduce(cell, a.shape, buffer, axis=1), ordered_sums(a, (1,)))
    pool.reduce(cell, a.T.shape, buffer.T, axis=1, out=out)
    assert_same_bits(out.numpy(), ordered_sums(a, (0,)))
    assert pool.reduce(cell, (0, 2), buffer, axis=0).tolist() == [0, 0]


def test_a_checkpoint_resumes_its_own_job_only(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "CHUNK_SECONDS", 0)
    device, a, path = ht.device("numba:threads=1"), normal((3, 100_000)), tmp_path / "saved"
    seen = []

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        device.reduce(cell, a.shape, a, axis=1, checkpoint=path, progress=interrupt)
    sums = device.reduce(
        cell, a.shape, a, axis=1, checkpoint=path, progress=lambda done, _: seen.append(done)
    )
    assert_same_bits(sums, ordered_sums(a, (1,)))
    assert a.size / 2 < seen[0] < seen[-1] == a.size
    for space, axis in (a.shape, 0), (a.shape, None), ((2, 100_000), 1):
        with pytest.raises(ht.InputError, match="another job"):
            device.reduce(cell, space, a, axis=axis, checkpoint=path)


def test_every_rank_gets_the_result(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import numpy as np, hetero as ht\n"
        "def cell(index, a):\n    return a[index]\n"
        "cluster = ht.cluster('numba')\n"
        "a = np.random.default_rng(0).standard_normal((3, 100_000), np.float32)\n"
        "np.save(f'{cluster.rank}.npy', cluster.reduce(cell, a.shape, a, axis=1))\n"
    )
    job = python(program, launcher=mpiexec(2), cwd=tmp_path)
    assert job.returncode == 0, job.stderr
    for rank in range(2):
        expected = ordered_sums(normal((3, 100_000)), (1,))
        assert_same_bits(np.load(tmp_path / f"{rank}.npy"), expected)
