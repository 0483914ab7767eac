"""Branches and loops on which neighbouring indices disagree, against plain Python."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer
from hetero.testing.kit.case import case, like_python


def _check(device: ht.Device, kernel: ht.Kernel, columns: int) -> None:
    """Run `kernel(i, n, a, out)` where all indices agree, where they differ, and on a lone one."""
    mixed = np.random.default_rng(0).integers(0, 30, 83)
    sevens, zeros = np.full(64, 7), np.zeros(33, int)
    for n, a in [(5, mixed), (0, mixed), (3, sevens), (2, zeros), (9, mixed[:1])]:
        like_python(device, kernel, len(a), n, a, np.full((len(a), columns), -1))


@ht.kernel
def _branches(i: Integer, n: Integer, a: Array, out: Array) -> None:
    x, y = a[i], 0
    if x > 20:
        y = x - 20
        if n > 2:
            out[i, 0] = y
        elif x % 2:
            y = -y
    elif x > 10:
        x, y = y + x * n, x
    elif n:
        out[i, 1] = x
    else:
        pass
    out[i, 2] = 100 * x + y
    if x == 7 or i == 40:
        return
    out[i, 3] = x if x < n else (-x if i % 2 else n)


@case()
def branches(device: ht.Device) -> None:
    _check(device, _branches, 4)


@ht.kernel
def _searches(i: Integer, n: Integer, a: Array, out: Array) -> None:
    x = a[i]
    for k in range(2, x):
        if x % k == 0:
            factor = k
            break
    else:
        factor = 0
    for limit in (3, 11, 20):
        left = x
        while left > limit:
            left -= n + 1
            if left % 5 == 0:
                break
        else:
            if left == limit:
                break
            continue
        out[i, 1] += left
    else:
        limit = 0
    out[i, 0] = 100 * factor + limit


@case()
def else_on_loops(device: ht.Device) -> None:
    _check(device, _searches, 2)


def _noted(out: Array, i: Integer, value: Integer) -> Integer:
    """Returns `value`, and leaves a trace of when and how often it was called."""
    out[i, 0] = 3 * out[i, 0] + value
    return value


@ht.kernel
def _short_circuits(i: Integer, n: Integer, a: Array, out: Array) -> None:
    j = i + 1
    out[i, 1] = j < len(a) and a[j] > 0
    out[i, 2] = j >= len(a) or a[j] > 9
    out[i, 3] = a[j + 5] if j + 5 < len(a) else -7
    out[i, 4] = n < _noted(out, i, a[i]) < _noted(out, i, 20)
    out[i, 5] = (a[i] % 3 and _noted(out, i, a[i] % 2)) or _noted(out, i, a[i] + 1)
    out[i, _noted(out, i, 6)] += _noted(out, i, a[i])
    out[i, 7] = any(_noted(out, i, a[i] % k) == 0 for k in (2, 3, 5))
    if (half := a[i] // 2) > n and not half % 2:
        out[i, 8] = half


@case()
def short_circuits_and_side_effects(device: ht.Device) -> None:
    _check(device, _short_circuits, 9)


@ht.kernel
def _while_loops(i: Integer, n: Integer, a: Array, out: Array) -> None:
    x, steps = a[i] + 1, 0
    while x != 1:
        x = 3 * x + 1 if x % 2 else x // 2
        steps += 1
    out[i, 0] = steps
    previous, current, count = 0, 1, 0
    while True:
        previous, current = current, previous + current
        count += 1
        if current % 2:
            out[i, 1] = current
            continue
        if current > a[i] * n:
            break
        out[i, 2] += count
    out[i, 3] = 1000 * previous + count


@case()
def while_loops(device: ht.Device) -> None:
    _check(device, _while_loops, 4)


@ht.kernel
def _for_loops(i: Integer, n: Integer, a: Array, out: Array) -> None:
    total = 0
    for k in range(a[i] + 1):
        total += k * k % 11  # with no closed form, so that a compiler keeps the loop
    out[i, 0], out[i, 1] = total, k
    while k > 3:
        k -= 4
    out[i, 2] = k
    for start, stop, step in ((a[i], n, -3), (n, a[i], 2), (0, 40, a[i] + 1), (9, -9, -n - 1)):
        for k in range(start, stop, step):
            total = 3 * total % 1009 + k
    out[i, 3] = total
    stop = n
    for k in range(stop):
        stop, k = stop + 1, k + 10  # neither changes the trips that remain
        out[i, 4] = 3 * out[i, 4] + k
    for position, k in enumerate(reversed(range(a[i] % 4))):
        out[i, 5] = 3 * out[i, 5] + 10 * position + k


@case()
def for_loops(device: ht.Device) -> None:
    _check(device, _for_loops, 6)


def _first_factor(x: Integer) -> Integer:
    for k in range(2, x):
        if k * k > x:
            break
        if x % k == 0:
            return k
    return 0


@ht.kernel
def _nested_exits(i: Integer, n: Integer, a: Array, out: Array) -> None:
    seen = 0
    for row in range(n + 3):
        if (row + a[i]) % 4 == 0:
            out[i, 0] += row
            continue
        for column in range(100):
            if column > a[i]:
                break
            if column == row:
                continue
            seen += _first_factor(column + row)
            if seen > 90:
                out[i, 1] = 100 * row + column
                return
        if row * a[i] > 50:
            break
        out[i, 2] = seen
    for k in (1, 2, 3, 4):
        if a[i] % 5 == k:
            break
        if a[i] % 2 == k % 2:
            continue
        seen += 1000 * k
    out[i, 3], out[i, 4] = 10 * seen + k, row


@case()
def nested_exits(device: ht.Device) -> None:
    _check(device, _nested_exits, 5)


@ht.kernel
def _idle_lanes(i: Integer, n: Integer, a: Array, out: Array) -> None:
    """What an index does not run must do no harm, though its neighbours in a vector run it."""
    if a[i] > 0:
        out[i, 0] = 1000 // a[i]
    if a[i] > 1000:
        out[i, 1] = a[2**40] + a[i + n * 2**33]
        while n > -1:
            out[i, 1] += 1
    if i == 0:
        out[0, 2] = n
    x = a[i]
    if x % 2 == 0:
        while x != 0:  # would never end for an odd x
            x -= 2
            out[i, 3] += 1


@case()
def idle_lanes(device: ht.Device) -> None:
    _check(device, _idle_lanes, 4)
