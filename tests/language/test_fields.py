"""The kernels in `fields` run as they were written, and agree with plain NumPy."""

import pytest

import hetero as ht
from hetero.testing import assert_same_bits
from tests.language.fields import CASES, cases


@pytest.mark.parametrize("name", CASES)
def test_as_in_numpy_and_the_same_bits_on_serial(name):
    compiled = cases.launched(ht.device("numba"), name)
    for got, expected in zip(compiled, cases.in_plain_numpy(name), strict=True):
        cases.assert_close(got, expected)
    assert_same_bits(cases.launched(ht.device("serial"), name), compiled)
