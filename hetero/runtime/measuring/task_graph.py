"""The tasks that a profile saw, as a graph in Graphviz's language."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from hetero.host.files import replacing, require_writable
from hetero.runtime.commands.observers import TaskRecord
from hetero.runtime.commands.origin import file_and_line
from hetero.runtime.memory.sections import IN, Extents, Sections

Use: TypeAlias = tuple[object, Extents, int]
"""A token for an array's memory, its extents, and its mode."""

_FORMAT = 1
_COLOURS = 12


def edges(tasks: Mapping[TaskRecord, Sequence[Use]]) -> Iterator[tuple[int, int]]:
    """The positions of each task and a later one that must wait for it, in the later's order."""
    arrays: defaultdict[object, Sections] = defaultdict(Sections)
    positions = {task: position for position, task in enumerate(tasks)}
    for task, position in positions.items():
        uses = [(arrays[memory].find(extents), mode) for memory, extents, mode in tasks[task]]
        earlier = {positions.get(other) for other in task.after}
        for section, mode in uses:
            for other in section.neighbours:
                earlier.update([other.writer, *(other.readers if mode != IN else ())])
        for section, mode in uses:
            section.use(position, mode)
        yield from ((first, position) for first in sorted(x for x in earlier if x is not None))


def write_graph(tasks: Mapping[TaskRecord, Sequence[Use]], path: Path) -> None:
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
