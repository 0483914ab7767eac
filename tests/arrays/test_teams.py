"""Whoever shares the maps and folds of an index, the bits and the errors are the same."""

import operator
from dataclasses import replace

import numpy as np
import pytest

import hetero as ht
from hetero.compiler.program import Program
from hetero.language.arrays.engine import Folding
from hetero.runtime.launching import teams
from hetero.testing import assert_same_bits
from hetero_cuda.devices import target_for
from hetero_cuda.nvrtc import compile_cubin
from tests.arrays.simulated_gpu import simulated_gpu

LENGTHS = [1, 16, 17, 31, 33, 127, 128, 129, 300, 1025, 16384, 16385, 49157, 5 * 16384, 150001]
RANDOM = np.random.default_rng(5)
VALUES = (RANDOM.normal(size=max(LENGTHS)) * 10.0 ** RANDOM.integers(-3, 3, max(LENGTHS))).astype(
    "f4"
)
TEAMS = [("numba", 0), ("simulated", 8), ("simulated", 512), *[("cuda", n) for n in (8, 32, 512)]]


@pytest.fixture(scope="module", params=TEAMS, ids=str)
def device(request, tmp_path_factory):
    """One whose launches all have a team of some size."""
    spec, size = request.param
    try:
        is_simulated = spec == "simulated"
        found = simulated_gpu(tmp_path_factory.mktemp("c")) if is_simulated else ht.device(spec)
    except ht.DeviceUnavailableError as error:
        pytest.skip(f"needs a GPU: {error}")

    def with_teams(target, *_):
        return replace(target, team=size or target.lanes, group_size=max(1, 64 // (size or 1)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teams, "with_teams", with_teams)
        yield found


def launched(device, function, count, *arguments):
    """The launch's program. Its plan is made anew."""
    kernel = ht.kernel(function)
    device.launch(kernel, count, *arguments)
    plans = function.hetero_variants.plans
    program = plans[next(reversed(plans))].prepared.program
    plans.clear()
    return program


def in_order(values):
    return Folding(operator.add, np.float32(0), ordered=True).of(values, len(values))


def folds(i, x, at, lengths, out):
    n = lengths[i]
    out[i, 0] += x[:n] @ x[at[:n]]
    out[i, 1], out[i, 2] = np.floor(x[:n] / 200).argmax(), (x[:n] > 250).any()


@pytest.fixture(scope="module")
def gathered():
    at = RANDOM.integers(0, len(VALUES), len(VALUES))
    rows = [(VALUES[:n], VALUES[at[:n]]) for n in LENGTHS]
    totals = [(1 + in_order(x * y), np.floor(x / 200).argmax(), any(x > 250)) for x, y in rows]
    return at, np.array(totals, "f4")


def test_folds_keep_their_order(device, gathered):
    at, expected = gathered
    out = np.ones_like(expected)
    assert launched(device, folds, len(out), VALUES, at, np.array(LENGTHS), out).target.team > 1
    assert_same_bits(out, expected)


def test_the_first_fault_is_the_one_reported(device, gathered):
    at = gathered[0].copy()
    at[[203, 204, 290, 1000]] = 777777, 666666, -555555, 444444
    with pytest.raises(IndexError, match="at index 8, subscript 777777 is out"):
        launched(device, folds, len(LENGTHS), VALUES, at, np.array(LENGTHS), gathered[1].copy())


def maps(i, a, tickets, count):
    a[i, 1:] = a[i, :-1]
    a[i, 0] = a[i, -1]
    a[i] -= a[i].min()
    a[i, a[i] > 50] = 50
    tickets[i, :] = ht.atomic.add(count, 0, 1)


def test_members_see_each_others_writes_and_write_once(device):
    a, tickets = VALUES[: 11 * 77].reshape(11, 77).copy(), np.zeros((11, 20), int)
    moved = a[:, [-2, *range(76)]]
    assert launched(device, maps, 11, a, tickets, np.zeros(1, int)).target.team > 1
    assert_same_bits(a, np.minimum(moved - moved.min(1, keepdims=True), 50))
    assert np.sort(tickets, 0).T.tolist() == [list(range(11))] * 20


def softmax(i, a, out):
    e = np.exp(a[i] - a[i].max())
    out[i] = e / e.sum()


def test_the_choice_follows_the_launch_and_never_shows(tmp_path):
    gpu, chosen = simulated_gpu(tmp_path), []
    for shape in (3, 40), (3, 3), (1, 1100):
        a = VALUES[: np.prod(shape)].reshape(shape) / 100
        ht.device("serial").launch(softmax, len(a), a, expected := np.zeros_like(a))
        for device in ht.device("numba"), gpu:
            device.launch(softmax, len(a), a, out := np.zeros_like(a))
            assert_same_bits(out, expected)
        (plan,) = [
            x
            for key, x in softmax.hetero_variants.plans.items()
            if key[0] is gpu.planner and key[2] == len(a)
        ]
        chosen.append(plan.prepared.program.target.team)
    assert chosen == [32, 1, 128]


def normalised(i, a, out):
    weights, signs = abs(a[i]), (a[i] < 0).astype(np.int8)
    weights /= weights.max()
    signs *= -2
    out[i] = (weights * (signs + 1))[::-1]


def test_arrays_too_large_for_local_memory_still_have_a_team(tmp_path):
    a = np.resize(VALUES, (3, 70001))
    expected = (a / abs(a).max(1, keepdims=True))[:, ::-1]
    for device in ht.device("numba"), simulated_gpu(tmp_path):
        target = launched(device, normalised, len(a), a, out := np.zeros_like(a)).target
        assert target.team_in_scratch
        assert_same_bits(out, expected)


def scattered(i, a, order, out):
    out[order[i]] = a[i].sum()


def test_an_index_that_claims_its_cells_runs_alone(tmp_path):
    a, gpu = VALUES[:200].reshape(5, 40), simulated_gpu(tmp_path)
    gpu.launch(scattered, 5, a, np.arange(5)[::-1].copy(), out := np.zeros(5, "f4"))
    assert out[::-1].tolist() == list(map(in_order, a))
    with pytest.raises(ht.RaceError):
        gpu.launch(scattered, 5, a, np.zeros(5, int), out)


def test_nvrtc_compiles_teams_within_a_warp(tmp_path):
    a = np.ones((3, 40), "f4")
    program = launched(simulated_gpu(tmp_path), softmax, 3, a, a.copy())
    target = replace(target_for(), team=program.target.team, group_size=program.target.group_size)
    assert compile_cubin(Program(program.call, target, fast=False), 90).startswith(b"\x7fELF")


def shifted_mask(i, flags):
    flags[i, 1:][flags[i, :-1]] = True


def test_a_mask_is_read_before_its_array_is_written():
    for spec in "serial", "numba":
        ht.device(spec).launch(shifted_mask, 1, flags := np.arange(40)[None] == 0)
        assert flags.sum() == 2


def columns(j, a, x, out):
    top = a[:, j].max()
    out[0, j], out[1, j] = (a[:, j] - top) @ x, top


def test_strips_of_columns_keep_the_order_and_the_checks():
    cpu = ht.device("numba")
    for shape in (17, 300), (130, 21), (700, 3), (49157, 3):
        a, x = VALUES[: np.prod(shape)].reshape(shape), VALUES[-shape[0] :]
        expected = np.array([[in_order(x * y) for y in (a - a.max(0)).T], a.max(0)])
        for layout in a, np.repeat(a, 2, 1)[:, ::2], np.repeat(a, 2, 0)[::2]:
            program = launched(cpu, columns, shape[1], layout, x, out := np.zeros_like(expected))
            assert program.target.team > 1
            assert_same_bits(out, expected)
    with pytest.raises(IndexError, match=r"at index 2, subscript 2 is out of range .* `out`"):
        cpu.launch(columns, 5, a, x, np.zeros((2, 2), "f4"))
