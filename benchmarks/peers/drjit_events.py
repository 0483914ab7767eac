"""The γγγ generator in Dr.Jit, for either of its backends."""

from types import ModuleType
from typing import Any

import drjit as dr
from harness import Contender

from peers import physics, traced
from peers.task import Task


def _uniforms(xp: ModuleType, event: Any, draw: int, seed: Any) -> list[Any]:
    word = xp.UInt32
    words = [word(event), word(event >> 32), word(draw), word(0)]
    key = [word(seed), word(seed >> 32)]
    for _ in range(10):
        first, second = map(dr.mul_wide, words[::2], map(word, physics.MULTIPLIERS))
        high = word(second >> 32) ^ words[1] ^ key[0], word(first >> 32) ^ words[3] ^ key[1]
        words = [high[0], word(second), high[1], word(first)]
        key = [half + step for half, step in zip(key, physics.KEY_STEPS, strict=True)]
    return [(xp.Float64(x) + 0.5) * physics.WORD_TO_UNIT for x in words]


def threephoton(xp: ModuleType, lanes: int, task: Task) -> Contender:
    """`xp` has the backend's types. Each lane runs a loop over its share of the events."""
    library = traced.Library(
        dr.sqrt,
        dr.log,
        dr.sincos,
        lambda a, b: dr.dot(xp.Array3f64(a), xp.Array3f64(b)),
        xp.Complex2f64,
        lambda on, x: dr.select(on, xp.Float64(x), 0),
    )

    def generate() -> list[float]:
        events, seed = dr.opaque(xp.UInt64, task.size), dr.opaque(xp.UInt64, physics.SEED)

        def step(event: Any, sums: list[Any]) -> tuple[Any, list[Any]]:
            draws = [_uniforms(xp, event, draw, seed) for draw in range(3)]
            shares = traced.event_sums(library, draws, xp.Bool(True))
            return event + lanes, [a + b for a, b in zip(sums, shares, strict=True)]

        zeros = [dr.zeros(xp.Float64, lanes) for _ in range(physics.SUMS)]
        start = dr.arange(xp.UInt64, lanes), zeros
        _, sums = dr.while_loop(start, lambda event, _: event < events, step, mode="symbolic")
        dr.eval(sums)
        return [dr.sum(x)[0] for x in sums]

    return task.timed(generate, lambda sums: physics.outcome(sums, task.size))
