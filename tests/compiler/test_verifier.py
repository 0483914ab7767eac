"""The IR's printer, and its verifier, which all other tests run between the passes."""

import os

import numpy as np
import pytest

from hetero.compiler import ir
from hetero.compiler.printer import listing
from hetero.compiler.verifier import MalformedError, verify

MEMORY, LABEL = ir.Memory("global", ir.F64), ir.Label()
ZERO, N = ir.Value("constant", ir.I64, (), np.int64(0)), ir.Value("scalar", ir.I64, (), 0)
X = ir.Value("load", ir.F64, (N,), MEMORY)
SQUARE, EMPTY = ir.Value("mul", ir.F64, (X, X)), ir.Value("eq", ir.BOOL, (N, ZERO))
STORE = ir.Store(MEMORY, ZERO, SQUARE)


def function(*body):
    return ir.Function((MEMORY,), (ir.I64,), body)


def test_listing():
    sound = function(EMPTY, ir.Block(LABEL, (ir.If(EMPTY, (ir.Exit(LABEL),)), X, SQUARE, STORE)))
    verify(sound, "a test")
    assert listing(sound).splitlines() == [
        "function(@0: global f64[], i64)",
        "  %0: bool = eq scalar0 0",
        "  block L0",
        "    if %0",
        "      exit L0",
        "    %1: f64 = load @0 scalar0",
        "    %2: f64 = mul %1 %1",
        "    store @0 0 %2",
    ]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ((EMPTY, ir.If(EMPTY, (X, SQUARE)), STORE), "not visible"),
        ((ir.Block(LABEL, ()), ir.Exit(LABEL)), "outside its block"),
        ((X, X), "twice"),
        ((X, ir.Value("add", ir.F64, (X, N))), "types"),
        ((X, ir.Assign(ir.Variable(ir.F32), X)), "types"),
        ((ir.If(N, ()),), "types"),
        ((ir.Value("load", ir.F64, (N,), ir.Memory("global", ir.F64)),), "global memory"),
        ((ir.Value("neg", ir.I64, (ir.Value("scalar", ir.I64, (), 1),)),), "scalar"),
    ],
)
def test_malformed(body, problem):
    with pytest.raises(MalformedError, match=f"(?s)After a test, .*{problem}.*←"):
        verify(function(*body), "a test")


def test_the_tests_verify():
    assert os.environ["HETERO_VERIFY_IR"]
