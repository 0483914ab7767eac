"""The dealer against workers that do anything at all, and against 10,000 that behave."""

import json
from collections import deque
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from hetero.pool.chunks.dealer import Address, Dealer

from ..outside import python

WORKERS = [Address(rank, 0) for rank in range(4)]
RATES = st.just(0) | st.floats(1, 3000)
STEPS = st.tuples(
    st.sampled_from(WORKERS), st.sampled_from(["answer"] * 6 + ["wait", "drop"]), st.floats(1e-4, 3)
)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(STEPS, max_size=60), st.lists(RATES, min_size=4, max_size=4))
def test_each_unit_counts_once(steps, rates):
    ranges = [range(3, 40), range(50, 300)]
    dealer, now, counted = Dealer(ranges), 0.0, []
    orders = {address: deque() for address in WORKERS}
    for grain, (address, rate) in enumerate(zip(WORKERS, rates, strict=True), 1):
        dealer.join(address, rate, grain)

    # In the end, only the first worker ever answers again.
    for address, action, seconds in [*steps, *[(WORKERS[0], "answer", 1000.0)] * 400]:
        for to, units in dealer.assignments(now):
            orders[to].append(units)
        now += seconds
        dealer.expire(now)
        if action == "answer" and orders.get(address):
            asked, fresh = orders[address].popleft(), dealer.answer(address, seconds)
            assert fresh in (asked, None)
            counted += fresh or []
        elif action == "drop" and address != WORKERS[0]:
            dealer.drop(address)
            orders.pop(address, None)
    assert sorted(counted) == [unit for units in ranges for unit in units]
    assert not dealer.unfinished


def test_chunks_follow_speed_and_shrink():
    dealer, sizes = Dealer([range(10**6)]), []
    fast, slow = WORKERS[:2]
    dealer.join(fast, 1e6, 1)
    dealer.join(slow, 1e5, 1)
    first = list(dealer.assignments(0))
    assert [(to, len(units)) for to, units in first] == [(fast, 10**5), (slow, 10**4)] * 2
    while not sizes or first:
        dealer.answer(fast, 0.1)
        first = list(dealer.assignments(0))
        sizes += [len(units) for _, units in first]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1] < sizes[0] / 10


def test_ten_thousand_workers():
    script = Path(__file__).parents[2] / "benchmarks" / "simulation.py"
    finished = python(script, "--json", "--costs", "5e-4", "5e-5")
    assert finished.returncode == 0, finished.stderr
    (result,) = json.loads(finished.stdout)
    assert result["workers"] == 10_000
    assert min(result["busy"], result["efficiency"]) >= 0.95
    assert 0 < result["checkpoint_bytes"] < 500_000
    assert result["objects"] < 200 * result["workers"]
