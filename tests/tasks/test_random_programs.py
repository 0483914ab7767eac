"""Random programs on pools give what NumPy gives, one statement after another."""

import random
import time

import numpy as np
import pytest

import hetero as ht

from ..outside import required_device
from .pools import card, pool, worker

SHAPE = 8, 12
STEPS = 1, 1, 1, 2, -1


@ht.kernel
def blend(index, factor, x, y):
    y[index] = factor * y[index] + x[index]


@ht.kernel
def stamp(index, value, y):
    y[index] = value + 100 * index[0] + index[1]


def in_turn(_, x, y):
    """One index does it all, so that the views may overlap and the result is still defined."""
    for i in range(y.shape[0]):
        for j in range(y.shape[1]):
            y[i, j] += 3 * x[i, j] + 1
            x[i, j] ^= y[i, j] >> 3


@ht.host_task(x="inout", y="inout")
def host_in_turn(x, y, pause):
    time.sleep(pause)
    in_turn(0, x, y)


@ht.host_task(x="in", y="out")
def host_reverse(x, y, pause):
    time.sleep(pause)
    y[...] = x[::-1, ::-1].copy()


blend_into = ht.accumulating(blend, "y")
either_in_turn = ht.alternatives(
    in_turn, cpu=ht.host_task(x="inout", y="inout")(lambda x, y: in_turn(0, x, y))
)


def random_slice(generator, length, total, steps):
    step = generator.choice([x for x in steps if (length - 1) * abs(x) < total])
    cells = range(total)[::-1] if step < 0 else range(total)
    cells = cells[generator.randrange(total - max(length - 1, 0) * abs(step)) :: abs(step)][:length]
    return slice(cells.start, cells.stop if cells.stop >= 0 else None, cells.step)


def run_program(device, seed, column_steps=STEPS):
    generator = random.Random(seed)
    models = [np.arange(96).reshape(SHAPE) * (n + 1) for n in range(3)]
    buffers = [device.array(model) for model in models]
    events = []

    def view(shape):
        which = generator.randrange(len(models))
        key = tuple(map(random_slice, [generator] * 2, shape, SHAPE, (STEPS, column_steps)))
        return models[which][key], buffers[which][key]

    for _ in range(60):
        odd = generator.randint(0, 8), generator.randint(1, 12)
        shape = generator.choice([SHAPE, (2, 12), (4, 4), (7, 11), odd])
        (host_x, x), (host_y, y) = view(shape), view(shape)
        pause, step = generator.choice([0, 0, 0.001]), generator.randrange(10)
        if step < 3 and not np.shares_memory(host_x, host_y):
            host_y[...] = 3 * host_y + host_x
            launch = blend, shape, 3, x, y
        elif step < 4:
            in_turn(0, host_x, host_y)
            choices = [(in_turn, 1, x, y), (either_in_turn, 1, x, y)]
            launch = generator.choice([*choices, (host_in_turn, None, x, y, pause)])
        elif step < 6:
            value = generator.randrange(1000)
            host_y[...] = value + 100 * np.arange(shape[0])[:, None] + np.arange(shape[1])
            launch = stamp, shape, value, y
        elif step == 6:
            host_reverse(host_x, host_y, 0)
            launch = host_reverse, None, x, y, pause
        elif step == 7:
            host_y += host_x.copy()
            launch = blend_into, shape, 3, x, y
        elif step == 8:
            np.testing.assert_array_equal(x.numpy(), host_x, f"seed {seed}")
            continue
        else:
            host_x[...] = generator.randrange(1000)
            x.write(host_x)
            continue
        after = generator.sample(events, 1) if events and generator.random() < 0.1 else ()
        events.append(device.launch(*launch, after=after, priority=generator.randint(-1, 1)))
    for buffer, model in zip(buffers, models, strict=True):
        np.testing.assert_array_equal(buffer.numpy(), model, f"seed {seed}")
    device.wait()


def mixed():
    required_device("opencl")
    return ht.device("serial,numba,opencl")


POOLS = {
    "twins": pool,
    "mixed": mixed,
    "one card": lambda: pool(card()),
    "two cards and a cpu": lambda: pool(card(), card(backend="serial"), worker()),
    "cards that evict": lambda: pool(card(2000), card(2000)),
    "no pool": card,
}


@pytest.mark.parametrize("name", POOLS)
def test_a_program_equals_its_statements_in_order(name):
    device = POOLS[name]()
    for seed in range(15):
        # Each mix of column steps compiles every kernel again, which OpenCL is slow at.
        run_program(device, seed, (1,) if name == "mixed" else STEPS)


def test_the_same_on_real_cards():
    if not (cards := [info.spec for info in ht.devices() if info.kind == "gpu"]):
        pytest.skip("There is no GPU.")
    for specs in cards * 2, [*cards, "numba"]:
        for seed in range(10):
            run_program(ht.device(",".join(specs)), seed)
