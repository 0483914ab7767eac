"""What the runtime needs to know of a program. It is plain data, which the disk cache keeps."""

from dataclasses import dataclass
from typing import Any

import msgspec

import hetero.errors
from hetero.compiler import ir
from hetero.compiler.faults import Site
from hetero.compiler.frontend import Traced
from hetero.compiler.lowering.extras import extras_of
from hetero.compiler.narrowing import first_float64
from hetero.compiler.races.analysis import Hazards
from hetero.compiler.races.claims import RACE, Ledger
from hetero.compiler.steadiness import is_steady
from hetero.compiler.teams.survey import Rows, Survey


@dataclass(frozen=True)
class Facts:
    memories: int
    scalars: tuple[ir.Type, ...]
    """The arguments, before lowering adds any."""
    read: tuple[int, ...]
    written: tuple[int, ...]
    """Which of the array arguments the kernel may read, and may change."""
    sites: tuple[Site, ...]
    bounded: bool
    """Whether the user's code is free of run-time loops."""
    steady: bool
    """Whether launches with equal integer arguments take much the same time."""
    operations: int
    types: frozenset[ir.Type]
    """Those in which the kernel computes."""
    float64_at: ir.Span | None
    """One line that computes in float64."""
    bytes_in: dict[str, int]
    """How much memory the kernel declares in each of the IR's spaces."""
    tables: tuple[bytes, ...]
    scratch_types: int
    team_bytes: int
    scratch_bytes: int
    """What a launch passes after the arguments; see `lowering.extras`."""
    hazards: Hazards
    """The races that can't be ruled out, whatever the launch, if no arguments overlap."""
    ledger: Ledger | None
    """If the program makes claims: their form. The last memories and scalars are then for those."""
    rows: Rows | None
    """If a team could run each index: what it would share."""

    @property
    def arguments(self) -> int:
        """How many of the memories are the harness's and the kernel's."""
        return self.memories - (self.ledger.memories if self.ledger else 0)


def facts_of(
    traced: Traced,
    function: ir.Function,
    placed: ir.Function,
    hazards: Hazards,
    ledger: Ledger | None,
) -> Facts:
    """`function` is the traced one, without its dead code. `placed` is what will be lowered."""
    statements = tuple(ir.walk(function.body))
    values = [x for x in statements if isinstance(x, ir.Value)]

    def slots(accesses: Any) -> tuple[int, ...]:
        memories = set(map(ir.accessed, accesses))
        return tuple(k for k, x in enumerate(function.memories) if x in memories)

    bytes_in = dict.fromkeys(("local", "private", "item"), 0)
    for memory in set(map(ir.accessed, ir.walk(placed.body))):
        if memory and memory.space in bytes_in:
            bytes_in[memory.space] += memory.size * memory.type.bits // 8
    extras = extras_of(placed)
    return Facts(
        memories=len(function.memories),
        scalars=traced.function.scalars + function.scalars[len(traced.function.scalars) :],
        read=slots(values),
        written=slots(filter(ir.writes, statements)),
        sites=(*traced.sites, RACE),
        bounded=traced.bounded,
        steady=traced.bounded or is_steady(function),
        operations=max(1, len(statements)),
        types=frozenset(x.type for s in statements for x in ir.operands(s))
        | {x.type for x in values},
        float64_at=first_float64(function),
        bytes_in=bytes_in,
        tables=tuple(table.contents for table in extras.tables),
        scratch_types=len(extras.scratch_types),
        team_bytes=extras.team_bytes,
        scratch_bytes=extras.scratch_bytes,
        hazards=hazards,
        ledger=ledger,
        rows=None if ledger or traced.bounded else Survey(function).rows(),
    )


def encode(facts: Facts) -> bytes:
    return msgspec.json.encode(facts, enc_hook=lambda error: error.__name__)


def decode(data: bytes) -> Facts:
    return msgspec.json.decode(
        data, type=Facts, dec_hook=lambda _, name: getattr(hetero.errors, name)
    )
