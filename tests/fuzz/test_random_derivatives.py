"""Gradients of random functions are right, with the same bits on every device."""

import pytest

from hetero.testing.plugin import device_specs

from .derivatives import SIZE, check


@pytest.mark.parametrize("seed", range(4))
def test_random_function(pytestconfig, seed):
    others = [spec for spec in device_specs(pytestconfig) if spec != "serial"]
    problem, counts = check(others if seed == 0 else others[:1], SIZE // 2, seed)
    assert problem == ""
    assert counts["points compared"] > 0
