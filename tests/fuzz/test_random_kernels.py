"""Random kernels give Python's values or an error, on every device. `make fuzz` tries thousands."""

import random
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import hetero as ht
from hetero.testing.plugin import device_specs

from .array_kernels import random_array_sample
from .differential import report, shrunk
from .kernels import random_sample

samples = st.randoms(use_true_random=False).map(random_sample)


def quick(examples):
    # Hypothesis's own shrinking would compile thousands of kernels; `shrunk` edits the text.
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def check(sample, specs):
    if problem := report(sample, specs).complaint:
        pytest.fail(problem, pytrace=False)


@quick(3)
@given(samples)
def test_every_device(pytestconfig, sample):
    check(sample, device_specs(pytestconfig))


@quick(18)
@given(samples, st.sampled_from([1, 4, 16]))
def test_vector_widths(sample, lanes):
    check(sample, [f"numba:lanes={lanes}"])


@pytest.mark.parametrize("seed", range(2))
def test_array_expressions(seed):
    verdict = report(random_array_sample(random.Random(seed), 8), ["numba"])
    assert verdict == ("", ""), verdict.complaint


def test_a_miscompilation_is_found_and_shrunk():
    class Miscompiling:
        """Serial, but for one cell of any kernel that has a `-`."""

        spec, sound = "flawed", ht.device("serial")

        def launch(self, kernel, space, cells, near):
            event = self.sound.launch(kernel, space, cells, near)
            cells += "neg" in kernel.function.__code__.co_names
            return event

    body = "x = 3\n    if i:\n        cells[i] = x + 2 * neg(i)\n    cells[i] += 1"
    head = "import hetero as ht\ndef neg(x): return -x\n@ht.kernel\ndef kernel(i, cells, near):"
    source = f"{head}\n    {body}"
    sample = random_sample(random.Random(0))
    arguments = {"cells": sample.arguments["order"], "near": sample.arguments["near"]}
    sample = replace(sample, source=source, space=range(2), arguments=arguments, reduced=False)
    small = shrunk(sample, [Miscompiling.sound, Miscompiling()])
    assert small.source.endswith("def kernel(i, cells, near):\n    cells[i] = neg(i)\n")
