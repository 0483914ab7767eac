"""Warp on a GPU."""

import warp as wp
from harness import Contender

from peers import physics
from peers.task import Task
from peers.warp_events import Sums, generate

if not wp.is_cuda_available():
    raise ImportError("it found no CUDA device")


def threephoton(task: Task) -> Contender:
    out = wp.empty(-(-task.size // physics.CHUNK), Sums)
    return task.timed(
        lambda: wp.launch(generate, len(out), [0, task.size, physics.SEED, out]),
        lambda _: physics.outcome(out.numpy().sum(axis=0), task.size),
        wp.synchronize,
    )


JOBS = dict.fromkeys(("threephoton", "compile"), threephoton)
