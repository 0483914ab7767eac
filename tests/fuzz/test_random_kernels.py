"""Random kernels give Python's values or an error, on every device. `make fuzz` tries thousands."""

from dataclasses import replace
from random import Random

import pytest

import hetero as ht
from hetero.testing.plugin import device_specs

from .differential import AS_PYTHON, verdicts
from .families import FAMILIES, SIZE, sample_for
from .shrinking import shrunk


def check(sample, specs):
    found = verdicts(sample, {spec: ht.device(spec) for spec in specs}).values()
    assert [verdict.complaint for verdict in found if verdict.complaint] == []
    assert AS_PYTHON in [verdict.ending for verdict in found]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_device(pytestconfig, family):
    check(FAMILIES[family].write(Random(1), 2, SIZE), device_specs(pytestconfig))


@pytest.mark.parametrize("lanes", [1, 4, 16])
def test_vector_widths(lanes):
    check(sample_for(lanes, ["scalars"], batch=8), [f"numba:lanes={lanes}"])


def test_a_miscompilation_is_found_and_shrunk():
    class Miscompiling:
        """Serial, but for any kernel that calls `neg`."""

        spec, sound = "serial", ht.device("serial")
        wait = sound.wait

        def launch(self, kernel, space, cells, near):
            self.sound.launch(kernel, space, cells, near).wait()
            cells += "neg" in kernel.__code__.co_names

    head = "def kernel{}(i, cells, near):\n    "
    body = "x = 3\n    if i:\n        cells[i] = x + 2 * neg(i)\n    cells[i] += 1"
    given = sample_for(0, ["scalars"]).arguments
    sample = replace(
        sample_for(0, ["arrays"]),
        preamble="import math\ndef neg(x): return -x",
        kernels={0: head.format(0) + "cells[i] = 1", 1: head.format(1) + body},
        space=range(2),
        arguments={"cells": given["order"], "near": given["near"]},
    )
    small, complaint = shrunk(sample, 1, {"flawed": Miscompiling()})
    assert complaint.startswith("flawed differs from Python")
    assert small.source == f"def neg(x):\n    return -x\n\n\n{head.format(1)}cells[i] = neg(i)\n"
