"""hetero's own generator, whose squared amplitudes are in closed form."""

from harness import Contender

from hetero_apps.threephoton import Parameters, generate
from peers.in_hetero import device_for
from peers.task import Task


def threephoton(task: Task) -> Contender:
    device, parameters = device_for(task.kind, task.fast), Parameters(events=task.size)
    return task.timed(
        lambda: generate(parameters, device),
        lambda result: (result.selected, result.cross_section.value),
    )


JOBS = dict.fromkeys(("threephoton", "compile"), threephoton)
