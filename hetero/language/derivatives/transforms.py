"""Calls a function on duals. This is kernel code; `hetero.interpreter.derivatives` is its face."""

from typing import Any

from hetero.language.derivatives import duals, nests, seeds
from hetero.language.derivatives.duals import Level
from hetero.language.kernel import built_in, static
from hetero.language.types import Function

built_in(globals())


def jvp(function: Function, has_aux: bool, primals: Any, tangents: Any) -> tuple[Any, ...]:
    level, arguments = seeds.along(duals.current_machine(), primals, tangents)
    result, aux = seeds.with_aux(function(*arguments), has_aux)
    pair = seeds.values(level, result), seeds.tangents(level, result)
    return (*pair, seeds.values(level, aux)) if has_aux else pair


def value_and_grad(function: Function, argnums: Any, has_aux: bool, *arguments: Any) -> Any:
    level, inputs, result, aux = _on_duals(function, argnums, has_aux, arguments)
    seeds.require_real(level, result)
    value = seeds.values(level, result)
    return (value, aux) if has_aux else value, seeds.slopes(level, result, inputs)


def grad(function: Function, argnums: Any, has_aux: bool, *arguments: Any) -> Any:
    value, slopes = value_and_grad(function, argnums, has_aux, *arguments)
    return (slopes, value[1]) if has_aux else slopes


def jacobian(function: Function, argnums: Any, has_aux: bool, *arguments: Any) -> Any:
    level, inputs, result, aux = _on_duals(function, argnums, has_aux, arguments)
    slopes = _rows(level, result, inputs)
    return (slopes, aux) if has_aux else slopes


def _on_duals(
    function: Function, argnums: Any, has_aux: bool, arguments: tuple[Any, ...]
) -> tuple[Level, Any, Any, Any]:
    level, inputs = seeds.along_axes(duals.current_machine(), seeds.chosen(arguments, argnums))
    result, aux = seeds.with_aux(function(*seeds.replaced(arguments, argnums, inputs)), has_aux)
    return level, inputs, result, seeds.values(level, aux)


@static
def _rows(level: Level, result: Any, inputs: Any) -> Any:
    rows = [seeds.slopes(level, x, inputs) for x in nests.numbers_in(level.machine, result)]
    return nests.with_numbers(level.machine, result, rows)
