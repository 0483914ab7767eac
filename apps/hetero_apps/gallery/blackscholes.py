"""The prices of European options by the Black-Scholes formula, in float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Integer, Real
from hetero_apps.gallery.example import Devices, Problem

RATE, VOLATILITY = 0.02, 0.30


def normal_cdf(x: Real) -> Real:
    return 0.5 + 0.5 * ht.erf(x * 0.5**0.5)


@ht.kernel
def blackscholes(
    i: Integer,
    spot: Array,
    strike: Array,
    years: Array,
    rate: Real,
    volatility: Real,
    call: Array,
    put: Array,
) -> None:
    price, exercise, time = spot[i], strike[i], years[i]
    spread = volatility * np.sqrt(time)
    d1 = (np.log(price / exercise) + (rate + 0.5 * volatility**2) * time) / spread
    discounted = exercise * np.exp(-rate * time)
    value = price * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    call[i] = value
    put[i] = value + discounted - price


def market(size: int) -> NDArray[np.float32]:
    """Three rows: spot prices, strike prices, and years to expiry."""
    low, high = np.array([[5, 1, 0.25], [30, 100, 10]], np.float32)[:, :, None]
    return low + (high - low) * np.random.default_rng(1).random((3, size), np.float32)  # type: ignore[no-any-return]


def reference(options: NDArray[np.float32]) -> NDArray[Any]:
    from scipy.special import ndtr

    spot, strike, years = options.astype(np.float64)
    spread, discounted = VOLATILITY * np.sqrt(years), strike * np.exp(-RATE * years)
    d1 = np.log(spot / discounted) / spread + spread / 2
    call = spot * ndtr(d1) - discounted * ndtr(d1 - spread)
    return np.array([call, discounted * ndtr(spread - d1) - spot * ndtr(-d1)])


def problem(device: Devices, size: int) -> Problem:
    options = market(size)
    inputs = [device.array(row) for row in options]
    call, put = device.empty(size, "float32"), device.empty(size, "float32")
    return Problem(
        solve=lambda: device.launch(blackscholes, size, *inputs, RATE, VOLATILITY, call, put),
        result=lambda: np.array([call.numpy(), put.numpy()]),
        reference=lambda: reference(options),
    )
