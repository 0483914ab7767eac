"""Chooses who runs each index of a launch; see `hetero.compiler.teams`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hetero.compiler.premises import Premises, Question, capacity
from hetero.compiler.target import Target
from hetero.compiler.teams.survey import COSTLY, Rows
from hetero.language.arrays.engine import BLOCK, SHORT, STRANDS

_SMALLEST, _WARP = 8, 32
_GROUP = 128
"""The threads in a group of several teams."""
_CELLS = 3 * _GROUP
"""The most totals and elements that such a group shows at once."""
_BUSY = 1 << 16
"""So many threads, each with several loads under way, keep a GPU's memory busy."""
_TURNS = 32
"""A team grows when its members would have more turns each."""
_REGISTERS = {8: 64, 32: 40, 128: 40, 512: 64}
"""Small kernels mostly wait for memory, and so gain by having many threads at once."""
_CROWD = 64
"""So many indices fill the lanes of a CPU's threads."""
_WORTH = 2
"""A team repeats what it doesn't share, so it must share so many times as much."""
_RAGGED = 32
"""The guess at a length that depends on the data."""
_STRANDS_BYTES, _STRIP_BYTES = 1 << 14, 200 << 10
"""The local memory that a CPU sets aside for folds along rows, and for those down columns."""
_STRIP = 256
"""The indices that fill a strip."""


def with_teams(target: Target, rows: Rows, indices: int, scalars: Sequence[Any]) -> Target:
    """The target itself, if each index had better run alone."""
    length = max((x.given(scalars) for x in rows.lengths), default=0)
    for_totals = _CELLS * rows.total_bytes if target.work_items else _STRANDS_BYTES
    room = target.local_bytes - for_totals
    if not target.has_teams or (length <= SHORT and not rows.is_ragged) or room < 0:
        return target
    if rows.kept_bytes > room:
        found = with_teams(target, replace(rows, kept_bytes=0), indices, scalars)
        return replace(found, team_in_scratch=found.team > 1)
    is_crowd = indices >= (_BUSY if target.work_items else _CROWD)
    if is_crowd and max(length, _RAGGED * rows.is_ragged) * sum(rows.turns) < _WORTH * rows.solo:
        return target
    if not target.work_items:
        is_crossed = rows.is_strided and not (rows.has_strips and room >= _STRIP_BYTES)
        return target if is_crossed else replace(target, team=target.lanes)
    team = _threads_for(rows, length, indices)
    if not target.sub_group and team < _WARP:
        team = _WARP if length > 2 * _WARP or indices < _BUSY else 1
    if team == 1 or target.max_group_size < _GROUP:
        return target
    if team > target.max_group_size or rows.kept_bytes + team * rows.total_bytes > room:
        team = min(team, _GROUP)
    while team <= target.sub_group and _GROUP // team * rows.kept_bytes > room:
        team *= 4
    is_small = max(rows.turns) <= COSTLY and rows.solo <= 2 * COSTLY
    if target.sub_group and is_small and not rows.is_strided and indices * team >= _BUSY:
        target = replace(target, registers=target.registers or _REGISTERS.get(team, 0))
    return replace(target, team=team, group_size=_GROUP // team if team <= target.sub_group else 1)


def _threads_for(rows: Rows, length: int, indices: int) -> int:
    if rows.is_strided and indices >= _BUSY and length < 2 * _WARP:
        return 1
    team = _WARP if max(rows.turns) > COSTLY else _SMALLEST
    if rows.is_strided:  # the smaller the teams, the more of a warp's loads are neighbours
        wanted = min(length or STRANDS, _BUSY // 4 // max(indices, 1))
    else:
        filling = min(STRANDS if rows.is_ragged else length // 4, _BUSY // max(indices, 1))
        wanted = max(length // _TURNS, filling)
    while team < min(wanted, STRANDS):
        team *= 4
    is_few = indices <= 2 * _WARP if rows.is_strided else indices * team < 4 * _BUSY
    if team == STRANDS and length > 2 * BLOCK and is_few:
        return 4 * STRANDS
    return team


def narrowest(rows: Rows | None, indices: int, threads: int) -> int:
    """The fewest indices for a group of a CPU that has teams."""
    if not (rows and rows.is_strided):
        return 1
    return min(_STRIP, 1 << max(SHORT - 1, (indices - 1) // threads).bit_length())


def grounds(rows: Rows, scalars: Sequence[Any]) -> Premises:
    """While these hold, the choice is good enough."""
    places = sorted({place for length in rows.lengths for place in length.scalars})
    return tuple((Question("capacity", place), capacity(scalars[place])) for place in places)
