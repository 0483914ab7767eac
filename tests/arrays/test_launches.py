"""Arguments of any rank, tables, scratch memory, and programs that rest on shapes."""

import math
import textwrap

import numpy as np
import pytest

import hetero as ht
from tests.outside import python


@ht.kernel
def normalise(i, a, out):
    out[i] = a[i] / a[i].sum()


@ht.kernel
def running_mean(i, a, out):
    kept = np.cumsum(a[i])
    out[i] = kept[::-1].mean() + kept[i]


@ht.kernel
def last_total(i, a):
    return np.cumsum(a[i % len(a)])[-1]


def test_arrays_of_no_axes_and_of_six(like_numpy):
    @ht.kernel
    def kernel(i, x, n, deep, total, out):
        out[i] = (
            deep[i, 1].sum(axis=(0, 2))[1] * x + math.sqrt(x) + len(range(n)) + out[i, n] * x[()]
        )
        deep[i, ..., 0] = x.ndim
        if i == 0:
            total[...] = x
            total += 1

    deep = np.arange(64.0).reshape((2,) * 6)
    arguments = np.array(2.0), np.array(1), deep, np.array(0.0), np.ones((2, 2))
    like_numpy(kernel, 2, *arguments)


@pytest.mark.parametrize("spec", ["numba", "numba,serial"])
def test_buffers_of_no_axes_and_of_six(spec):
    @ht.kernel
    def count(i, deep, total):
        ht.atomic.add(total, (), deep[i].sum())

    device = ht.Pool(spec.split(",")) if "," in spec else ht.device(spec)
    deep, total = device.array(np.ones((3, 2, 2, 2, 2, 2), int)), device.zeros((), int)
    device.launch(count, 3, deep[:, ::-1], total)
    assert total.copy().numpy() == np.array(96)
    assert total.numpy().shape == ()
    with pytest.raises(ht.InputError, match="six"):
        device.zeros((1,) * 7)


def test_short_rows_compile_for_each_length_and_long_ones_once():
    device, compiled = ht.device("numba"), []
    for columns in 3, 20, 3, 1000, 4, 17:
        a, before = np.arange(1.0, 1 + 2 * columns).reshape(2, -1), device.compile_seconds
        device.launch(normalise, 2, a, out := np.zeros_like(a))
        np.testing.assert_array_equal(out, a / a.sum(1, keepdims=True))
        compiled.append(device.compile_seconds > before)
    assert compiled == [True, True, False, False, True, False]


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_a_store_reads_its_right_side_first_when_two_arguments_overlap(spec):
    @ht.kernel
    def reverse(i, a, out):
        out[i] = a[i, ::-1]

    a = np.arange(200.0).reshape(2, 100)
    ht.device(spec).launch(reverse, 2, a, out := np.zeros_like(a))
    ht.device(spec).launch(reverse, 2, a, a)
    assert a.tolist() == out.tolist() == np.arange(200.0).reshape(2, 100)[:, ::-1].tolist()


@pytest.mark.parametrize("spec", ["numba", "opencl"])
def test_long_rows_are_kept_in_scratch_memory(spec, monkeypatch):
    monkeypatch.setattr("hetero.runtime.launching.provisions._MOST_BYTES", 1)  # a group at a time
    device, a = ht.device(spec), np.random.default_rng(1).integers(0, 9, (600, 3000))
    device.launch(running_mean, len(a), a, out := np.zeros(len(a)))
    np.testing.assert_allclose(out, a.cumsum(1).mean(1) + a.cumsum(1).diagonal(), rtol=1e-14)
    rows = np.arange(2 * ht.BLOCK + 7) % 5
    assert device.reduce(last_total, len(rows), a[:5, :2100]) == a[rows, :2100].sum()


def test_a_pool_runs_the_program_for_each_shape():
    pool = ht.Pool(["numba", "serial"])
    for columns in 2, 5:
        a = np.arange(1.0, 1 + 2 * columns).reshape(2, -1)
        pool.launch(normalise, 2, pool.array(a), out := pool.zeros(a.shape))
        np.testing.assert_array_equal(out.numpy(), a / a.sum(1, keepdims=True))
        assert pool.reduce(last_total, 2, a) == a.sum()


def test_recordings_keep_their_tables_and_scratch_memory():
    weights, device = np.array([1.0, 2.0, 4.0]), ht.device("numba")

    @ht.kernel
    def step(i, a):
        a[i] = np.cumsum(a[i]) * 0 + a[i, ::-1] * weights[i]

    a = device.array(np.ones((3, 5000)))
    with device.record() as steps:
        device.launch(step, 3, a)
    steps.replay(3)
    assert a.numpy()[:, 7].tolist() == [1, 8, 64]


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_a_change_to_a_table_is_noticed(spec):
    table = np.array([1.0, 2.0, 3.0])
    nested = {"tables": (table,)}

    @ht.kernel
    def look_up(i, out):
        out[i] = table[i] + nested["tables"][0].sum()

    for expected in [7, 8, 9], [17, 28, 19]:
        ht.device(spec).launch(look_up, 3, out := np.zeros(3))
        assert out.tolist() == expected
        table[1] += 10


def test_a_later_process_finds_the_program_for_its_shapes(tmp_path):
    script = tmp_path / "rows.py"
    text = """
        import sys, numpy as np, hetero as ht
        PRIMES = np.array([2, 3, 5])

        @ht.kernel
        def total(i, a):
            return (a[i] * PRIMES[i]).sum()

        for columns in sys.argv[1:]:
            print(ht.device("numba").reduce(total, 3, np.ones((3, int(columns)), int)))
    """
    script.write_text(textwrap.dedent(text))
    assert python(script, "2", "30").stdout.split() == ["20", "300"]
    assert python(script, "40", "2", "3").stdout.split() == ["400", "20", "30"]


def test_groups_compute_with_arrays(written):
    body = """
        mean = a[g.index].mean()
        centred, tile = a[g.index] - mean, g.local((4, 20), np.float64)
        own = g.private(20, np.float64)
        for item in g.items():
            own[item, :] = centred * item
        for item in g.items():
            tile[item] = own[item][::-1]
        a[g.index] = tile.sum(axis=0)
    """
    kernel, start = written("g, a", body), np.arange(40.0).reshape(2, 20)
    for spec in "serial", "numba":
        ht.device(spec).launch(kernel, ht.groups(2, 4), a := start.copy())
        assert a.tolist() == (6 * (start - start.mean(1, keepdims=True))[:, ::-1]).tolist()


def test_a_size_with_no_bound_of_its_own_follows_its_argument(written, like_numpy):
    kernel = written("i, bits, out", "v = np.ones(2**bits)\nv[i] = 5\nout[i] = v.sum()")
    for bits in 1, 6, 1:
        like_numpy(kernel, 2, bits, np.zeros(2))
    with pytest.raises(ht.HeteroError, match="16 MiB"):
        ht.device("numba").launch(kernel, 2, 62, np.zeros(2))


def test_integer_updates_of_a_long_row_are_no_race(written, like_numpy):
    kernel = written("i, label, a, totals", "totals[label[i]] += a[i]")
    a = np.arange(120).reshape(4, 30)
    like_numpy(kernel, 4, np.array([0, 1, 0, 0]), a, np.zeros((2, 30), int))
