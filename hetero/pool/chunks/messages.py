"""What the master and the workers tell each other."""

from dataclasses import dataclass
from typing import TypeAlias

from hetero.compiler.identity.jobs import Identity
from hetero.pool.chunks.dealer import Address
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.shares import Share


@dataclass(frozen=True)
class Ready:
    """A device has compiled the kernel."""

    sender: Address
    job: Identity
    """What its rank was asked to reduce; empty in a single process."""
    spec: str
    rate: float
    grain: int
    compile_seconds: float


@dataclass(frozen=True)
class Done:
    """A device's answer to its oldest order. Between ranks, the result travels as bytes."""

    sender: Address
    result: Partial | bytes | Exception
    """Or the kernel's fault."""
    seconds: float


@dataclass(frozen=True)
class Broken:
    """A device has failed, and will say no more."""

    sender: Address
    spec: str
    cause: str
    is_unsuited: bool = False
    """Whether it only lacks what this kernel needs."""


@dataclass(frozen=True)
class Failed:
    """The reduction ends with this error, on every rank."""

    error: BaseException
    relayed: bool = False
    """Whether it comes from another rank."""


@dataclass(frozen=True)
class Order:
    """Work for one of a rank's devices."""

    member: int
    units: range


@dataclass(frozen=True)
class Outcome:
    """The master's last word to a rank, unless that is `Failed`."""

    job: Identity
    result: bytes
    shares: tuple[Share, ...]


@dataclass(frozen=True)
class Receipt:
    """A rank has had the last word on a reduction."""


@dataclass(frozen=True)
class Farewell:
    """A rank's program has ended."""


Report: TypeAlias = Ready | Done | Broken | Failed
"""All that the master hears."""
