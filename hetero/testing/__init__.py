"""Helpers for testing kernels on every device. The kit for backends is `hetero.testing.kit`."""

from hetero.testing.bits import (
    Difference,
    assert_close,
    assert_same_bits,
    assert_same_on_devices,
    first_difference,
)
from hetero.testing.statistics import Agreement, agreement, assert_compatible

__all__ = [
    "Agreement",
    "Difference",
    "agreement",
    "assert_close",
    "assert_compatible",
    "assert_same_bits",
    "assert_same_on_devices",
    "first_difference",
]
