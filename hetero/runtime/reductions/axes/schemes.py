"""Chooses a harness from the lengths and the strides, and cuts the work into groups for it.

Nothing here can change a result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from hetero.compiler.target import Target
from hetero.language.types import Function
from hetero.runtime.reductions.axes import on_cores, on_threads
from hetero.runtime.reductions.axes.fold import Cut, Style
from hetero.runtime.reductions.axes.lines import AxisReduction, Patch, power_of_two
from hetero.runtime.reductions.harness import BLOCK, STRANDS

_LOADS = 8
"""So many that a thread has under way keep a GPU's memory busy."""
_ITEMS = 256
_REGISTERS = 64, 48
_THREADS_A_WIDTH = 256
"""A GPU is full with so many threads for each group that it runs at once."""
_MOST_PIECES = 1 << 16
"""Where one thread runs a group, lines are cut until their pieces are about so many in all."""
_GROUPS_A_THREAD = 4
_LEAST_WORK = 1 << 14
"""The indices that make a group worth a thread's while."""
_FEWEST_COLUMNS = 8
"""Fewer are folded one by one."""
_WIDTHS = 32, 128, 512, 4096
"""The items of a group that folds columns."""
_STREAMS = 4
"""The rows that it reads at a time."""
_ROOM_BYTES = 3 << 18
_DEPTHS = 8, 16, 56


@dataclass(frozen=True)
class Scheme:
    harness: Function
    style: Style
    target: Target
    items: int = 1
    """In a group."""
    parts: int = 1
    """The leaves in a stretch."""
    span: int = 1
    width: int = 1
    """The cells that a group takes; on a GPU, the pieces."""
    registers: int = 0
    """A cap that is worth setting, on a device that can."""

    def cut(self, patch: Patch) -> tuple[Cut, int]:
        """And the number of groups."""
        cells, stretches = patch
        first, last = stretches.start * self.parts, stretches.stop * self.parts
        pieces = -(-(last - first) // self.span)
        bounds = cells.start, cells.stop, first, last
        cut = Cut(*bounds, self.span, pieces, self.width, self.style.strands // self.parts)
        if self.target.work_items:
            return cut, -(-len(cells) * pieces // self.width)
        return cut, -(-len(cells) // self.width) * pieces


def plain_style(lines: AxisReduction) -> Style:
    places = (*lines.kept, *lines.folded)
    order = tuple(map(places.index, range(len(places))))
    return Style(order, lines.strands, is_one_block=lines.per_row == 1)


def scheme_for(
    lines: AxisReduction,
    fastest: int,
    target: Target,
    width: int,
    record_bytes: int,
    is_light: Callable[[], bool],
) -> Scheme:
    """`width` is the queue's. A kernel that `is_light` may be unrolled, and called needlessly."""
    is_across = fastest in lines.kept
    if target.work_items:
        threads = width * _THREADS_A_WIDTH
        return _for_threads(lines, is_across, target, threads, record_bytes, is_light())
    if fastest == lines.kept[-1] and lines.shape[-1] >= _FEWEST_COLUMNS:
        rounds = min(_STREAMS, power_of_two(-(-lines.length // lines.strands))) * is_light()
        return _across(lines, target, width * _GROUPS_A_THREAD, _ROOM_BYTES // record_bytes, rounds)

    style, length = plain_style(lines), min(lines.length, BLOCK)
    style = style._replace(has_batches=lines.length > lines.strands)
    if lines.strands == 1 and (lines.stretches > 1 or is_light()):
        target = replace(target, lanes=1)  # gathers would cost more than vectors save
        style = style._replace(length=length)
    span = _span(
        lines.stretches, max(lines.cells * lines.stretches // _MOST_PIECES, _LEAST_WORK // length)
    )
    cells = max(_LEAST_WORK // (span * length), lines.shape[-1] if is_across else 1, 1)
    cells = min(cells, -(-lines.cells * -(-lines.stretches // span) // (width * _GROUPS_A_THREAD)))
    is_short = lines.strands == lines.stretches == 1
    harness = on_cores.short_lines if is_short else on_cores.along_lines
    cells = max(cells, target.lanes) if is_short else cells
    style = style._replace(depth=_depth(span))
    return Scheme(harness, style, target, lines.strands, 1, span, cells)


def _across(lines: AxisReduction, target: Target, groups: int, room: int, rounds: int) -> Scheme:
    """A group has `room` for so many totals."""
    columns, strands, work = lines.shape[-1], lines.strands, lines.count // lines.cells
    items = next((x for x in _WIDTHS if x >= columns), _WIDTHS[-1])
    # Rows that are short are read in order, which takes a total for each strand.
    is_narrow = items < _WIDTHS[-1] and (items == _WIDTHS[0] or lines.length >= 8 * strands)
    each = strands if is_narrow and (strands + _DEPTHS[-1]) * items <= room else 1
    if each == 1 < strands and lines.length <= rounds * strands:
        each = _LOADS // rounds
    count = lines.stretches * strands // each
    while items * (each + _depth(power_of_two(count))) > room:
        items //= 2
    if columns <= items:
        width = columns * max(1, _LEAST_WORK // (columns * work))
    else:
        even = -(-columns // -(-columns // items) // _WIDTHS[0]) * _WIDTHS[0]
        width = even if items * work > _LEAST_WORK else items * (_LEAST_WORK // (items * work))
    tiles = -(-lines.cells // width)
    pieces = max(1, min(groups // tiles, lines.count // (tiles * _LEAST_WORK)))
    span = _span(count, count // (2 * pieces - 1))
    style = plain_style(lines)._replace(each=each, rounds=rounds, depth=_depth(span))
    target = replace(target, max_group_size=max(items, target.max_group_size))  # no real limit
    return Scheme(on_cores.across_lines, style, target, items, strands // each, span, width)


def _for_threads(
    lines: AxisReduction,
    is_across: bool,
    target: Target,
    threads: int,
    record_bytes: int,
    is_light: bool,
) -> Scheme:
    style, strands = plain_style(lines), lines.strands
    items = min(_ITEMS, target.max_group_size)
    has_room = (items + items // 4) * record_bytes <= target.local_bytes
    is_team = strands > 1 and not is_across and items >= STRANDS and has_room
    if is_light and strands == 1:
        style = style._replace(length=lines.length)
    elif is_light:
        style = _unrolled(style, lines, _strands_for_each(lines, is_team, threads))
    registers = 0
    if style.rounds and record_bytes <= 8:  # more groups at once hide their starts
        registers = _REGISTERS[not style.has_batches and record_bytes <= 4]
    sharers = strands // style.each
    parts = 1 if is_team else sharers
    count = lines.stretches * parts
    span = _span(count, lines.cells * count // (4 * threads))
    style = style._replace(is_one_piece=count <= span, depth=_depth(span))
    if is_team:
        return Scheme(
            on_threads.by_teams, style, target, items, 1, span, items // sharers, registers
        )
    return Scheme(on_threads.by_threads, style, target, items, parts, span, items, registers)


def _strands_for_each(lines: AxisReduction, is_team: bool, threads: int) -> int:
    """Many share the cost of a thread's start, if there are threads enough."""
    length, strands = lines.length, lines.strands
    if is_team:
        return 1 if length >= 4096 else 4 if length >= 1024 else 8 if length > 256 else strands // 8
    most = 16 if length <= 256 else 8
    possible = lines.cells * lines.stretches * strands // threads
    return min(most, max(2, power_of_two(possible)))


def _unrolled(style: Style, lines: AxisReduction, each: int) -> Style:
    rounds = max(1, _LOADS // each) if lines.length >= style.strands * _LOADS // each else 1
    batch, gap = style.strands * rounds, style.strands // each
    left = lines.length % batch
    rest = left // gap if style.is_one_block else 0, -(-left // gap)
    return style._replace(each=each, rounds=rounds, has_batches=lines.length >= batch, rest=rest)


def _span(count: int, wanted: int) -> int:
    return power_of_two(min(count, wanted))


def _depth(span: int) -> int:
    return 0 if span == 1 else next(x for x in _DEPTHS if span < 1 << x)
