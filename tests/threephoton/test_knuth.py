"""The original program's stream, jumps and all, against its recurrence taken step by step."""

import pytest

from hetero_apps.threephoton import knuth


@pytest.fixture(scope="module")
def stream():
    x = {55: 234612947}
    j, k = x[55], 1
    for i in range(1, 55):
        x[21 * i % 55] = k
        j, k = k, (j - k) % 10**9
    for m in range(56, 55 * 2000 + 1):
        x[m] = (x[m - 55] - x[m - 24]) % 10**9
    return [x[last - back] for last in range(605, len(x) + 1, 55) for back in range(55)]


def test_first_numbers():
    first = [0.22650109, 0.56812109, 0.68528321, 0.94123979]
    assert knuth.numbers(0, 4) * 1e-9 == pytest.approx(first, abs=5e-9)


@pytest.mark.parametrize("start", [0, 1, 54, 55, 7039, 61_234])
@pytest.mark.parametrize("count", [0, 1, 7040, 40_001])
def test_any_stretch(stream, start, count):
    assert knuth.numbers(start, count).tolist() == stream[start : start + count]


def test_far_jumps_overlap():
    far = 12 * 2**47
    assert knuth.numbers(far, 9000)[8900:].tolist() == knuth.numbers(far + 8900, 100).tolist()
