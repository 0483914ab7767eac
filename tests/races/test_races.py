"""What is a race and what is not, and which way each kernel is kept safe."""

import runpy
from textwrap import dedent, indent

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import hetero as ht
from hetero.runtime.races import rehearsal, shadows
from hetero.runtime.races.checked import CheckedPlan

from ..tasks.pools import card
from .oracle import RACY, SAFE
from .trials import problem_with

GROUPS = ht.groups(2, 4)
INNER = range(1, 7), range(1, 7)
TILE = "tile = i.local(4, float)\nfor k in i.items():\n    tile[k] = k\n"
STENCIL = "out[y, x] = out[y - 1, x] + out[y + 1, x] + out[y, x - 1] + out[y, x + 1]"


@pytest.fixture
def serial():
    return ht.device("serial")


@pytest.fixture
def kernel_of(tmp_path):
    """Makes `kernel(i, s, p, out)` from its body."""

    def make(body):
        path = tmp_path / "written.py"
        head = "import numpy as np\nimport hetero as ht\ndef kernel(i, s, p, out):\n"
        path.write_text(head + indent(dedent(body), "    "))
        return runpy.run_path(str(path))["kernel"]

    return make


@pytest.fixture
def checked(monkeypatch):
    """The bytes of shadow memory that each checked launch has used."""
    sizes, issue = [], CheckedPlan.issue

    def noted(plan, *arguments):
        sizes.append(8 * plan._check.arrangement.words)
        return issue(plan, *arguments)

    monkeypatch.setattr(CheckedPlan, "issue", noted)
    return sizes


def launch(device, kernel, space, body, dtype=float):
    shape = (8, 8) if "out[y" in body else 64
    out = np.zeros(shape, dtype)
    device.launch(kernel, space, 4, np.arange(64)[::-1] // 2 * 2 + np.arange(64) % 2, out)
    return out


RACES = [
    (4, "out[0] = i", "index 1, this writes cell [0] of `out`, which index 0 writes"),
    (4, "out[0] += 1", "index 1, this reads cell [0] of `out`, which index 0 writes"),
    (4, "out[i + 1] += out[i]", "index 1, this reads cell [1] of `out`, which index 0 writes"),
    (4, "out[i] = out[i + 1]", "index 1, this writes cell [1] of `out`, which index 0 reads"),
    (4, "if i == 3: out[0] = 5\nelse: ht.atomic.add(out, 0, 1)", "atomically updates too"),
    (4, "ht.atomic.add(out, 9, 1)\nout[i] = out[9]", "cell [9]"),
    (4, "p[i] += p[i + 1]", "index 1, this updates cell [1] of `p`, which index 0 reads"),
    (4, "v = out[9]\nif i == 3: out[9] = v", "reads it here"),
    (4, "out[i * (s - 4)] = i", "cell [0]"),
    (range(5, 9), "out[i // 2] = i", "index 7, this writes cell [3] of `out`, which index 6"),
    ((2, 5), "out[i[0] * s + i[1]] = i[0]", "index (1, 0), this writes cell [4] of `out`"),
    ((2, 2, 2), "y, x, k = i\nout[y, x] += k", "index (0, 0, 1), this reads cell [0, 0]"),
    (INNER, f"y, x = i\nif (y + x) % 2 or x == 3: {STENCIL}", "`out`"),
    (4, "for k in range(s + 1): out[s * i + k] = i", "cell [4]"),
    (GROUPS, "out[0] = i.index", "group 1, this writes cell [0] of `out`, which group 0 writes"),
    (GROUPS, "for k in i.items(): out[k] = i.index", "which group 0 writes"),
    (GROUPS, "for k in i.items(): out[i.index] = k", "which group 0, item 0 writes"),
    (GROUPS, TILE + "    out[4 * i.index + k] = tile[0]", "item 1, this reads cell [0] of `tile`"),
    (GROUPS, TILE + "for k in i.items(): tile[k] = tile[3 - k]", "group 0, item 2, this reads"),
    (GROUPS, "own = ht.private(2, int)\nfor k in i.items(): own[1] = k", "cell [1] of `own`"),
]

PROVEN = [
    (4, "out[i] += p[0] + p[i]"),
    (4, "if p[i]: out[0] = s"),
    (4, "for k in range(3): out[3 * i + k] = out[3 * i]"),
    (4, "for k in range(s): out[s * i + k] = p[k]"),
    (4, "for k in range(i, 60, s): out[k] += 1"),
    (4, "if i == 2: out[0] += 1"),
    (4, "if out[0] < 3: ht.atomic.max(out, 0, i)"),
    (4, "out[ht.atomic.add(p, 1, 1) - 63] = i"),
    (16, "y, x = divmod(i, s)\nout[y, x] += 1"),
    (range(0, 60, 3), "out[i + 2] = out[i + 1] + out[i]"),
    ((3, 4), "if p[i[1]]: out[i[0] * s + i[1]] += 1"),
    (INNER, f"y, x = i\nif (y + x) % 2 == s % 2: {STENCIL}"),
    ((range(1, 7), 3), f"y = i[0]\nx = 1 + 2 * i[1] + (y + s) % 2\n{STENCIL}"),
    ((range(5, 8), range(5, 8)), "y, x = i\nout[y, x] -= out[y, s] * out[s, x]"),
    (4, "ht.vouch(out)\nout[p[i]] = i"),
    (GROUPS, TILE + "for k in i.items(): out[4 * i.index + k] = tile[3 - k]"),
    (GROUPS, TILE + "tile[0] = tile[3]\nfor k in i.items(): ht.atomic.add(tile, 0, k)"),
    (
        GROUPS,
        TILE + "half = 2\nwhile half:\n    for k in i.items():\n"
        "        if k < half: tile[k] += tile[k + half]\n    half //= 2\n"
        "for k in i.items():\n    if k == 0: out[i.index] = tile[0]",
    ),
]


@pytest.mark.parametrize(("space", "body", "words"), RACES)
def test_a_race_is_named(serial, kernel_of, space, body, words):
    with pytest.raises(ht.RaceError) as caught:
        launch(serial, kernel_of(body), space, body)
    assert words in str(caught.value)
    assert str(caught.value).count("written.py") == 2


@pytest.mark.parametrize(("space", "body"), PROVEN)
def test_a_proven_kernel_has_no_shadow(serial, kernel_of, checked, space, body):
    launch(serial, kernel_of(body), space, body)
    assert not checked


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_integer_updates_commute(spec, kernel_of, checked):
    body = "out[i % 4] += i\nout[4 + i % 2] -= 1\nout[6] |= 1 << i % 60\nout[7] ^= i\nout[8] &= i"
    out = launch(ht.device(spec), kernel_of(body), 64, body, np.int64)
    assert out[:9].tolist() == [480, 496, 512, 528, -32, -32, 2**60 - 1, 0, 0]
    assert not checked


@pytest.mark.parametrize("width", [3, 40])
def test_rows_of_integers_add_up(kernel_of, checked, width):
    rows, out = np.arange(50 * width).reshape(50, width), np.zeros((2, width), np.int64)
    ht.device("numba").launch(kernel_of("out[i % 2] += p[i]"), 50, 0, rows, out)
    assert (out == rows.reshape(25, 2, width).sum(0)).all()
    assert not checked


def test_a_clean_check_is_remembered_for_its_own_scalars(serial, kernel_of, checked):
    kernel, p, out = kernel_of("out[(i * i + i) // 2 % s] = p[i]"), np.arange(8), np.zeros(12)
    for _ in range(3):
        serial.launch(kernel, 8, 8, p, out)
    assert len(checked) == 1
    with pytest.raises(ht.RaceError):
        serial.launch(kernel, 8, 12, p, out)
    with pytest.raises(ht.RaceError):
        serial.launch(kernel, 9, 8, np.arange(9), out)


@pytest.mark.parametrize(
    "body", ["out[i // 2] = p[i]", "if p[i] > i // 2: out[0] = i", "out[i + p[i] - i // 2] = i"]
)
def test_a_check_that_the_data_decided_is_not_remembered(kernel_of, body):
    device, kernel = ht.device("numba"), kernel_of(body)
    device.launch(kernel, 4, 0, np.array([0, 0, 1, 1]), np.zeros(8))
    with pytest.raises(ht.RaceError):
        device.launch(kernel, 4, 0, np.array([2, 1, 1, 1]), np.zeros(8))


def test_views_of_one_array(serial, kernel_of):
    copy, wide = kernel_of("out[i] = p[i]"), np.zeros(8, np.int64)
    square = np.arange(16).reshape(4, 4)
    for space, p, out in [((4, 4), square, square.T), (8, wide, wide.view(np.int32))]:
        with pytest.raises(ht.RaceError, match=r"as `(p|out)`"):
            serial.launch(copy, space, 0, p, out)
    serial.launch(copy, 1, 0, wide.view(np.int32)[1:], wide[1:])  # they start half a cell apart
    with pytest.raises(ht.RaceError):
        serial.launch(copy, 7, 0, serial.from_dlpack(wide[1:]), serial.from_dlpack(wide[:-1]))


def test_a_view_that_overlaps_itself_does_so_on_a_card_too(kernel_of):
    device, kernel = card(), kernel_of("out[i] += 1")
    count, swapped = (as_strided(np.zeros(1, x), (64,), (0,)) for x in ("i8", ">i8"))
    device.launch(kernel, 64, 0, 0, count)
    assert count[0] == 64
    with pytest.raises(ht.InputError, match="overlaps itself"):
        device.launch(kernel, 64, 0, 0, swapped)


def test_vouching_keeps_the_other_checks(serial, kernel_of):
    kernel, x = kernel_of("ht.vouch(out)\nout[p[i]] = i\np[s * i] = i"), np.zeros(4)
    with pytest.raises(ht.RaceError, match="`p`"):
        serial.launch(kernel, 4, 0, np.zeros(4, int), x)
    with pytest.raises(ht.OutOfRangeError):
        serial.launch(kernel, 4, 1, np.full(4, 4), x)


def test_the_shadow_has_a_word_for_each_cell_of_the_view(kernel_of, checked):
    whole, order = np.zeros((300, 50), np.complex128), np.random.default_rng(1).permutation(100)
    kernel = kernel_of("for x in range(2): out[p[i], x] = complex(i, x)")
    ht.device("numba").launch(kernel, 100, 0, order, whole[::-3, 7:20:10])
    assert checked == [8 * (200 + 2)]
    assert (whole[::-3, 17][order] == np.arange(100) + 1j).all()


def test_a_shadow_that_does_not_fit_is_no_reason_to_skip_the_check(kernel_of):
    device = card(capacity=6000)
    order, out = device.array(np.arange(1000), np.int16), device.zeros(1000, np.int16)
    with pytest.raises(ht.DeviceMemoryError, match=r"8,016 bytes.*`ht\.vouch\(out\)`"):
        device.launch(kernel_of("out[p[i]] = i"), 1000, 0, order, out)
    assert not out.numpy().any()


@pytest.mark.parametrize("spec", ["numba", "opencl:cpu:work_items=true"])
def test_a_rehearsal_clears_only_a_scatter_that_hits_no_cell_twice(spec, kernel_of, monkeypatch):
    monkeypatch.setattr(rehearsal, "FEWEST_INDICES", 0)
    device, kernel = ht.device(spec), kernel_of("for k in range(p[i, 0], p[i, 1]): out[k] = s * i")
    rows = np.array([[0, 0], [5, 90], [0, 5], [90, 346], [400, 401]])
    for taken in (rows[:3], rows, rows[:3]):  # a count of 256 does not fit its byte
        device.launch(kernel, len(taken), 1, taken, out := np.zeros(600))
        assert out.sum() == (taken[:, 1] - taken[:, 0]) @ range(len(taken))
    for twice in ([[0, 5], [4, 9]], [[0, 256], [0, 256]], [[0, 256], [0, 1], [0, 256]]):
        device.launch(kernel, len(twice), 0, np.array(twice), out)
        with pytest.raises(ht.RaceError):
            device.launch(kernel, len(twice), 1, np.array(twice), out)


def test_old_claims_are_cleared_when_the_words_run_out(serial, kernel_of, monkeypatch):
    monkeypatch.setattr(shadows, "TOP", 2**33)
    kernel, order = kernel_of("out[p[i]] = i"), np.arange(4)
    for _ in range(40):
        serial.launch(kernel, 4, 0, order := np.roll(order, 1), out := np.zeros(4))
        assert out[order].tolist() == [0, 1, 2, 3]


def test_groups_take_turns_with_the_shadow_of_their_local_arrays(kernel_of, monkeypatch):
    monkeypatch.setattr(shadows, "_LOCAL_WORDS", 12)
    body = """
        tile = i.local(4, int)
        for k in i.items():
            tile[p[i.index, k]] = k
        out[i.index] = tile[0]
    """
    device, kernel, out = ht.device("numba"), kernel_of(body), np.zeros(10)
    orders = np.array([np.roll(range(4), k) for k in range(10)])
    device.launch(kernel, ht.groups(10, 4), 0, orders, out)
    assert (out == np.arange(10) % 4).all()
    orders[8, 1] = orders[8, 2]
    with pytest.raises(ht.RaceError, match="group 8, item"):
        device.launch(kernel, ht.groups(10, 4), 0, orders, out)


@pytest.mark.parametrize(
    ("read", "is_cleared"),
    [("tile[x, y]", False), ("tile[y, x - 1] if x else 0", False), ("tile[y, x + 1]", True)],
)
def test_a_local_array_that_is_written_first_is_not_cleared(kernel_of, read, is_cleared):
    body = f"""
        tile = i.local((4, 5), float, zeroed=ZEROED)
        for y, x in i.items():
            tile[y, x] = p[y]
        for y, x in i.items():
            out[y, x] = {read}
    """
    device, arguments = ht.device("numba"), (ht.groups(1, (4, 4)), 0, np.ones(4), np.ones((4, 4)))
    sources = {
        device.source(kernel_of(body.replace("ZEROED", x)), *arguments) for x in ("True", "False")
    }
    assert len(sources) == 1 + is_cleared


def test_a_task_on_a_pool_is_checked(kernel_of):
    pool = ht.Pool([card(), card()])
    x = pool.array(np.arange(9.0))
    with pytest.raises(ht.RaceError):
        pool.launch(kernel_of("out[i] = p[i]"), 8, 0, x[:-1], x[1:]).wait()


def test_fast_mode_checks_nothing(kernel_of, checked):
    ht.device("serial", fast=True).launch(kernel_of("out[0] = i"), 4, 0, np.ones(1), np.ones(1))
    assert not checked


@pytest.mark.parametrize("wanted", [RACY, SAFE])
def test_random_kernels(wanted):
    assert [x for seed in range(3) if (x := problem_with(["serial", "numba"], wanted, seed))] == []
