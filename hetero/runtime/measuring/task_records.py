"""The tasks that a profile saw, and their graph in Graphviz's language."""

import itertools
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetero.host.files import replacing, require_writable
from hetero.runtime.launching.origin import Origin, file_and_line
from hetero.runtime.memory.sections import IN, INOUT, Extents, Sections

_FORMAT = 1
_COLOURS = 12

_identities: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
_numbers = itertools.count()

in_pool_task = ContextVar("in_pool_task", default=False)
"""Whether this thread is running a pool's task, which the pool has noted itself."""


@dataclass(eq=False)
class TaskRecord:
    """One launch. It keeps no memory alive."""

    name: str
    origin: Origin
    device: str
    """Where it ran; on a pool this is empty until then."""
    uses: Sequence[tuple[int, Extents, int]]
    """For each array, the `identity` of its memory, its extents, and its mode."""
    after: Sequence["TaskRecord"] = ()


def identity(memory: Any) -> int:
    """A number for an allocation that, unlike `id`, no later one gets."""
    return _identities.setdefault(memory, next(_numbers))


def note_task(
    profiles: Iterable[Any],
    name: str,
    origin: Origin,
    buffers: Sequence[Any],
    written: Sequence[int],
) -> None:
    """Tell the open profiles of a launch on a single device."""
    if in_pool_task.get():
        return
    uses = [
        (identity(buffer.allocation), buffer.extents, INOUT if slot in written else IN)
        for slot, buffer in enumerate(buffers)
    ]
    record = TaskRecord(name, origin, buffers[0].device.spec if buffers else "", uses)
    for profile in tuple(profiles):
        profile.tasks.append(record)


def edges(tasks: Sequence[TaskRecord]) -> Iterator[tuple[int, int]]:
    """The positions of each task and a later one that must wait for it, in the later's order."""
    arrays: defaultdict[int, Sections] = defaultdict(Sections)
    positions = {task: position for position, task in enumerate(tasks)}
    for task, position in positions.items():
        uses = [(arrays[memory].find(extents), mode) for memory, extents, mode in task.uses]
        earlier = {positions.get(other) for other in task.after}
        for section, mode in uses:
            for other in section.neighbours:
                earlier.update([other.writer, *(other.readers if mode != IN else ())])
        for section, mode in uses:
            section.use(position, mode)
        yield from ((first, position) for first in sorted(x for x in earlier if x is not None))


def write_graph(tasks: Sequence[TaskRecord], path: Path) -> None:
    """Write a DOT file with a node for each task, coloured by its kernel."""
    require_writable(path)
    lines = [
        f"// hetero task graph, format {_FORMAT}",
        "digraph tasks {",
        f"  node [shape=box, style=filled, colorscheme=set3{_COLOURS}];",
    ]
    colours: dict[str, int] = {}
    for position, task in enumerate(tasks):
        colour = colours.setdefault(task.name, len(colours) % _COLOURS + 1)
        lines.append(f"  {position} [label={_label(task)}, fillcolor={colour}];")
    lines += [f"  {first} -> {second};" for first, second in edges(tasks)]
    with replacing(path) as scratch:
        scratch.write_text("\n".join([*lines, "}\n"]), encoding="utf-8", errors="replace")


def _label(task: TaskRecord) -> str:
    parts = [task.name, task.device]
    if task.origin:
        file, line = file_and_line(task.origin)
        parts.append(f"{Path(file).name}:{line}")
    escaped = (part.replace("\\", "\\\\").replace('"', '\\"') for part in parts if part)
    return '"' + "\\n".join(escaped) + '"'
