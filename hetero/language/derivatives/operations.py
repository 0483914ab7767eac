"""What the language's operators and functions do when an operand is dual."""

from collections.abc import Sequence
from typing import Any

from hetero.language.derivatives import duals, rules, special_rules
from hetero.language.derivatives.duals import MINUS_ONE, ONE, Dual, Level, Linear, Machine, Slope
from hetero.language.kernel import built_in
from hetero.language.primitives import fma
from hetero.language.promotion import COMPLEX, KINDS, REAL, Kind, concrete, rank
from hetero.language.types import Complex, Function, Number, Real

built_in(globals())

_SLOPES = rules.SLOPES | special_rules.SLOPES
FUNCTIONS = frozenset({*_SLOPES, *rules.SPLIT, *KINDS, abs, fma, isinstance, type})
"""Those that `call` applies. All others are kernel code, through which duals simply pass."""


def applies(function: Any, arguments: Sequence[Any]) -> bool:
    """Whether a call is one for `call`."""
    level = duals.innermost(arguments)
    if level is None or type(function).__hash__ is None or function not in FUNCTIONS:
        return False
    return function is isinstance or all(level.machine.kind(duals.plain(x)) for x in arguments)


def call(function: Function, arguments: Sequence[Any]) -> Any:
    level, primals = _split(arguments)
    first, value = arguments[0], level.machine.call(function, *primals)
    if function in _SLOPES:
        if (slopes := _SLOPES[function]) is None:
            raise TypeError(f"`{function.__name__}` has no derivative. Give one by `ht.custom_jvp`")
        return _by_rule(level, slopes, value, arguments)
    if function is fma:
        return _chain(level, value, arguments, (primals[1], primals[0], ONE))
    if function in rules.SPLIT or (function is abs and rank(duals.kind_of(first)) == COMPLEX):
        rule = rules.SPLIT.get(function, rules.HYPOT)
        return _by_rule(level, rule, value, (first.real, first.imag))
    if function is abs:
        return _by_rule(level, rules.ABS, value, arguments)
    if function in KINDS and rank(KINDS[function]) >= REAL:
        return _chain(level, value, arguments, (ONE, _TIMES_I))
    return value


def binary(symbol: str, left: Number, right: Number) -> Number:
    level, (a, b) = _split((left, right))
    value = level.machine.binary(symbol, a, b)
    if symbol in rules.OPERATORS:
        return _by_rule(level, rules.OPERATORS[symbol], value, (left, right))
    slopes = {"+": (ONE, ONE), "-": (ONE, MINUS_ONE), "*": (b, a)}[symbol]
    return _chain(level, value, (left, right), slopes)


def _split(operands: Sequence[Any]) -> tuple[Level, list[Any]]:
    level = duals.innermost(operands)
    assert level
    return level, [duals.primal(operand, level) for operand in operands]


def _chain(
    level: Level, value: Number, operands: Sequence[Number], slopes: Sequence[Slope]
) -> Number:
    pairs = zip(operands, slopes, strict=False)
    return duals.chain(level, value, [pair for pair in pairs if duals.has_level(pair[0], level)])


def _by_rule(level: Level, rule: rules.Rule, value: Any, operands: Sequence[Number]) -> Any:
    machine = level.machine
    varying: list[tuple[Dual, Function]] = [
        (operand, slope)
        for operand, slope in zip(operands, rule, strict=False)
        if slope and duals.has_level(operand, level)
    ]
    if not varying:
        return value
    values = value if isinstance(value, tuple) else (value,)
    kind = concrete(machine.kind(duals.plain(values[0])))
    given = [_as_given(machine, kind, duals.primal(x, level)) for x in (*values, *operands)]
    terms = [(operand, machine.call(slope, *given)) for operand, slope in varying]
    if not isinstance(value, tuple):
        return duals.chain(level, value, terms)
    return tuple(
        [
            duals.chain(level, part, [(x, row[k]) for x, row in terms if row[k] is not None])
            for k, part in enumerate(value)
        ]
    )


def _as_given(machine: Machine, kind: Kind, x: Number) -> Number:
    return duals.as_factor(machine, kind, x) if rank(machine.kind(duals.plain(x))) >= REAL else x


def _imaginary(y: Real) -> Complex:
    return complex(-0.0, y)


_TIMES_I = Linear(lambda machine, y: machine.call(_imaginary, y))
