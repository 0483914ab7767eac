"""The front end's entry: binds a launch's arguments, traces, and words the refusals."""

import gc
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hetero.compiler import ir, signature
from hetero.compiler.exactness.demand import settle_demands
from hetero.compiler.faults import MAX_KEY, Site
from hetero.compiler.frontend import arrays, calls, claims, forms, marking, sharing
from hetero.compiler.frontend.array_values.engine import TracingEngine
from hetero.compiler.frontend.array_values.ledger import Findings
from hetero.compiler.frontend.casts import number
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import (
    Array,
    Group,
    Refusal,
    ShapeRefusal,
    machine_type,
    require_plain,
)
from hetero.compiler.identity.account import Account
from hetero.compiler.notes import Notes
from hetero.compiler.premises import Oracle, Premises, for_any_launch
from hetero.compiler.races.analysis import Watch
from hetero.compiler.signature import ArrayType, Parameter
from hetero.compiler.source import quote, span_of
from hetero.errors import KernelError, KernelShapeError
from hetero.language import mathlib
from hetero.language.arrays.engine import UnsupportedError
from hetero.language.groups import Shape
from hetero.language.promotion import BOOLEAN, rank

_LONGEST_CHAIN = 12
_OBJECTS = "function", "kernel", "parameters"


@dataclass(frozen=True)
class Call:
    """What each group of a launch runs: `function(group, *arguments)`."""

    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    group_size: Shape
    kernel: Callable[..., Any]
    """The user's function, which `function` wraps."""
    layouts: tuple[int, ...] = ()
    """For each of the last few arrays, how many arrays back one has the same extents; or 0."""
    watch: Watch | None = None
    """What this variant does about races that could not be ruled out."""
    premises: Premises = ()
    """What is taken for granted about the values of the arguments."""

    def constants(self) -> list[Any]:
        """The objects that the front end begins with."""
        return [self.function, self.kernel, *signature.constants(self.parameters)]

    def context(self) -> list[str]:
        """All else about the call, in words that any process would choose."""
        others = [x for name, x in vars(self).items() if name not in _OBJECTS]
        return [*map(signature.outline, self.parameters), repr(others)]


@dataclass(frozen=True)
class Traced:
    """A checked call, as IR that still has `Items` and `Check`."""

    function: ir.Function
    result: forms.Form
    sites: tuple[Site, ...]
    account: Account
    notes: Notes
    bounded: bool
    premises: Premises


def trace(
    call: Call,
    oracle: Oracle | None = None,
    *,
    checked: bool,
    native_math: frozenset[str] = frozenset(),
) -> Traced:
    """Check a call and build its IR, or raise `KernelError`.

    `oracle` answers for one launch, unless the call states its premises.
    """
    findings = Findings(
        dict(call.premises).__getitem__ if call.premises else oracle or for_any_launch
    )
    while True:
        try:
            with _no_collections():
                traced = _run(call, findings, checked, native_math)
        except KernelError:
            if not findings.call_for_another_run():
                raise
        else:
            if not findings.call_for_another_run():
                return traced


@contextmanager
def _no_collections() -> Iterator[None]:
    """Nearly all that a run makes stays in use, so searches for cycles only add a quarter to it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _run(call: Call, findings: Findings, checked: bool, native_math: frozenset[str]) -> Traced:
    native = {mathlib.REAL[name]: name for name in native_math & mathlib.REAL.keys()}
    t = Tracer(call.kernel, Account(call.constants()), checked, native)
    t.arrays = engine = TracingEngine(t, findings)
    scalars: list[ir.Type] = []
    counts = [signature.scalar_count(parameter) for parameter in call.parameters]
    extents: list[list[ir.Value]] = []
    *others, own = [len([*signature.array_names(x, "")]) for x in call.parameters]
    unknown = sum(others) + own - len(call.layouts)
    layouts = itertools.chain(itertools.repeat(0, unknown), call.layouts)

    def argument(parameter: Parameter) -> Any:
        types = signature.slots(parameter)
        values = [ir.Value("scalar", x, (), k) for k, x in enumerate(types, len(scalars))]
        if len(scalars) >= sum(counts[:-1]):
            values = engine.declared(parameter, values, len(scalars) - sum(counts))
        scalars.extend(types)
        if isinstance(parameter, ArrayType):
            values = extents[-back] if (back := next(layouts)) else values
            extents.append(values)
        value = _argument(t, parameter, values)
        if isinstance(value, Array) and len(extents) > sum(others):
            sharing.argument(t, value)
        return value

    arguments = [signature.build(parameter, argument) for parameter in call.parameters]
    engine.declare_memories(len([*signature.array_names(call.parameters[-1], "")]))
    group = t.ir.effect("group", ir.I64)
    arguments.insert(0, Group(number(int, group), None, call.group_size, group))
    try:
        for cls in signature.tuple_classes(call.parameters):
            require_plain(cls)
        result = calls.call(t, call.function, arguments)
        claims.require_unshared(t.ir.body)
        engine.check_guesses()
    except Refusal as refusal:
        error = KernelShapeError if isinstance(refusal, ShapeRefusal) else KernelError
        raise error(*_worded(t, call, str(refusal), refusal.span).args) from None
    except UnsupportedError as refusal:
        raise _worded(t, call, str(refusal), None) from None
    except RecursionError:
        raise _worded(t, call, "This nests too deeply. Split it into statements", None) from None
    function = ir.Function(tuple(t.memories), tuple(scalars), t.ir.body)
    notes = Notes.gather(t.notes + settle_demands(t.ir.body))
    form, premises = forms.form_of(result), tuple(sorted(findings.answers.items()))
    return Traced(function, form, tuple(t.sites), t.account, notes, t.bounded, premises)


def _argument(t: Tracer, parameter: Parameter, values: list[ir.Value]) -> Any:
    if isinstance(parameter, ArrayType):
        t.memories.append(ir.Memory("global", arrays.cell_type(parameter.kind)))
        offset, *extents = values
        shape, strides = extents[: parameter.ndim], extents[parameter.ndim :]
        for length in shape:
            marking.known(t, length, 0, MAX_KEY)
        if parameter.contiguous and strides:
            strides[-1] = t.ir.constant(1)
        return Array(parameter.kind, t.memories[-1], offset, tuple(shape), tuple(strides))
    if rank(parameter) == BOOLEAN:
        return number(parameter, t.ir.op("ne", values[0], 0))
    return number(parameter, *(t.ir.cast(value, machine_type(parameter)) for value in values))


def _worded(t: Tracer, call: Call, reason: str, last: ir.Span | None) -> KernelError:
    """The error for a refusal, with the chain of the user's calls, outermost first."""
    chain = [
        span_of(frame.function.__code__.co_filename, frame.node)
        for frame, inner in itertools.zip_longest(t.frames, t.frames[1:])
        if frame.node
        and not frame.internal
        and not (inner and inner.definition is frame.definition)
    ]
    code = call.kernel.__code__
    spans = list(dict.fromkeys([*chain, *([last] if last else [])]))[-_LONGEST_CHAIN:]
    places = map(quote, spans or [ir.Span(code.co_filename, code.co_firstlineno, 0, 1000)])
    heading = f"The kernel `{call.kernel.__name__}` is refused. {reason[:1].upper()}{reason[1:]}."
    return KernelError("\n".join([heading, *places]))
