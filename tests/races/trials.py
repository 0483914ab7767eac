"""Holds devices to the oracle: a racy launch is an error, and any other gives Python's result."""

import itertools
import runpy
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import hetero as ht
from hetero.runtime.races import rehearsal

from .oracle import EITHER, RACY, Run
from .programs import Writer, arguments

_HEADER = "import numpy as np\nimport hetero as ht\n\n\n"
_LAUNCHES = 3
"""Of each kernel, with other views and data, since what was learnt from one must not mislead."""


def expected(program, seed):
    """The verdict, the memory and the results of plain Python; None if a subscript is astray."""
    memory, make = arguments(program, seed)
    try:
        run = Run(program.source, program.space, make(memory))
    except IndexError:
        return None
    return run.verdict(), memory, run.results


def drawn(seed, wanted):
    """The first program, from a seed on, whose first launch has the `wanted` verdict."""
    for attempt in range(1000 * seed, 1000 * (seed + 1)):
        program = Writer(attempt).program()
        if (first := expected(program, attempt)) and first[0] == wanted:
            return program, attempt, first
    raise AssertionError(f"Seed {seed} gives no {wanted} kernel.")


def problem_with(specs, wanted, seed):
    """What went wrong with the kernel of a seed, or None."""
    shares = (spec.partition("@") for spec in specs)
    specs = [spec for spec, _, every in shares if seed % int(every or 1) == 0]
    program, start, first = drawn(seed, wanted)
    others = range(start + 1, start + (2 if program.reduces else _LAUNCHES))
    launches = [(start, first), *((k, expected(program, k)) for k in others), (start, first)]
    rehearsing = mock.patch.object(rehearsal, "FEWEST_INDICES", 0)  # even for the shortest
    with tempfile.TemporaryDirectory() as folder, rehearsing:
        path = Path(folder, "drawn.py")
        path.write_text(_HEADER + program.source)
        kernel = runpy.run_path(str(path))["kernel"]
        for spec, (data, outcome) in itertools.product(specs, launches):
            if outcome and (problem := _launched(ht.device(spec), kernel, program, data, *outcome)):
                given = arguments(program, data)[1](outcome[1])
                views = [
                    (x.dtype.name, x.ctypes.data - outcome[1].ctypes.data, x.strides)
                    for x in given[2:]
                ]
                return f"{spec}: {problem}\n{program.source}\n{program.space}, {given[0]}, {views}"
    return None


def _launched(device, kernel, program, seed, verdict, wanted, results):
    memory, make = arguments(program, seed)
    total = None
    try:
        if program.reduces:  # with progress, it goes in chunks
            total = device.reduce(kernel, program.space, *make(memory), progress=lambda *_: None)
        else:
            device.launch(kernel, program.space, *make(memory))
    except ht.RaceError as error:
        return None if verdict in (RACY, EITHER) else f"a race-free launch is refused: {error}"
    except ht.HeteroError as error:  # what a race has spoilt may do that first
        return None if verdict == RACY and isinstance(error, ht.LaunchError) else str(error)
    if verdict == RACY:
        return "a race goes unnoticed"
    is_right = np.array_equal(memory, wanted) and (total is None or total == sum(results))
    return None if is_right else f"a {verdict} launch gives another result than Python's"
