"""Each example agrees with its reference, and has one digest everywhere."""

import json

import numpy as np
import pytest
from PIL import Image

import hetero as ht
from hetero_apps.gallery import blackscholes, command, example, julia, sparse_lu

from ..tasks.pools import card, worker

SIZES = {"saxpy": 1001, "sum": 20_001, "matmul": 7, "cholesky": 37, "sparse-lu": 35}
SIZES |= {"blackscholes": 101, "perlin": 13, "julia": 21}


@pytest.fixture
def run(cli):
    def run(name, *options, size=None):
        done = cli("gallery", name, "--size", size or SIZES[name], "--json", *options)
        assert done.status == 0, done.err
        return json.loads(done.out)

    return run


@pytest.mark.parametrize("name", command.EXAMPLES)
def test_the_digest_is_the_same_on_each_device(run, hetero_device, name):
    report = run(name, "--device", hetero_device.spec)
    assert report["error"] <= command.EXAMPLES[name].tolerance
    assert report["seconds"] > 0
    assert report["digest"] == run(name, "--device", "numba")["digest"]


@pytest.fixture(scope="module")
def pool_with_a_card():
    return ht.Pool([card(), worker()])


@pytest.mark.parametrize("name", command.EXAMPLES)
def test_the_digest_is_the_same_on_pools(run, pool_with_a_card, name):
    size = SIZES[name] * 4
    expected = run(name, "--device", "numba", size=size)["digest"]
    problem = command.EXAMPLES[name].problem(pool_with_a_card, size)
    problem.solve()
    assert example.digest(problem.result()) == expected
    if any(info.kind == "gpu" for info in ht.devices()):
        assert run(name, "--device", "all", size=size)["digest"] == expected


@pytest.mark.parametrize("name", command.EXAMPLES)
def test_the_smallest_size(run, name):
    assert run(name, "--device", "numba", size=1)["error"] <= command.EXAMPLES[name].tolerance


@pytest.mark.parametrize("spec", ["numba", "serial,serial"])
@pytest.mark.parametrize("name", ["matmul", "cholesky"])
def test_the_library_agrees_with_the_reference(run, name, spec):
    report = run(name, "--library", "--device", spec, size=150)
    assert report["library"]
    assert report["error"] <= command.EXAMPLES[name].tolerance


def test_black_scholes_gives_the_textbooks_prices():
    """Hull's example: S = 42, K = 40, r = 0.1, σ = 0.2 and half a year give 4.76 and 0.81."""
    prices = np.zeros((2, 1), np.float32)
    market = np.array([[42], [40], [0.5]], np.float32)
    ht.device("numba").launch(blackscholes.blackscholes, 1, *market, 0.1, 0.2, *prices)
    assert prices.ravel() == pytest.approx([4.76, 0.81], abs=0.005)


def test_sparse_lu_fills_in_some_blocks_and_leaves_others_empty():
    problem = sparse_lu.problem(ht.device("numba"), 128)
    before = np.count_nonzero(problem.result())
    problem.solve()
    assert before < np.count_nonzero(problem.result()) < 128**2


def test_pictures_are_written(run, tmp_path):
    assert run("julia", "--device", "numba")["output"] == "julia.png"
    assert (np.asarray(Image.open("julia.png")) == julia.picture(julia.reference(21))).all()
    run("perlin", "--device", "numba", "--output", "sky.png")
    with Image.open(tmp_path / "sky.png") as sky:
        assert sky.size == (13, 13)
        assert len(sky.getcolors()) > 50


def test_a_picture_that_was_not_named_replaces_none(run, tmp_path):
    (tmp_path / "julia.png").write_text("precious")
    assert run("julia", "--device", "numba")["output"] == "julia-2.png"
    assert (tmp_path / "julia.png").read_text() == "precious"
    assert Image.open("julia-2.png").size == (21, 21)


def test_a_wrong_result_fails_the_run(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(julia, "reference", lambda size: np.ones((size, size)))
    done = cli("gallery", "julia", "--size", 21, "--device", "numba")
    assert (done.status, done.out) == (1, "")
    assert "julia is off by" in done.err
    assert not list(tmp_path.iterdir())


def test_the_report_for_people(cli):
    done = cli("gallery", "SAXPY", "--size", "1e3", "--device", "numba")
    assert ["size", "1000"] in [line.split() for line in done.out.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["colesky"], "Did you mean 'cholesky'"),
        (["saxpy", "--size", "0"], "whole number"),
        (["saxpy", "--size", "2.5"], "whole number"),
        (["saxpy", "--size", "nan"], "whole number"),
        (["matmul", "--size", "1e9"], "smaller --size"),
        (["saxpy", "--output", "x.png"], "draws no picture"),
        (["julia", "--output", "x.jpg"], ".png"),
        (["julia", "--output", "nowhere/x.png"], "Can't write"),
    ],
)
def test_bad_input_is_refused(cli, arguments, words):
    done = cli("gallery", *arguments)
    assert done.status == 2
    assert words in done.err
